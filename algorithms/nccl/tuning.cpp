// NCCL's choice of protocol, channels and chunk. The figures are those of its tuning.cc, search.cc
// and enqueue.cc, for NVLink and an Intel host. Rates are in GB/s and times in microseconds.

#include "algorithms/nccl/tuning.hpp"

#include <cmath>
#include <limits>

#include "algorithms/nccl/installation.hpp"

namespace collsim::nccl {
namespace {

/// For one node, two, and more.
using ByNodes = std::array<double, 3>;

struct Generation {
  /// The rates that the topology search tries for a channel.
  std::vector<double> in_node_rates;
  std::vector<double> network_rates;
  double ll_on_one_node;
  double ring_ll128;
  ByNodes tree_ll128;
  ByNodes tree;
  ByNodes nvls_tree;
  double nvls_efficiency;
};

const Generation& generation_of(const Machine& machine) {
  static const std::vector<double> old_in_node{40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3};
  static const std::vector<double> old_network{48, 30, 28, 24, 20, 18, 15, 12,
                                               10, 9,  7,  6,  5,  4,  3};
  static const Generation volta{old_in_node,      old_network,      39,  20, {20, 20, 20},
                                {26.5, 18.5, 10}, {26.5, 18.5, 10}, 0.85};
  static const Generation ampere{old_in_node,      old_network,      87.7, 20, {20, 20, 20},
                                 {24, 23.6, 17.8}, {24, 23.6, 17.8}, 0.85};
  static const Generation hopper{{60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3},
                                 {48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3},
                                 141,
                                 36.7,
                                 {36.7, 36.7, 29},
                                 {38.7, 41.4, 36},
                                 {0, 57.7, 45.5},
                                 0.85};
  static const Generation blackwell{
      {90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18},
      {96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3},
      282,
      40,
      {55.6, 31.67, 20},
      {70, 42.8, 24},
      {0, 96, 80},
      0.74};
  // In the order of GpuGeneration.
  return *std::array{&hopper, &volta, &ampere, &hopper,
                     &blackwell}[static_cast<int>(machine.host.generation)];
}

constexpr ByWire tree_base{6.8, 14, 8.4};
constexpr ByWire ring_base{6.6, 14, 8.4};
constexpr ByWire tree_in_node{0.6, 1.25, 4};
constexpr ByWire tree_network{5, 8.5, 14};
constexpr ByWire posting{1, 1, 3};

/// By protocol, for sizes that double from 64 B.
constexpr std::array<std::array<double, 23>, 3> tree_correction{
    {{1, 1, 1, 1, .9, .8, .7, .7, .7, .7, .6, .5, .4, .4, .5, .6, .7, .8, .9, 1, 1, 1, 1},
     {1, 1, 1, 1, 1, .9, .8, .8, .8, .7, .6, .6, .6, .6, .6, .6, .8, .9, .9, .9, .9, 1, 1},
     {.9, .9, .9, .9, .9, .9, .9, .8, .7, .6, .6, .5, .5, .5, .5, .6, .7, .8, .7, .7, .8, .9, .9}}};

double rung(const std::vector<double>& ladder, double rate) {
  const auto found = std::ranges::find_if(ladder, [rate](double step) { return step <= rate; });
  return found == ladder.end() ? rate : *found;
}

class Tuner {
 public:
  Tuner(Pattern pattern, const Problem& problem, const Settings& parameters)
      : pattern_(pattern),
        collective_(problem.job.collective),
        generation_(&generation_of(*problem.machine)),
        bytes_(problem.bytes()),
        ranks_(problem.ranks()),
        nodes_(problem.group->node_count()),
        column_(std::min(nodes_, 3) - 1),
        plateau_(problem.machine->host.generation == GpuGeneration::volta ? 1.9 : 1.4),
        link_(problem.machine->host.node_rate.bytes_per_second / 1e9),
        nic_(problem.machine->rate.bytes_per_second / problem.machine->host.nic_share / 1e9) {
    const Machine& machine = *problem.machine;
    const int here =
        pattern == Pattern::nvls ? problem.group->fewest_on_a_node() : problem.per_node();
    const auto nics =
        static_cast<int>(divide_up(Count{here} * machine.nics, machine.ranks_per_host));
    const int in_one_node = pattern == Pattern::nvls ? here : 1;
    const int natural = nodes_ > 1 ? std::min(nics, here) : in_one_node;
    rails_ =
        std::min({static_cast<int>(parameters.find(rails_parameter).value_or(natural)), here, 32});
    if (pattern == Pattern::nvls) {
      found_ = rails_;
      running_ = machine.host.generation == GpuGeneration::blackwell ? 24 : 16;
    } else if (nodes_ == 1) {
      found_ = 12;
      running_ = 24;
      rate_ = rung(generation_->in_node_rates, link_ / found_);
    } else {
      found_ = std::min(32, rails_ * std::max(1, machine.nics / machine.ranks_per_host));
      rate_ = rung(generation_->network_rates, here > 1 ? std::min(nic_, link_ / found_) : nic_);
      running_ = 2 * found_;
      if (machine.host.generation >= GpuGeneration::hopper && rate_ > 45 && running_ < 16)
        running_ *= 2;
    }
  }

