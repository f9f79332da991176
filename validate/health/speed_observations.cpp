// A run's times against their predictions, and against each other.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "topologies/topology.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/health/observations.hpp"

namespace collsim::health {
namespace {

/// Up to some megabytes, the latency may be most of the time.
constexpr Bytes surely_large{std::int64_t{16} << 20};

class SpeedExamination {
 public:
  SpeedExamination(const Yardstick& yardstick, ExaminedRun& run, Observations& observations)
      : yardstick_(&yardstick),
        cluster_(yardstick.cluster),
        run_(&run),
        observations_(&observations),
        last_(&run.last()),
        across_(last_->nodes > 1),
        on_gpus_(last_->memory != "host" && cluster_->text_of("host.gpu") != "none"),
        nics_(run.run->uses_one_nic() ? 1 : nics_in_use(*cluster_, *last_)) {}

  void examine() {
    std::vector<const Point*> small = run_->points;
    std::erase_if(small, [](const Point* point) { return point->measured.size > small_up_to; });
    if (run_->large() != nullptr) {
      examine_bandwidth(point_for_bandwidth());
      if (!run_->is_behind_peers) examine_in_place();
    }
    examine_dips();
    if (!small.empty()) examine_latency(middle_of(small));
    if (!small.empty() || run_->large() != nullptr) return;
    const Point& middle = middle_of(run_->points);
    if (share_of(middle) < 1 / most_healthy_delay) run_->delay = 1 / share_of(middle);
    report(run_->delay > 0 ? fault : remark, "middle", share_of(middle), "middle sizes are slow",
           middle,
           fmt::format("middle sizes reach {} of the predicted speed. Sizes up to {} and from {} "
                       "would show why",
                       percent(share_of(middle)), short_size(small_up_to), short_size(large_from)));
  }

 private:
  using enum Observation::Weight;

  static const Point& middle_of(std::vector<const Point*> points) {
    std::ranges::sort(points, {}, [](const Point* point) { return share_of(*point); });
    return *points[points.size() / 2];
  }

  void report(Observation::Weight weight, const std::string& topic, double rank,
              const std::string& headline, const Point& point, const std::string& text,
              bool rests_on_scenario = true) {
    // Against another GPU's predictions, no speed proves anything.
    if (rests_on_scenario && has_other_gpus(*yardstick_, *run_->run)) {
      run_->is_below_prediction = false;
      run_->delay = 0;
      return;
    }
    observations_->push_back({weight, topic + run_->family, subject_of(*last_) + ": " + text,
                              headline, rank, rests_on_scenario, point.measured.file_and_line()});
  }

  /// Whether the log names a network other than sockets.
  bool rules_out_sockets() const {
    return !run_->run->network.empty() || cluster_->text_of("network.transport").ends_with("tcp") ||
           last_->conditions.contains("host.nccl.plugin");
  }

  std::string with_causes(const Names& usual) const {
    const std::string stated = stated_causes(*yardstick_, *run_);
    if (!stated.empty()) return ". The cause: " + stated;
    const auto& signs = run_->run->signs;
    const auto warning = std::ranges::find(signs, Sign::Kind::warning, &Sign::kind);
    return fmt::format(
        ". {}Usual causes: {}",
        warning == signs.end() ? "" : fmt::format("See NCCL's warning at line {}. ", warning->line),
        join(usual, "; "));
  }

  Names bandwidth_causes(double share) const {
    if (!across_ && on_gpus_) {
      return {
          "GPUs that talk over PCIe because NVLink is down or peer access is off (nvidia-smi "
          "topo -m)",
          "a throttled GPU"};
    }
    if (!across_) {
      return {"ranks that share cores or one memory controller (check their binding)",
              "copies through a bounce buffer"};
    }
    Names causes;
    if (share < 0.25 && !rules_out_sockets()) causes.emplace_back("a fall-back to TCP sockets");
    if (nics_ > 1 && !last_->conditions.contains(keys::nics.key)) {
      causes.push_back(
          fmt::format("NICs that are down or unused (this is the rate of {:.1f} of the {})",
                      share * nics_, nics_));
    }
    if (on_gpus_ && cluster_->get<bool>("host.nccl.gpudirect")) {
      causes.emplace_back(last_->conditions.contains("host.nccl.gpudirect")
                              ? "PCIe ACS that slows GPUDirect RDMA"
                              : "GPUDirect RDMA that is off or slowed by PCIe ACS");
    }
    causes.insert(causes.end(), {"a link or PCIe slot that trained at a lower rate",
                                 "an oversubscribed or busy fabric"});
    return causes;
  }

  double line_rate() const { return nics_ * yardstick_->nic_gigabytes; }
  bool uses_nics() const {
    return across_ && (!on_gpus_ || cluster_->get<std::int64_t>("host.nvlink_domain") == 1);
  }

