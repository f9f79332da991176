// The model: the logarithm of a run's speed is the usual one, less the largest loss among its slow
// parts, plus normal noise of unknown size. Its cost is minus the logarithm of its likelihood, plus
// a price for each slow part. docs/health.md has the reasons for the constants.

#include "validate/health/peers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>

#include "validate/comparison/errors.hpp"

namespace collsim::health {
namespace {

/// Few runs say little of their scatter, so they are joined by this many that scatter by this much.
constexpr double prior_runs = 8;
constexpr double prior_scatter = 0.03;
/// Beyond the logarithm of the candidates. Noise pays it in a few of 1,000 sound campaigns.
constexpr double price_of_a_part = 4.6;
/// Where one host is slow, a second is less of a surprise.
constexpr double rebate_for_further_hosts = 3;
/// A part is at fault unless it surely loses less than 13%, and worth a remark from 3%.
constexpr double faulty_loss = 0.139;
constexpr double notable_loss = 0.03;

double squared(double value) {
  return value * value;
}

struct PeerData {
  std::vector<double> logs;
  std::vector<Part> parts;
  std::vector<double> prices;
};

class SlowParts {
 public:
  /// Searches from the guess that `usual` is the speed of a sound run.
  SlowParts(const PeerData& data, double usual)
      : data_(&data), usual_(usual), losses_(data.parts.size()), slow_in_(data.logs.size()) {
    // Until the slow parts are found, they inflate the scatter.
    add_parts(std::min(variance(), squared(prior_scatter)));
    constexpr int most_passes = 12;
    for (int pass = 0; pass < most_passes; ++pass) {
      refit();
      const bool has_dropped = drop_parts();
      refit();
      if (!add_parts(variance()) && !has_dropped) break;
    }
  }

  double usual() const { return usual_; }
  double loss(std::size_t part) const { return losses_[part]; }
  double shortfall(std::size_t run) const { return usual_ - data_->logs[run]; }
  double variance() const { return squares() / freedom(); }

  double cost() const {
    double total = freedom() / 2 * std::log(squares());
    for (std::size_t part = 0; part < losses_.size(); ++part) {
      if (losses_[part] > 0) total += data_->prices[part];
    }
    return total - (rebate_for_further_hosts * std::max(0, slow_hosts_ - 1));
  }

  /// The largest loss among the run's slow parts, other than `except`.
  double level(std::size_t run, std::optional<std::size_t> except = {}) const {
    double most = 0;
    for (const std::size_t part : slow_in_[run]) {
      if (part != except) most = std::max(most, losses_[part]);
    }
    return most;
  }

 private:
  struct Proposal {
    double loss = 0;
    double gain = 0;  ///< in the sum of squares
  };

  double freedom() const { return static_cast<double>(slow_in_.size()) - 1 + prior_runs; }

  double squares() const {
    double sum = prior_runs * squared(prior_scatter);
    for (std::size_t run = 0; run < slow_in_.size(); ++run) {
      sum += squared(shortfall(run) - level(run));
    }
    return sum;
  }

  /// The part's loss is the mean over the runs in which no other part is slower.
  Proposal propose(std::size_t part) const {
    const std::vector<std::size_t>& runs = data_->parts[part].runs;
    std::vector<double> others;
    others.reserve(runs.size());
    for (const std::size_t run : runs) others.push_back(level(run, part));
    const double least = std::ranges::min(others);
    Proposal best;
    for (int pass = 0; pass < 2; ++pass) {
      double sum = 0;
      int count = 0;
      for (std::size_t i = 0; i < runs.size(); ++i) {
        if (others[i] > std::max(least, best.loss)) continue;
        sum += shortfall(runs[i]);
        ++count;
      }
      Proposal next{sum / count};
      for (std::size_t i = 0; i < runs.size(); ++i) {
        next.gain += squared(shortfall(runs[i]) - others[i]) -
                     squared(shortfall(runs[i]) - std::max(next.loss, others[i]));
      }
      if (next.gain > best.gain) best = next;
    }
    return best;
  }

  bool is_host(std::size_t part) const { return data_->parts[part].kind == Part::Kind::host; }