  int rails() const { return rails_; }

  double microseconds(Wire wire) const {
    if (pattern_ == Pattern::nvls) return nvls_time();
    return pattern_ == Pattern::ring ? ring_time(wire) : tree_time(wire);
  }

  int channels(Wire wire) const {
    double least = wire_formats[wire].least_per_channel.real();
    if (pattern_ == Pattern::ring && wire == ll) least *= ranks_;
    if (pattern_ == Pattern::nvls) least = 0;
    // A channel also gets at least 32 KiB of traffic, in which an LL byte counts four times.
    const double traffic = (collective_ == Collective::allreduce ? 2 : 1) * (wire == ll ? 4 : 1);
    least = std::max(least, 32768 / traffic);
    return static_cast<int>(std::clamp<double>(bytes_ / least, 1, running_));
  }

  Bytes chunk(Wire wire, int channels) const {
    double size = wire_formats[wire].chunk.real();
    const auto halve = [&](double chunks_wanted, double floor) {
      while (bytes_ / (channels * size) < chunks_wanted && size > floor) size /= 2;
    };
    if (pattern_ == Pattern::nvls) {
      size = 131072;
      halve(64 * rails_, 65536);
      halve(8 * rails_, 32768);
      halve(2 * rails_, 16384);
    } else if (pattern_ == Pattern::tree && wire == ll128) {
      const double steps = 1 + node_doublings() + (0.1 * per_node());
      halve(64 * steps / per_node(), 131072);
      halve(16 * steps / per_node(), 32768);
    } else if (pattern_ == Pattern::ring && wire == simple && !is_chain()) {
      size *= 4;
    }
    return {static_cast<std::int64_t>(size)};
  }

 private:
  bool is_chain() const { return has_root(collective_); }
  double per_node() const { return 1.0 * ranks_ / nodes_; }
  double node_doublings() const { return std::floor(std::log2(nodes_)); }
  double ll_limit() const { return ByNodes{generation_->ll_on_one_node, 39, 20.4}[column_]; }
  double laps() const { return collective_ == Collective::allreduce ? 2 : 1; }
  double at_bus_rate(double rate) const {
    const double steps = is_chain() ? ranks_ : laps() * (ranks_ - 1);
    return bytes_ * steps / ranks_ / (1000 * rate);
  }

