// What calibration may change, and how far it expects each to be from the scenario.

#include "validate/fit/fit_parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/job/timing.hpp"
#include "models/hosts/host_keys.hpp"
#include "topologies/topology.hpp"

namespace collsim::fit {
namespace {

/// What a measurement exercises. The first three are its software, the next two its layout.
enum Trait : std::uint8_t {
  nccl = 1,
  on_cpu = 2,
  on_gpu = 4,
  in_node = 8,
  network = 16,
  single_calls = 32,
  queued = 64,
  awaited = 128
};
constexpr int mpi = on_cpu | on_gpu;
constexpr int software = nccl | mpi;

int traits_of(const Settings& cluster, const Measurement& run) {
  const bool gpus = run.memory != "host" && cluster.text_of("host.gpu") != "none";
  const int library = gpus ? on_gpu : on_cpu;
  const bool pairs_span_nodes = runs_in_pairs(run.collective) && run.nodes > 1;
  const auto stated = run.conditions.find(keys::timing.key);
  std::string timing = run.is_from_table ? cluster[keys::timing] : "single";
  if (stated != run.conditions.end()) timing = to_text(stated->second);
  const bool waits_once = run.is_nccl() && (timing == "queued" || timing == "graph");
  return (waits_once ? queued : awaited) | (run.is_nccl() ? nccl : library) |
         (run.nodes > 1 ? network : 0) | (includes_timing_overhead(run) ? single_calls : 0) |
         (run.ranks > run.nodes && !pairs_span_nodes ? in_node : 0);
}

/// Whether a measurement has one of the libraries in `needs`, and its whole layout.
bool is_met(int needs, const Settings& cluster, const Measurements& measurements) {
  const int layout = needs & ~software;
  return std::ranges::any_of(measurements, [&](const Measurement& run) {
    const int traits = traits_of(cluster, run);
    return (traits & needs & software) != 0 && (traits & layout) == layout;
  });
}

struct Candidate {
  const char* key;
  int needs;
  const char* typical;  ///< where the scenario has no value, or 0
  double spread;        ///< of its logarithm
  const char* remedy;
  double offset = 0;
};

constexpr const char* small_on_one_node = "small sizes on one node, at two rank counts";
constexpr const char* small_across_leaves =
    "small sizes between two nodes on one leaf switch, and on two";
constexpr const char* large_on_one_node = "sizes of 256MiB and more on one node";
constexpr const char* large_between_nodes =
    "sizes of 256MiB and more on four nodes or more, or on two with a ring";
constexpr const char* many_sizes = "an allreduce from 64KiB to 256MiB on one node";

// clang-format off
const std::vector<Candidate> candidates{
    {"fabric.latency", software | network, "0.3us", 0.7, small_across_leaves},
    {"host.nic_efficiency", software | network, "0.95", 0.7, large_between_nodes},
    {"host.nic_spread", software | network, "0.02", 0.5, "large sizes at two node counts, such as 2 and 8", 0.1},
    {"host.pcie_bandwidth", software | network, "", 0.5, "osu_mbw_mr with one pair and with all"},
    {"host.link_bandwidth", software | in_node, "20GB/s", 0.8, large_on_one_node},
    {"host.kernel_sync", nccl | on_gpu | awaited, "4.1us", 0.6, "small sizes on one node, with -z 1"},
    {"host.kernel_launch", nccl | queued, "2.5us", 0.7, small_on_one_node},
    {"host.call_issue", nccl | queued, "5us", 0.5, "a broadcast at small sizes"},
    {"host.kernel_hop", nccl | in_node, "0.6us", 0.5, small_on_one_node},
    {"host.proxy_hop", nccl | network, "2.1us", 1, "small sizes with one GPU on each node"},
    {"host.proxy_step", nccl | network, "1us", 0.8, "NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more"},
    {"host.channel_bandwidth", nccl, "10GB/s", 0.7, "NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2"},
    {"host.nccl.ll128_hop", nccl | in_node, "1", 0.5, "NCCL_PROTO=LL128 at small sizes on one node"},
    {"host.nccl.simple_hop", nccl | in_node, "1", 0.5, "NCCL_PROTO=Simple at small sizes on one node"},
    {"host.nccl.ll128_proxy", nccl | network, "1", 0.5, "NCCL_PROTO=LL128 at small sizes on two nodes"},
    {"host.nccl.simple_proxy", nccl | network, "1", 0.5, "NCCL_PROTO=Simple at small sizes on two nodes"},
    {"host.nccl.ll_speed", nccl, "1", 0.5, "NCCL_PROTO=LL at large sizes"},
    {"host.nccl.simple_speed", nccl, "1", 0.5, "NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2"},
    {"host.nccl.tree_speed", nccl, "1", 0.5, "NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes"},
    {"host.nccl.tree_hop", nccl | in_node, "1", 0.5, "NCCL_ALGO=Tree at small sizes on one node"},
    {"host.nccl.tree_proxy", nccl | network, "1", 0.5, "NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts"},
    {"host.post", mpi, "0.2us", 0.8, "osu_bw at small sizes"},
    {"calibration.timing_overhead", mpi | single_calls, "0.3us", 0.8, "small sizes by ring and by recursive-doubling, or at two node counts"},
    {"host.message_rate", mpi | network, "1e7", 0.8, "osu_mbw_mr with all of a node's ranks"},
    {"host.nic_latency", mpi | network, "0.7us", 1, small_across_leaves},
    {"host.link_latency", mpi | in_node, "0.4us", 1, "osu_latency inside a node"},
    {"host.core_bandwidth", mpi, "20GB/s", 1, "an allreduce and an allgather at large sizes"},
    {"host.memory_bandwidth", on_cpu | in_node, "200GB/s", 1, "large sizes with two ranks on a node, and with all"},
    {"host.cache", on_cpu, "16MiB", 1.5, many_sizes},
    {"host.cache_speedup", on_cpu, "1.5", 1, many_sizes},
    {"host.gpu_bandwidth", on_gpu, "1000GB/s", 1.5, "collsim-native probe --memory cuda"},
    {"host.copy_latency", on_gpu, "6.5us", 0.7, "collsim-native probe --memory cuda"}};
// clang-format on

double as_number(const Value& value) {
  if (const auto* time = std::get_if<Time>(&value)) return time->us();
  if (const auto* rate = std::get_if<Rate>(&value)) return rate->bytes_per_second / 1e9;
  if (const auto* size = std::get_if<Bytes>(&value)) return size->real() / 1e6;
  return std::get<double>(value);
}

/// PCIe is worth fitting only where it could hold the NICs back.
bool pcie_can_limit(const Settings& cluster, const Declaration& key) {
  const std::optional<Value> pcie = cluster.value_of(key);
  const int nics_on_a_link = HostSpec(cluster).nics_on_a_pcie_link(cluster.count(keys::nics));
  return pcie && std::get<Rate>(*pcie) < cluster[keys::bandwidth] * nics_on_a_link;
}

FitParameter make_parameter(const Candidate& candidate, const Settings& cluster,
                            bool is_exercised) {
  const Declaration& key = *find_scenario_key(candidate.key);
  const auto set = cluster.assignments().find(key.key);
  const bool is_set = set != cluster.assignments().end() && as_number(set->second.value) > 0;
  const auto logarithm_of = [&](const Value& value) {
    return std::log(as_number(value) + candidate.offset);
  };
  const double centre = logarithm_of(is_set ? set->second.value : key.parse(candidate.typical));
  // A cost that the scenario leaves out altogether is known less well than a preset's.
  const bool is_guess =
      !is_set && candidate.offset == 0 && (key.fallback.empty() || key.fallback == "0");
  constexpr double reach = 7;
  FitParameter parameter{.key = &key,
                         .centre = centre,
                         .spread = candidate.spread * (is_guess ? 2 : 1),
                         .least = centre - reach,
                         .most = centre + reach,
                         .remedy = candidate.remedy,
                         .is_exercised = is_exercised,
                         .offset = candidate.offset};
  if (!key.min.empty())
    parameter.least = std::max(parameter.least, logarithm_of(key.parse(key.min)));
  if (!key.max.empty()) parameter.most = std::min(parameter.most, logarithm_of(key.parse(key.max)));
  return parameter;
}

bool shows_scaling(const Measurements& measurements) {
  std::set<int> node_counts;
  for (const Measurement& run : measurements) {
    if (run.nodes > 1) node_counts.insert(run.nodes);
  }
  return node_counts.size() > 1;
}

}  // namespace

Value FitParameter::value(double logarithm, bool rounded) const {
  double number = std::max(0.0, std::exp(logarithm) - offset);
  if (rounded && offset > 0) number = std::round(number * 1000) / 1000;
  if (rounded) number = rounded_to_digits(number, 3);
  switch (key->kind) {
    case Kind::time:
      return Time::from_seconds(number / 1e6);
    case Kind::rate:
      return Rate{std::round(number * 1e9)};
    case Kind::size:
      return Bytes{std::llround(number * 1e6)};
    default:
      return number;
  }
}

std::vector<FitParameter> fit_parameters_for(const Settings& cluster,
                                             const Measurements& measurements) {
  std::vector<FitParameter> parameters;
  for (const Candidate& candidate : candidates) {
    if (!is_met(candidate.needs & software, cluster, measurements)) continue;
    const Declaration& key = *find_scenario_key(candidate.key);
    if (key.key == "host.pcie_bandwidth" && !pcie_can_limit(cluster, key)) continue;
    const bool is_exercised = is_met(candidate.needs, cluster, measurements) &&
                              (key.key != "host.nic_spread" || shows_scaling(measurements));
    parameters.push_back(make_parameter(candidate, cluster, is_exercised));
  }
  return parameters;
}

std::optional<FitParameter> fit_parameter_named(std::string_view key, const Settings& cluster) {
  const auto found = std::ranges::find_if(
      candidates, [key](const Candidate& candidate) { return candidate.key == key; });
  if (found == candidates.end()) return std::nullopt;
  return make_parameter(*found, cluster, true);
}

std::vector<Alternative> alternatives_for(const Settings& cluster,
                                          const Measurements& measurements) {
  // Worth two standard deviations, and more among many measurements, whose misfits go together.
  const double unlikely = 4 + (0.05 * static_cast<double>(measurements.size()));
  std::vector<Alternative> alternatives;
  const auto offer = [&](const std::string& key, const std::string& text, double penalty) {
    const Value value = find_scenario_key(key)->parse(text);
    if (to_text(value) != cluster.text_of(key)) {
      alternatives.push_back({key, value, penalty, penalty >= unlikely ? 0.1 : 0});
    }
  };
  const auto offer_each = [&](const char* key, std::initializer_list<const char*> texts,
                              double penalty) {
    for (const char* text : texts) offer(key, text, penalty);
  };
  const auto is_stated = [&](const std::string& key) {
    return std::ranges::any_of(
        measurements, [&](const Measurement& run) { return run.conditions.contains(key); });
  };
  const auto is_open = [&](const char* key) {
    return !cluster.given(*find_scenario_key(key)) && !is_stated(key);
  };
  const auto has = [&](int needs) { return is_met(needs, cluster, measurements); };
  if (has(nccl) && is_open("host.nccl.protocols")) {
    offer_each("host.nccl.protocols", {"no-ll128", "simple"}, unlikely);
  }
  if (has(nccl) && is_open("host.nccl.version")) {
    // Between these, the rules for chunks and channels changed most.
    offer_each("host.nccl.version", {"2.16", "2.19", "2.21", "2.26"}, unlikely / 2);
  }
  if (has(nccl | in_node) && is_open("host.nvls")) offer("host.nvls", "false", unlikely);
  if (has(mpi | in_node) && is_open("host.mpi")) offer("host.mpi", "node-aware", unlikely / 2);
  const auto is_by_mpi = [](const Measurement& run) {
    return run.algorithm == "mpi" && !runs_in_pairs(run.collective);
  };
  if (std::ranges::any_of(measurements, is_by_mpi) && is_open("host.mpi")) {
    offer("host.mpi", "tuned-4.0", unlikely / 2);
  }
  if (has(mpi) && is_open("host.rendezvous")) {
    offer_each("host.rendezvous", {"1KiB", "8KiB", "64KiB", "512KiB"}, unlikely / 2);
  }
  if (has(software | network) && !is_stated(keys::nics.key)) {
    for (std::int64_t nics = cluster[keys::nics] / 2; nics >= 1; nics /= 2) {
      offer(keys::nics.key, std::to_string(nics), 2 * unlikely);
    }
  }
  return alternatives;
}

}  // namespace collsim::fit
