#include "validate/health/like_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "topologies/hostlist.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/health/peers.hpp"

namespace collsim::health {
namespace {

void remark_on_slower_hosts(const PeerComparison& peers, const ExaminedRun& run,
                            Observations& observations) {
  if (peers.slightly_slow.empty()) return;
  Names hosts;
  std::vector<double> losses;
  for (const auto& [host, loss] : peers.slightly_slow) {
    hosts.push_back(host);
    losses.push_back(loss);
  }
  std::ranges::sort(hosts, in_natural_order);
  const auto [least, most] = std::ranges::minmax(losses);
  const auto& [next, next_loss] = peers.next_slowest;
  constexpr std::size_t most_spelt_out = 6;
  observations.push_back(
      {Observation::Weight::remark, "slightly slow " + run.test,
       fmt::format(
           "Slightly slower than the other hosts, which is no fault: {}, by {}{} in {}{}",
           hosts.size() <= most_spelt_out ? join(hosts) : mention_names(hosts),
           percent(least) == percent(most) ? "" : percent(least) + " to ", percent(most),
           run.family,
           next.empty() ? "" : fmt::format(". Next is {}, by {}", next, percent(next_loss)))});
}

/// The runs of one test, at each large size that two of them have, in place and not.
class TestComparison {
 public:
  TestComparison(std::vector<ExaminedRun*> runs, const Racks& racks, std::size_t tests)
      : runs_(std::move(runs)), lags_(runs_.size()) {
    const std::vector<Bytes> sizes = large_sizes();
    for (const Bytes size : sizes) {
      for (const bool is_in_place : {false, true}) {
        Column column = column_at(size, is_in_place);
        if (column.runs.size() < 2) continue;
        // Every further look at the same runs is a further chance of a false alarm.
        const bool decides = std::ranges::count(column.is_decisive, true) > 0;
        column.peers = compare_peers(column.sites, column.speeds, racks,
                                     decides ? tests : 2 * sizes.size() * tests);
        judge(column);
        if (!largest_ || (column.is_common && !largest_->is_common)) largest_ = std::move(column);
      }
    }
    judge_by_all_sizes();
  }

  void remark(Observations& observations) const {
    if (largest_) remark_on_slower_hosts(largest_->peers, *runs_.front(), observations);
  }

 private:
  struct Column {
    std::vector<std::size_t> runs;
    std::vector<Reading> readings;
    std::vector<Site> sites;
    std::vector<double> speeds;
    /// For a run's last size, and for the largest that most runs have.
    std::vector<bool> is_decisive;
    bool is_common = false;  ///< to most runs
    PeerComparison peers;
  };

  /// Of one run's times in place, or of the others.
  struct Lags {
    int sizes = 0;
    int slow = 0;
    Reading largest;
    double usual_speed = 0;
  };

  /// The largest first.
  std::vector<Bytes> large_sizes() const {
    std::set<Bytes, std::greater<>> all;
    for (const ExaminedRun* run : runs_) {
      for (const Point* point : run->points) all.insert(point->measured.size);
    }
    std::vector<Bytes> sizes;
    for (const Bytes size : all) {
      if (size >= large_from && (sizes.empty() || !is_nearly(size, sizes.back())))
        sizes.push_back(size);
    }
    return sizes;
  }

  Column column_at(Bytes size, bool is_in_place) const {
    Column column;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const std::optional<Reading> reading = runs_[run]->reading_at(size, is_in_place);
      // One rank alone has no bus bandwidth.
      if (!reading || reading->speed() <= 0) continue;
      column.runs.push_back(run);
      column.readings.push_back(*reading);
      column.sites.push_back({runs_[run]->run->hosts, runs_[run]->run->rail});
      column.speeds.push_back(reading->speed());
    }
    column.is_common = 2 * column.runs.size() > runs_.size();
    const bool is_first_common = column.is_common && !(largest_ && largest_->is_common);
    for (std::size_t i = 0; i < column.runs.size(); ++i) {
      const bool is_last = column.readings[i].point == runs_[column.runs[i]]->points.back();
      column.is_decisive.push_back(!is_in_place && (is_last || is_first_common));
    }
    return column;
  }

