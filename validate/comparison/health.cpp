#include "validate/comparison/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/quantity_text.hpp"
#include "common/config/calibration.hpp"
#include "topologies/topology.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {
namespace {

// A preset misses a healthy cluster's latency by more than its bandwidth.
constexpr double least_healthy_share = 0.7;
constexpr double most_healthy_delay = 2;
constexpr Bytes small_up_to{4096};
constexpr Bytes large_from{std::int64_t{1} << 20};

using Points = std::vector<Point>;

/// Predicted over measured time: the share of the predicted speed that was reached.
double reached(const Points& points) {
  std::vector<double> shares;
  for (const Point& point : points) shares.push_back(point.predicted_us / point.measured.time_us);
  return percentile(shares, 0.5);
}

std::string in_words(double share) {
  const std::map<long, std::string> parts{{2, "half"},    {3, "a third"}, {4, "a quarter"},
                                          {5, "a fifth"}, {6, "a sixth"}, {8, "an eighth"},
                                          {10, "a tenth"}};
  const auto part = parts.find(std::lround(1 / std::max(share, 1e-3)));
  if (part == parts.end() || share > 0.57) return percent(share);
  return fmt::format("about {} ({})", part->second, percent(share));
}

class Examination {
 public:
  Examination(const Settings& cluster, Health& health) : cluster_(&cluster), health_(&health) {}

  /// The points are those of one job, either all on one node or all on several.
  void examine(const Points& points) {
    const Measurement& first = points.front().measured;
    across_ = first.nodes > 1;
    on_gpus_ = first.memory != "host" && cluster_->text_of("host.gpu") != "none";
    subject_ = fmt::format("{} {}", first.job(), across_ ? "between nodes" : "inside a node");
    std::map<int, Bytes> largest;
    for (const Point& point : points) {
      largest[point.measured.ranks] = std::max(largest[point.measured.ranks], point.measured.size);
    }
    Points small;
    Points large;
    for (const Point& point : points) {
      const Bytes size = point.measured.size;
      if (size <= small_up_to) small.push_back(point);
      if (size >= large_from && size * 2 >= largest[point.measured.ranks]) large.push_back(point);
    }
    if (!large.empty()) examine_bandwidth(large);
    if (!large.empty() && across_) compare_runs(large);
    if (!small.empty()) examine_latency(small);
    if (small.empty() && large.empty()) {
      const double share = reached(points);
      report(share >= 1 / most_healthy_delay,
             fmt::format("middle sizes reach {} of the predicted speed. Sizes up to {} and from {} "
                         "would show why",
                         percent(share), to_text(small_up_to), to_text(large_from)));
    }
  }

 private:
  void report(bool is_healthy, const std::string& finding) {
    health_->is_healthy = health_->is_healthy && is_healthy;
    health_->findings.push_back(fmt::format("{}: {}.", subject_, finding));
  }

  std::string bandwidth_causes(double share) const {
    if (!across_) {
      return on_gpus_ ? "GPUs that talk over PCIe because NVLink is down or peer access is off "
                        "(nvidia-smi topo -m), or a throttled GPU"
                      : "ranks that share cores or one memory controller (check their binding), or "
                        "copies through a bounce buffer";
    }
    const auto nics = static_cast<double>((*cluster_)[keys::nics]);
    std::string causes;
    if (share * nics < 0.25) causes = "a fall-back to TCP sockets, ";
    if (nics > 1) {
      causes += fmt::format("NICs that are down or unused (this is the rate of {:.1f} of the {}), ",
                            share * nics, nics);
    }
    if (on_gpus_) causes += "GPUDirect RDMA that is off or slowed by PCIe ACS, ";
    return causes +
           "a link or PCIe slot that trained at a lower rate, or an oversubscribed or busy fabric";
  }