  /// With one rank of a job on a host, the bus bandwidth is the rate at which that rank sends.
  std::string against_line_rate(const Point& point) const {
    if (!uses_nics() || last_->ranks_per_node() > 1) return "";
    const int jobs = last_->jobs_per_host;
    const double rate = speed_of(point) * jobs;
    return fmt::format(". {}{} of the {:.4g} GB/s of {} in use",
                       jobs > 1
                           ? fmt::format("Its {} groups together reach {:.3g} GB/s, ", jobs, rate)
                           : "That is ",
                       in_words(rate / line_rate()), line_rate(),
                       nics_ == 1 ? "the one NIC" : fmt::format("the {} NICs", nics_));
  }

  /// A ring can do no better than the line rate. The prediction may be of an algorithm that sends
  /// less between nodes, which a log that does not name its own need not have used.
  bool is_at_line_rate(const Point& point) const {
    const double share = speed_of(point) * last_->jobs_per_host / line_rate();
    const bool may_be_ring = last_->selected.empty() && last_->algorithm == "nccl" &&
                             last_->collective == Collective::allreduce;
    return uses_nics() && (may_be_ring || last_->ranks_per_node() == 1) && share >= 0.85 &&
           share <= 1;
  }

  /// The last size, unless most of those that should be as fast have half their predicted speed.
  const Point& point_for_bandwidth() const {
    const Point& last = *run_->points.back();
    const auto predicted = [](const Point& each) {
      return each.measured.size.real() / each.predicted_us;
    };
    std::vector<const Point*> others = run_->points;
    std::erase_if(others, [&](const Point* each) {
      return each == &last || each->measured.size < surely_large ||
             predicted(*each) < 0.9 * predicted(last);
    });
    if (others.size() < 2 || share_of(last) < least_healthy_share) return last;
    const Point& middle = middle_of(others);
    return share_of(middle) < 1 / most_healthy_delay ? middle : last;
  }

  /// A call moves the same bytes in place, or fewer. One size alone may have stalled.
  void examine_in_place() {
    const std::span<const Point* const> points = run_->points;
    const auto is_slow = [](const Point* each) {
      return each->measured.time_us < least_healthy_share * each->measured.in_place_us;
    };
    if (!std::ranges::all_of(points.last(std::min<std::size_t>(2, points.size())), is_slow)) return;
    const Reading reading{points.back(), true};
    const double share = reading.speed() / speed_of(*reading.point);
    run_->is_slow_in_place = true;
    report(fault, "in place", share, "calls in place are slow", *reading.point,
           fmt::format("{} reaches {:.4g} GB/s, {} of the {:.4g} out of place. The two take turns, "
                       "so if a second run is alike, suspect the buffers' memory; if not, a link "
                       "that stalls or other jobs' traffic",
                       reading.where(), reading.speed(), in_words(share), speed_of(*reading.point)),
           false);
  }

  void examine_bandwidth(const Point& point) {
    const double share = share_of(point);
    // Between two nodes the switch's reduction is held back by the links inside them.
    const bool hides_nics = last_->nodes == 2 && point.selected.starts_with("nccl-nvls");
    const char* limit =
        across_ && !hides_nics ? "what these NICs allow" : "what the links in this host allow";
    if (across_ && !uses_nics()) limit = "what NVLink and the NICs allow";
    if (share > 1) limit = "the predicted speed";
    const std::string text = fmt::format(
        "large sizes reach {} of {} (bus bandwidth at {} on {} ranks: {:.4g} GB/s, against "
        "{:.4g}){}",
        in_words(share), yardstick_->is_fitted ? "the profile's speed" : limit,
        short_size(point.measured.size), last_->ranks, speed_of(point),
        bus_bandwidth(point.measured, point.predicted_us), against_line_rate(point));
    const std::string headline =
        fmt::format("large sizes are slow {}", across_ ? "between nodes" : "inside a node");
    run_->shows_bandwidth =
        last_->size >= surely_large || point.predicted_us >= 4 * run_->points.front()->predicted_us;
    const bool only_peers_count = run_->is_behind_peers && has_other_gpus(*yardstick_, *run_->run);
    if (share < least_healthy_share && !is_at_line_rate(point) && !only_peers_count) {
      run_->is_below_prediction = true;
      if (run_->usual_speed == 0) run_->telling = {&point};
      report(fault, "large", share, headline, point, text + with_causes(bandwidth_causes(share)));
    } else if (run_->is_behind_peers) {
      const double of_usual = run_->telling.speed() / run_->usual_speed;
      report(fault, "large", of_usual, headline, *run_->telling.point,
             fmt::format(
                 "large sizes reach only {} of the others' speed (bus bandwidth at {} on {} "
                 "ranks: {:.4g} GB/s, against {:.4g}){}",
                 in_words(of_usual), run_->telling.where(), last_->ranks, run_->telling.speed(),
                 run_->usual_speed, with_causes(bandwidth_causes(of_usual))),
             false);
    } else if (share < least_healthy_share) {
      report(
          remark, "line rate", share, "", point,
          fmt::format("{}. It is {} of the NICs' line rate, which is all that a ring can reach. If "
                      "NCCL chose no ring, it is slow; a run with NCCL_ALGO=Ring would tell",
                      text, percent(speed_of(point) * last_->jobs_per_host / line_rate())));
    } else if (share > 1 / least_healthy_share && run_->shows_bandwidth) {
      report(doubt, "large", -share, "the cluster is much faster than predicted", point,
             text + ". The scenario understates this cluster, so it cannot show a fault; check " +
                 (across_ ? "fabric.bandwidth, host.nics and fabric.routing" : "host.preset"));
    } else {
      report(remark, "large", share, "", point,
             text + (hides_nics ? ". NVLS on two nodes would hide slow NICs; to check them, run on "
                                  "four nodes or with NCCL_ALGO=Ring"
                                : ""));
    }
  }