  /// Those with three slow runs or more, and few others.
  static std::set<std::string> ever_slow_hosts(const Column& column,
                                               const std::vector<bool>& is_slow) {
    std::map<std::string, std::array<int, 2>> counts;
    for (std::size_t i = 0; i < is_slow.size(); ++i) {
      for (const std::string& host : column.sites[i].hosts) ++counts[host].at(is_slow[i] ? 1 : 0);
    }
    std::set<std::string> hosts;
    for (const auto& [host, count] : counts) {
      if (count[1] >= 3 * std::max(1, count[0])) hosts.insert(host);
    }
    return hosts;
  }

  /// Any run may stall once. So where a size is not decisive, a run must be slow at most sizes, or
  /// its host in most runs.
  void judge(const Column& column) {
    const double usual = column.peers.usual_speed;
    best_speed_ = std::max(best_speed_, usual);
    // Where latency is much of the time, sound pairs differ by their distance.
    const bool shows_bandwidth = usual >= least_healthy_share * best_speed_;
    std::vector<bool> is_slow = column.peers.is_slow;
    for (std::size_t i = 0; i < is_slow.size(); ++i) {
      if (!shows_bandwidth && column.speeds[i] >= least_healthy_share * usual) is_slow[i] = false;
    }
    const std::set<std::string> hosts = ever_slow_hosts(column, is_slow);
    for (std::size_t i = 0; i < is_slow.size(); ++i) {
      ExaminedRun& run = *runs_[column.runs[i]];
      if (run.is_behind_peers) continue;
      const Reading& reading = column.readings[i];
      if (run.usual_speed == 0) std::tie(run.telling, run.usual_speed) = std::pair(reading, usual);
      Lags& lags = lags_[column.runs[i]].at(reading.is_in_place ? 1 : 0);
      if (shows_bandwidth || is_slow[i]) ++lags.sizes;
      if (!is_slow[i]) continue;
      if (lags.slow++ == 0) std::tie(lags.largest, lags.usual_speed) = std::pair(reading, usual);
      const bool has_slow_host = std::ranges::any_of(
          run.run->hosts, [&](const std::string& host) { return hosts.contains(host); });
      if (column.is_decisive[i] || has_slow_host) {
        run.is_behind_peers = true;
        std::tie(run.telling, run.usual_speed) = std::pair(reading, usual);
      }
    }
  }

  void judge_by_all_sizes() {
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      for (const Lags& lags : lags_[i]) {
        if (runs_[i]->is_behind_peers || lags.slow < 2 || 2 * lags.slow <= lags.sizes) continue;
        runs_[i]->is_behind_peers = true;
        runs_[i]->telling = lags.largest;
        runs_[i]->usual_speed = lags.usual_speed;
      }
    }
  }

  std::vector<ExaminedRun*> runs_;
  std::vector<std::array<Lags, 2>> lags_;
  double best_speed_ = 0;
  std::optional<Column> largest_;  ///< that most runs have, if any
};

/// Runs without a like one are compared by their shares of the prediction, which is rougher.
void compare_within_families(std::vector<ExaminedRun>& runs) {
  for (auto& [family, own] : runs_by(&ExaminedRun::family, runs)) {
    std::erase_if(own, [](auto* run) { return run->large() == nullptr || run->last().nodes == 1; });
    if (own.size() < 3) continue;
    std::vector<double> shares;
    for (const ExaminedRun* run : own) shares.push_back(share_of(*run->large()));
    const double usual = percentile(shares, 0.5);
    for (ExaminedRun* run : own) {
      const double share = share_of(*run->large()) / usual;
      if (run->usual_speed > 0 || share >= least_healthy_share) continue;
      run->is_behind_peers = true;
      run->usual_speed = speed_of(*run->large()) / share;
    }
  }
}

}  // namespace

void compare_like_runs(std::vector<ExaminedRun>& runs, const Racks& racks,
                       Observations& observations) {
  auto tests = runs_by(&ExaminedRun::test, runs);
  for (auto& [test, own] : tests) {
    std::erase_if(own,
                  [](auto* run) { return run->large() == nullptr || run->run->hosts.empty(); });
  }
  std::erase_if(tests, [](const auto& entry) { return entry.second.size() < 2; });
  for (const auto& [test, own] : tests)
    TestComparison(own, racks, tests.size()).remark(observations);
  compare_within_families(runs);
}

}  // namespace collsim::health