  double price(std::size_t part) const {
    const bool is_further = is_host(part) && slow_hosts_ > (losses_[part] > 0 ? 1 : 0);
    return data_->prices[part] - (is_further ? rebate_for_further_hosts : 0);
  }

  void set_loss(std::size_t part, double loss) {
    if (is_host(part)) slow_hosts_ += (loss > 0 ? 1 : 0) - (losses_[part] > 0 ? 1 : 0);
    for (const std::size_t run : data_->parts[part].runs) {
      std::erase(slow_in_[run], part);
      if (loss > 0) slow_in_[run].push_back(part);
    }
    losses_[part] = loss;
  }

  /// The best first. A part's gain is looked at again only when its turn comes.
  bool add_parts(double noise) {
    const auto profit = [&](std::size_t part) {
      return (propose(part).gain / (2 * noise)) - price(part);
    };
    std::priority_queue<std::pair<double, std::size_t>> queue;
    for (std::size_t part = 0; part < losses_.size(); ++part) {
      if (losses_[part] == 0) queue.emplace(profit(part), part);
    }
    bool has_added = false;
    const double all = squares();
    while (!queue.empty()) {
      const auto [known, part] = queue.top();
      queue.pop();
      const Proposal proposal = propose(part);
      const double now = (proposal.gain / (2 * noise)) - price(part);
      if (now <= 0 && !pays(part, proposal.gain, all - proposal.gain)) continue;
      if (now < known && !queue.empty() && now < queue.top().first) {
        queue.emplace(now, part);
        continue;
      }
      set_loss(part, proposal.loss);
      has_added = true;
    }
    return has_added;
  }

  bool pays(std::size_t part, double gain, double squares_with_it) const {
    return gain > 0 && freedom() / 2 * std::log1p(gain / squares_with_it) > price(part);
  }

  /// The weakest first.
  bool drop_parts() {
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t part = 0; part < losses_.size(); ++part) {
      if (losses_[part] > 0) order.emplace_back(propose(part).gain, part);
    }
    std::ranges::sort(order);
    double all = squares();
    bool has_dropped = false;
    for (const auto& [known, part] : order) {
      const double gain = propose(part).gain;
      if (pays(part, gain, all)) continue;
      set_loss(part, 0);
      all += gain;
      has_dropped = true;
    }
    return has_dropped;
  }

  void refit() {
    double sum = 0;
    int count = 0;
    for (std::size_t run = 0; run < slow_in_.size(); ++run) {
      if (!slow_in_[run].empty()) continue;
      sum += data_->logs[run];
      ++count;
    }
    usual_ = count > 0 ? sum / count : std::ranges::max(data_->logs);
    for (std::size_t part = 0; part < losses_.size(); ++part) {
      if (losses_[part] > 0) set_loss(part, propose(part).loss);
    }
  }

  const PeerData* data_;
  double usual_;
  std::vector<double> losses_;  ///< of each part; 0 for a sound one
  std::vector<std::vector<std::size_t>> slow_in_;
  int slow_hosts_ = 0;
};

PeerData data_of(std::span<const Site> sites, std::span<const double> speeds, const Racks& racks,
                 std::size_t tests) {
  PeerData data{{}, parts_of(sites, racks), {}};
  for (const double speed : speeds) data.logs.push_back(std::log(speed));
  std::vector<std::size_t> all(sites.size());
  std::iota(all.begin(), all.end(), 0);
  for (Part& group : groups_of(sites, all)) {
    if (group.runs.size() > 1) data.parts.push_back(std::move(group));
  }
  for (const std::size_t run : all) data.parts.push_back({Part::Kind::group, "", {}, {run}});
  std::map<Part::Kind, std::size_t> rivals;
  for (const Part& part : data.parts) ++rivals[part.kind];
  for (const Part& part : data.parts) {
    const std::size_t candidates = std::max(rivals[part.kind], rivals[Part::Kind::host]) * tests;
    data.prices.push_back(std::log(static_cast<double>(candidates)) + price_of_a_part);
  }
  return data;
}

/// Runs at two speeds, far apart. Where the slow ones are many and share no known part, as between
/// racks that have no names, they would pass for scatter.
struct TwoSpeeds {
  explicit TwoSpeeds(std::vector<double> logs) {
    std::ranges::sort(logs);
    const auto count = static_cast<double>(logs.size());
    const double total = std::accumulate(logs.begin(), logs.end(), 0.0);
    double squares = prior_runs * squared(prior_scatter);
    for (const double each : logs) squares += squared(each - (total / count));
    double sum = 0;
    double between = 0;
    for (std::size_t size = 1; size < logs.size(); ++size) {
      sum += logs[size - 1];
      const auto below = static_cast<double>(size);
      const double low = sum / below;
      const double high = (total - sum) / (count - below);
      const double explained = below * (count - below) / count * squared(high - low);
      if (explained <= between || size < least_runs || logs.size() - size < least_runs) continue;
      std::tie(between, slow, fast) = std::tuple(explained, low, high);
    }
    variance = (squares - between) / (count - 2 + prior_runs);
  }

