#include "tests/support/auto_sample.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "algorithms/algorithm.hpp"

namespace collsim {
namespace {

/// The standard fixes this engine's output, but not that of its distributions.
class CaseDraws {
 public:
  CaseDraws(std::uint64_t seed, int index) : engine_(Seed{seed}.child(index).value) {}

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[engine_() % values.size()];
  }
  /// Every octave between the two is as likely.
  std::int64_t between(double low, double high) {
    const double share = std::ldexp(static_cast<double>(engine_() >> 11), -53);
    return std::llround(low * std::pow(high / low, share));
  }

 private:
  std::mt19937_64 engine_;
};

struct SampledHost {
  const char* preset;
  int ranks;
  int nics;
};

}  // namespace

Overrides draw_auto_case(std::uint64_t seed, int index, int fewest_ranks, int most_ranks) {
  CaseDraws draws(seed, index);
  Overrides overrides;
  const auto set = [&overrides](std::string_view key, const auto& value) {
    overrides.push_back(fmt::format("{}={}", key, value));
  };
  const auto host = draws.one_of<SampledHost>({{"ideal", 1, 1},
                                               {"ideal", 1, 1},
                                               {"ideal", 4, 1},
                                               {"cpu", 1, 1},
                                               {"cpu", 16, 2},
                                               {"cpu", 128, 2},
                                               {"dgx-a100", 8, 8},
                                               {"dgx-a100", 8, 2},
                                               {"dgx-h100", 8, 8},
                                               {"dgx-h100", 1, 1},
                                               {"gh200", 4, 4}});
  set("host.preset", host.preset);
  set("host.ranks", host.ranks);
  set("host.nics", host.nics);

  // A third each: powers of two, whole hosts, and any number.
  auto ranks = static_cast<int>(draws.between(fewest_ranks, most_ranks));
  const int rounding = draws.one_of({0, 1, 2});
  if (rounding == 0) ranks = 1 << std::lround(std::log2(ranks));
  if (rounding == 1 && ranks > host.ranks) ranks -= ranks % host.ranks;
  set("job.ranks", ranks);
  set("fabric.hosts", (ranks + host.ranks - 1) / host.ranks * draws.one_of({1, 1, 2}));
  set("job.placement", draws.one_of({"packed", "packed", "scattered", "random"}));

  const std::string topology =
      draws.one_of({"star", "leaf-spine", "leaf-spine", "rail", "fat-tree", "dragonfly"});
  set("fabric.topology", topology);
  if (topology == "leaf-spine" || topology == "rail")
    set("fabric.hosts_per_leaf", draws.one_of({2, 4, 6, 16}));
  if (topology != "star" && topology != "dragonfly")
    set("fabric.oversubscription", draws.one_of({1, 1, 2, 4}));
  set("fabric.routing", draws.one_of({"ecmp", "ecmp", "static", "spray", "adaptive"}));
  set("fabric.bandwidth", draws.one_of({"25G", "100G", "200G", "400G"}));
  set("fabric.latency", draws.one_of({"300ns", "1us", "5us"}));
  set("seed", draws.between(1, 1e6));

  const std::string collective = draws.one_of(
      {"allreduce", "allreduce", "allreduce", "allgather", "allgather", "reduce-scatter",
       "alltoall", "alltoall", "broadcast", "reduce", "gather", "barrier"});
  set("job.collective", collective);
  if (collective != "barrier") set("job.size", 4 * draws.between(2, 1 << 28));
  return overrides;
}

Row best_named_row(const Overrides& scenario) {
  const bool on_cores = std::ranges::count(scenario, "host.preset=cpu") > 0;
  const std::vector<std::string> names =
      Registry<Algorithm>::names_where([&](const Algorithm& each) {
        // `nccl` is always one of the others.
        return each.name != "auto" && each.name != "nccl" && !(each.gpu_only && on_cores);
      })();
  return std::ranges::min(simulate_all(scenario + Overrides{"job.algorithm=[" + join(names) + "]"}),
                          {}, [](const Row& row) { return row.time_us.value_or(INFINITY); });
}

}  // namespace collsim