  double ring_time(Wire wire) const {
    double rate = found_ * rate_;
    if (wire == ll) rate = std::min(rate / 2, ll_limit());
    if (wire == ll128) rate = std::min(rate * 0.92, found_ * generation_->ring_ll128);
    double latency = ring_base[wire];
    if (is_chain()) {
      const bool one_route = nodes_ == 1;
      const ByWire& network = wire == simple ? tree_network : ring_network;
      latency += one_route ? ring_in_node[wire] : ranks_ * network[wire];
      return latency + at_bus_rate(rate);
    }
    const double inside = std::max(ring_in_node[wire], nodes_ > 1 ? posting[wire] : 0);
    const double across = (ranks_ == nodes_ ? tree_network : ring_network)[wire];
    latency += laps() * (((ranks_ - nodes_) * inside) + ((nodes_ - 1) * across));
    if (wire == simple && nodes_ > 1 && laps() == 2 && bytes_ >= 64.0 * running_ * ranks_) {
      latency *= plateau_;
    }
    return latency + at_bus_rate(rate);
  }

  double tree_time(Wire wire) const {
    // On two nodes the search gives a tree more of NVLink than of the network, if there is room.
    const double each =
        nodes_ == 2
            ? std::max(rate_, rung(generation_->network_rates, std::min(2 * rate_, link_ / found_)))
            : rate_;
    double rate = found_ * std::min(each * 0.92, generation_->tree[column_]);
    if (wire == ll) rate = std::min(rate / 3.8, ll_limit());
    if (wire == ll128) {
      rate = std::min(rate * (nodes_ == 1 ? 7.0 / 9 : 120.0 / 128),
                      found_ * generation_->tree_ll128[column_]);
    }
    if (nodes_ == 1 || ranks_ == nodes_) rate *= 0.85;
    if (const int row = bytes_ < 64 ? 0 : std::ilogb(bytes_ / 64); row < 23) {
      rate *= tree_correction[wire][row];
    }
    return tree_base[wire] + (2 * (std::floor(per_node()) - 1) * tree_in_node[wire]) +
           (2 * node_doublings() * tree_network[wire]) + (2 * bytes_ / (1000 * rate));
  }

  double nvls_time() const {
    if (found_ < 2) return std::numeric_limits<double>::infinity();
    const double inside = rung(generation_->in_node_rates, link_ / (found_ + 1));
    const double outside =
        nodes_ == 1 ? rung(generation_->in_node_rates, 2 * inside)
                    : std::min(rung(generation_->network_rates, nic_) * (nodes_ == 2 ? 2 : 1),
                               generation_->nvls_tree[column_]);
    const double each =
        std::min(outside, 2 * inside * generation_->nvls_efficiency * (found_ - 1) / found_);
    return 25 + (2 * node_doublings() * 20.9) + at_bus_rate(found_ * each);
  }

  Pattern pattern_;
  Collective collective_;
  const Generation* generation_;
  double bytes_;
  int ranks_;
  int nodes_;
  int column_;
  double plateau_;
  double link_;
  double nic_;
  int rails_ = 1;
  int found_ = 1;    ///< the channels that the search finds, which the estimate uses
  int running_ = 1;  ///< the channels of a large call
  double rate_ = 0;  ///< of each that is found
};

}  // namespace

Plan tune(Pattern pattern, const Problem& problem, const Settings& parameters) {
  const Tuner tuner(pattern, problem, parameters);
  const std::optional<std::string> forced =
      pattern == Pattern::nvls ? "simple" : parameters.find(protocol_parameter);
  Plan plan;
  plan.pattern = pattern;
  plan.estimate_us = std::numeric_limits<double>::infinity();
  for (const Wire wire : {ll, ll128, simple}) {
    const bool allowed =
        forced ? *forced == wire_formats[wire].name : is_enabled(*problem.machine, wire);
    if (!allowed || tuner.microseconds(wire) >= plan.estimate_us) continue;
    plan.estimate_us = tuner.microseconds(wire);
    plan.wire = wire;
  }
  plan.channels =
      static_cast<int>(parameters.find(channels_parameter).value_or(tuner.channels(plan.wire)));
  plan.rails = tuner.rails();
  plan.chunk = parameters.find(chunk_parameter).value_or(tuner.chunk(plan.wire, plan.channels));
  plan.exact = parameters[exact_parameter];
  plan.nvls_efficiency = parameters.find(efficiency_parameter)
                             .value_or(generation_of(*problem.machine).nvls_efficiency);
  return plan;
}

}  // namespace collsim::nccl