  /// Cutting one bell in half gives 2.7 standard deviations, and a flat spread 3.5.
  bool are_apart() const { return fast - slow > std::max(faulty_loss, 4.5 * std::sqrt(variance)); }

  static constexpr std::size_t least_runs = 2;
  double slow = 0;
  double fast = 0;
  double variance = 0;
};

std::pair<std::string, double> slowest_sound_host(const PeerData& data, const SlowParts& fit) {
  std::pair<std::string, double> slowest;
  for (const Part& part : data.parts) {
    double sum = 0;
    int count = 0;
    for (const std::size_t run : part.runs) {
      if (part.kind != Part::Kind::host || fit.level(run) > 0) continue;
      sum += fit.shortfall(run);
      ++count;
    }
    const double loss = count == 0 ? 0 : -std::expm1(-sum / count);
    if (loss > slowest.second) slowest = {part.hosts[0], loss};
  }
  return slowest;
}

PeerComparison comparison_by(const SlowParts& fit, const PeerData& data) {
  PeerComparison result{std::exp(fit.usual()), std::vector<bool>(data.logs.size()), {}, {}};
  double sound_runs = 0;
  for (std::size_t run = 0; run < data.logs.size(); ++run)
    sound_runs += fit.level(run) == 0 ? 1 : 0;
  const double variance = fit.variance();
  for (std::size_t index = 0; index < data.parts.size(); ++index) {
    const Part& part = data.parts[index];
    const double loss = fit.loss(index);
    if (loss < notable_loss) continue;
    const double doubt = std::sqrt((variance / static_cast<double>(part.runs.size())) +
                                   (variance / std::max(1.0, sound_runs)));
    if (loss + (2 * doubt) >= faulty_loss) {
      // A part that is slow only at times has sound runs too.
      for (const std::size_t run : part.runs) {
        if (fit.shortfall(run) > loss / 4) result.is_slow[run] = true;
      }
    } else if (part.kind != Part::Kind::group) {
      for (const std::string& host : part.hosts) {
        result.slightly_slow.emplace_back(host, -std::expm1(-loss));
      }
    }
  }
  result.next_slowest = slowest_sound_host(data, fit);
  return result;
}

}  // namespace

PeerComparison compare_peers(std::span<const Site> sites, std::span<const double> speeds,
                             const Racks& racks, std::size_t tests) {
  const PeerData data = data_of(sites, speeds, racks, tests);
  // Where most runs are slow, the usual speed is among the best.
  SlowParts fit(data, percentile(data.logs, 0.5));
  for (const double share : {0.75, 0.9, 1.0}) {
    SlowParts other(data, percentile(data.logs, share));
    if (other.cost() < fit.cost()) fit = std::move(other);
  }
  if (const TwoSpeeds two(data.logs); two.are_apart() && 2 * two.variance < fit.variance()) {
    PeerComparison result{std::exp(two.fast), std::vector<bool>(sites.size()), {}, {}};
    for (std::size_t run = 0; run < sites.size(); ++run) {
      result.is_slow[run] = data.logs[run] < (two.slow + two.fast) / 2;
    }
    return result;
  }
  return comparison_by(fit, data);
}

}  // namespace collsim::health