  /// A size that is far slower than a smaller and a larger one, where its prediction is not.
  void examine_dips() {
    const std::vector<const Point*>& points = run_->points;
    const auto nearest_above = [](const auto& from, auto to, double speed) {
      // A dip may be a few sizes wide.
      to = from + std::min<std::ptrdiff_t>(4, to - from);
      const auto found =
          std::find_if(from, to, [&](auto* each) { return speed_of(*each) > 2 * speed; });
      return found == to ? nullptr : *found;
    };
    double deepest = 1;
    std::array<const Point*, 3> dip{};
    for (auto at = points.begin(); at != points.end(); ++at) {
      const Point* before =
          nearest_above(std::make_reverse_iterator(at), points.rend(), speed_of(**at));
      const Point* after = nearest_above(at + 1, points.end(), speed_of(**at));
      if (before == nullptr || after == nullptr || 2 * share_of(**at) > share_of(*before)) continue;
      const double depth = speed_of(**at) / std::min(speed_of(*before), speed_of(*after));
      if (depth < deepest)
        std::tie(deepest, dip) = std::pair(depth, std::array{before, *at, after});
    }
    const auto [before, at, after] = dip;
    if (at == nullptr) return;
    const std::string size = short_size(at->measured.size);
    run_->has_dip = deepest < 1.0 / 3 && at->measured.size >= large_from;
    report(
        run_->has_dip ? fault : remark, "dip", deepest, "the speed dips at " + size, *at,
        fmt::format("{} reaches {:.3g} GB/s, {} of the {:.3g} and {:.3g} GB/s at {} and {}. If a "
                    "second run has the same dip, NCCL chooses badly there: try NCCL_ALGO and "
                    "NCCL_PROTO. If not, a link stalled or lost packets",
                    size, speed_of(*at), in_words(deepest), speed_of(*before), speed_of(*after),
                    short_size(before->measured.size), short_size(after->measured.size)),
        false);
  }

  /// What EFA's hops add to a prediction for another network. The slowest in a preset takes 75 us.
  double unforeseen_efa_us() const {
    const auto plugin = last_->conditions.find("host.nccl.plugin");
    const bool is_unforeseen = plugin != last_->conditions.end() &&
                               to_text(plugin->second) == "aws" &&
                               cluster_->text_of(plugin->first) != "aws" && !yardstick_->is_fitted;
    return is_unforeseen ? 75 * 2 * std::ceil(std::log2(last_->nodes)) : 0;
  }

  void examine_latency(const Point& point) {
    const double delay = 1 / share_of(point);
    std::string text = fmt::format(
        "small sizes take {:.3g} times the predicted time ({:.4g} us at {}, against {:.4g})", delay,
        point.measured.time_us, short_size(point.measured.size), point.predicted_us);
    if (point.measured.time_us <= most_healthy_delay * (point.predicted_us + unforeseen_efa_us())) {
      if (delay > most_healthy_delay) {
        text +=
            ". That is usual on EFA, whose plugin the log names; the presets aws-p4d and aws-p5 "
            "have its latency";
      }
      report(remark, "small", -delay, "", point, text);
      return;
    }
    Names causes{"ranks that share a core", "CPU power saving",
                 "one process that drives all the GPUs"};
    if (across_) {
      causes = {"ranks or proxy threads that share a core", "CPU power saving",
                "a forced algorithm or protocol"};
      if (!rules_out_sockets() && (run_->is_below_prediction || !run_->shows_bandwidth ||
                                   nics_ == 1 || last_->size < large_from)) {
        causes.insert(causes.begin(), "TCP or another slow transport in place of RDMA");
      }
    }
    run_->delay = delay;
    report(fault, "small", -delay, "small sizes are slow", point, text + with_causes(causes));
  }

  const Yardstick* yardstick_;
  const Settings* cluster_;
  ExaminedRun* run_;
  Observations* observations_;
  const Measurement* last_;
  bool across_;
  bool on_gpus_;
  int nics_;  ///< that the run uses on each host
};

}  // namespace

void observe_speed(const Yardstick& yardstick, ExaminedRun& run, Observations& observations) {
  if (!run.points.empty() && !run.run->failure)
    SpeedExamination(yardstick, run, observations).examine();
}

}  // namespace collsim::health
