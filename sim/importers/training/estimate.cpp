#include "sim/importers/training/estimate.hpp"

#include "topologies/topology.hpp"

namespace collsim::training {
namespace {

/// When the senders were ready, oldest first, by operation and group.
using Handovers = std::map<std::pair<int, int>, std::deque<double>>;

/// Takes one rank through its role, whose nodes lie in the order of its program.
class RoleWalk {
 public:
  /// `lengths` has the seconds of each of the role's nodes.
  RoleWalk(const JobGraph& graph, int rank, std::vector<double> lengths)
      : graph_(&graph),
        role_(&graph.role_of(rank)),
        rank_(rank),
        next_(role_->first),
        lengths_(std::move(lengths)),
        ready_(lengths_.size()),
        passes_(role_->end_repetition - role_->first_repetition) {}

  /// Up to the end, or to an input that has not been sent. Returns whether it got further.
  bool advance(Handovers& handovers) {
    bool has_moved = false;
    for (; next_ < role_->end; has_moved = true) {
      const JobGraph::Node& node = graph_->nodes[next_];
      double time = ready_[next_ - role_->first];
      if (node.kind == JobGraph::Kind::repeat && repeats(node, time)) continue;
      if (node.kind == JobGraph::Kind::compute) time = compute(node, time);
      if (node.kind == JobGraph::Kind::collective && !call(node, time, handovers)) break;
      for (const JobGraph::Edge edge : graph_->edges_of(next_++)) {
        double& ready = ready_[edge.to - role_->first];
        ready = std::max(ready, time);
      }
      end = std::max(end, time);
    }
    return has_moved;
  }

  double end = 0;

 private:
  struct Passes {
    std::int64_t done = 0;
    double last_end = 0;
  };

  double length() const { return lengths_[next_ - role_->first]; }
  double& free_from(std::size_t stream) {
    if (stream >= streams_.size()) streams_.resize(stream + 1);
    return streams_[stream];
  }

  double compute(const JobGraph::Node& node, double ready) {
    double& free = free_from(node.stream);
    const double start = std::max(ready, free);
    const double beside = graph_->operations[node.operation].on_cpu
                              ? 0
                              : std::clamp(calls_end_ - start, 0.0, length());
    return free = start + length() + (graph_->interference * beside);
  }

  bool call(const JobGraph::Node& node, double& time, Handovers& handovers) {
    const JobGraph::Operation& operation = graph_->operations[node.operation];
    if (!operation.is_one_way) {
      constexpr std::size_t first_unnamed = 8;
      double& free =
          free_from(operation.stream ? *operation.stream : first_unnamed + node.operation);
      time = free = std::max(time, free) + length();
      calls_end_ = std::max(calls_end_, time);
      return true;
    }
    const int group = operation.group_of[rank_];
    std::deque<double>& sent = handovers[{node.operation, group}];
    if (operation.groups[group].front() == rank_) {
      sent.push_back(time);
      return true;
    }
    if (sent.empty()) return false;
    time = std::max(time, sent.front()) + length();
    sent.pop_front();
    return true;
  }

  /// Passes that wait for no other stage all take as long as the second.
  bool repeats(const JobGraph::Node& node, double& time) {
    const JobGraph::Repetition& repetition = graph_->repetitions[node.amount];
    Passes& passes = passes_[node.amount - role_->first_repetition];
    const double last = time - std::exchange(passes.last_end, time);
    const bool is_alone = repetition.draws_per_pass == 0 || role_->ranks == graph_->ranks();
    if (++passes.done == 2 && is_alone) {
      time += last * static_cast<double>(repetition.times - 2);
      passes.done = repetition.times;
    }
    if (passes.done == repetition.times) {
      passes.done = 0;
      return false;
    }
    next_ = repetition.first;
    ready_[next_ - role_->first] = time;
    return true;
  }

  const JobGraph* graph_;
  const JobGraph::Role* role_;
  int rank_;
  NodeIndex next_;
  std::vector<double> lengths_;
  std::vector<double> ready_;
  std::vector<Passes> passes_;
  std::vector<double> streams_;
  double calls_end_ = 0;
};

/// A node is an NVLink domain.
Machine machine_of(const Settings& settings, const HostSpec& host) {
  constexpr int links_on_a_route = 4;
  return {.latency = settings[keys::latency] * links_on_a_route,
          .rate = settings[keys::bandwidth] * host.costs.nic_share,
          .nics = settings.count(keys::nics) * host.hosts_per_domain,
          .ranks_per_host = host.ranks * host.hosts_per_domain,
          .host = host.costs};
}

}  // namespace

Estimator::Estimator(const Settings& settings, const HostSpec& host, int ranks, Choice algorithm,
                     FabricLoad* load)
    : machine_(machine_of(settings, host)),
      world_(Group::world(ranks, machine_.ranks_per_host)),
      algorithm_(std::move(algorithm)),
      load_(load) {}

double Estimator::formula_of(const JobGraph& graph, const JobGraph::Call& call, int rank) {
  const JobGraph::Operation& operation = graph.operations[call.operation];
  const std::vector<int>& members = operation.groups[operation.group_of[rank]];
  const Job job{.collective = operation.collective.value_or(Collective{}),
                .count = call.count,
                .element_size = operation.element_size};
  const bool spans_nodes = world_.node_of(members.front()) != world_.node_of(members.back());
  if (operation.is_one_way) {
    const HostCosts& host = machine_.host;
    const Rate share = machine_.rate * std::min(1.0, 1.0 * machine_.nics / world_.most_on_a_node());
    return (host.device.launch + host.device.sync +
            (spans_nodes ? host.nic_latency + machine_.latency : host.node_latency) +
            (job.size() / (spans_nodes ? share : host.node_rate)))
        .seconds();
  }
  const auto [known, is_new] = costs_.try_emplace(
      {job.collective, job.size().count, members.size(), members.back() - members.front()});
  if (!is_new) return known->second;
  const Group& group = world_.subgroup(members);
  const Problem problem{job, &group, &machine_,
                        std::max(1, world_.most_on_a_node() / group.most_on_a_node())};
  const Choice choice =
      algorithm_.refusal(problem) ? Choice::of(keys::algorithm.fallback) : algorithm_;
  return known->second = choice.resolve(problem).cost(problem);
}

double Estimator::cost_of(const JobGraph& graph, const JobGraph::Call& call, int rank) {
  const double formula = formula_of(graph, call, rank);
  return load_ == nullptr ? formula : std::max(formula, load_->seconds(graph, call, rank));
}

double Estimator::seconds(const JobGraph& graph) {
  std::vector<RoleWalk> walks;
  for (int rank = 0; rank < graph.ranks(); rank += graph.role_of(rank).ranks) {
    const JobGraph::Role& role = graph.role_of(rank);
    const double slowness =
        graph.slowness.empty()
            ? 1
            : std::ranges::max(std::span(graph.slowness).subspan(rank, role.ranks));
    std::vector<double> lengths;
    lengths.reserve(role.end - role.first);
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph.nodes[index];
      const std::vector<double>& load = graph.operations[node.operation].load;
      lengths.push_back(node.kind == JobGraph::Kind::collective
                            ? node.label * cost_of(graph, graph.calls[node.amount], rank)
                            : Time{node.amount}.seconds() * slowness *
                                  (load.empty() ? 1 : load[rank]));
    }
    walks.emplace_back(graph, rank, std::move(lengths));
  }
  Handovers handovers;
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (RoleWalk& walk : walks) has_moved = walk.advance(handovers) || has_moved;
  }
  return std::ranges::max_element(walks, {}, &RoleWalk::end)->end;
}

}  // namespace collsim::training