  void examine_bandwidth(const Points& large) {
    const double share = reached(large);
    const bool is_fitted = cluster_->given(keys::calibration_points);

    const Point& last = *std::ranges::max_element(large, {}, [](const Point& point) {
      return std::pair(point.measured.ranks, point.measured.size);
    });
    const Measurement& run = last.measured;
    // Between two nodes the switch's reduction is held back by the links inside them.
    const bool hides_nics = run.nodes == 2 && last.selected.starts_with("nccl-nvls");
    const char* limit =
        across_ && !hides_nics ? "what these NICs allow" : "what the links in this host allow";
    const double bus_kilobytes = run.size.real() * bus_factor(run.collective, run.ranks) / 1e3;
    const std::string finding = fmt::format(
        "large sizes reach {} of {} (bus bandwidth at {} on {} ranks: {:.4g} GB/s, against {:.4g})",
        in_words(share), is_fitted ? "the profile's speed" : limit, to_text(run.size), run.ranks,
        bus_kilobytes / run.time_us, bus_kilobytes / last.predicted_us);
    if (share < least_healthy_share) {
      report(false, finding + ". Usual causes: " + bandwidth_causes(share));
    } else if (share > 1 / least_healthy_share) {
      health_->is_conclusive = false;
      report(true,
             finding +
                 ". The scenario understates this cluster, so it cannot show a fault; check " +
                 (across_ ? "fabric.bandwidth, host.nics and fabric.routing" : "host.preset"));
    } else if (hides_nics) {
      report(true, finding +
                       ". NVLS on two nodes would hide slow NICs; to check them, run on four nodes "
                       "or with NCCL_ALGO=Ring");
    } else {
      report(true, finding);
    }
  }

  /// A run that is much slower than the others points at its own nodes.
  void compare_runs(const Points& large) {
    std::map<std::pair<int, std::string>, Points> runs;
    for (const Point& point : large)
      runs[{point.measured.nodes, point.measured.source}].push_back(point);
    if (runs.size() < 3) return;
    const double usual = reached(large);
    for (const auto& [run, points] : runs) {
      const double share = reached(points) / usual;
      if (share >= least_healthy_share) continue;
      report(false, fmt::format("the run on {} nodes in {} reaches only {} of the others' speed. "
                                "Usual causes: one slow node or link among its own, a placement "
                                "across more switches, or other jobs' traffic",
                                run.first, run.second, in_words(share)));
    }
  }

  void examine_latency(const Points& small) {
    const double delay = 1 / reached(small);
    const std::string finding =
        fmt::format("small sizes take {:.3g} times the predicted time", delay);
    if (delay <= most_healthy_delay) {
      report(true, finding);
    } else if (across_) {
      report(false,
             finding +
                 ". Usual causes: TCP or another slow transport in place of RDMA, ranks or proxy "
                 "threads that share a core, CPU power saving, or a forced algorithm or protocol");
    } else {
      report(false, finding +
                        ". Usual causes: ranks that share a core, CPU power saving, or one process "
                        "that drives all the GPUs");
    }
  }

  const Settings* cluster_;
  Health* health_;
  std::string subject_;
  bool across_ = false;
  bool on_gpus_ = false;
};

/// The predictions follow what a log states, so they would hide these.
void examine_facts(const Settings& cluster, std::span<const Point> points, Health& health) {
  std::set<std::string> findings;
  for (const Point& point : points) {
    const Measurement& run = point.measured;
    if (run.nodes == 1) continue;
    const auto nics = run.conditions.find(keys::nics.key);
    if (nics != run.conditions.end() &&
        std::get<std::int64_t>(nics->second) < cluster[keys::nics]) {
      findings.insert(fmt::format("{}: NCCL found {} of a host's {} NICs.", run.source,
                                  to_text(nics->second), cluster[keys::nics]));
    }
    const auto direct = run.conditions.find("host.nccl.gpudirect");
    if (direct != run.conditions.end() && !std::get<bool>(direct->second) &&
        cluster.get<bool>(direct->first)) {
      findings.insert(run.source + ": NCCL sends without GPUDirect RDMA.");
    }
  }
  health.is_healthy = health.is_healthy && findings.empty();
  health.findings.insert(health.findings.end(), findings.begin(), findings.end());
}

}  // namespace

Health judge_health(const Settings& cluster, std::span<const Point> points) {
  std::map<std::tuple<std::string, std::string, bool>, Points> groups;
  Health health;
  for (const Point& point : points) {
    const Measurement& run = point.measured;
    groups[{run.job(), run.memory + what_ifs_of(run), run.nodes > 1}].push_back(point);
    if (run.wrong == 0 || !health.is_healthy) continue;
    health = {false,
              {run.source +
               " has wrong results. Suspect a GPU's memory or a link before trusting any time."}};
  }
  examine_facts(cluster, points, health);
  for (const auto& [name, group] : groups) Examination(cluster, health).examine(group);
  return health;
}

}  // namespace collsim
