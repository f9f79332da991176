#include "study/sweeps/runtime_estimate.hpp"

#include <bit>

#include "models/network.hpp"
#include "sim/run/job_mix.hpp"

namespace collsim {

RuntimeEstimate::RuntimeEstimate(const Experiment& experiment) : experiment_(&experiment) {
  const Settings& settings = experiment.settings;
  const double busy_hosts = settings.get<double>("background.load") * experiment.fabric.hosts;
  if (settings[keys::network_model] == "packet") {
    us_per_own_byte_ = 1 / settings[keys::mtu].real();
    us_of_tenants_per_byte_ = 4 * busy_hosts * us_per_own_byte_;
  } else {
    constexpr double us_per_flow_byte = 2e-5;
    us_of_tenants_per_byte_ = busy_hosts * us_per_flow_byte;
  }
  for (const JobSpec& job : experiment.jobs->jobs) {
    const double skew = job.settings.get<Time>("job.arrival.skew").seconds();
    fixed_us_.push_back(of_traffic(0, skew * settings[keys::bandwidth].bytes_per_second, 0) +
                        (job.trace ? of_other_nodes(job.trace->graph, job.placement.nodes()) : 0));
  }
}

float RuntimeEstimate::of(const Trial& trial) const {
  constexpr double us_to_start = 2000;
  double us = us_to_start + experiment_->fabric.hosts;
  for (std::size_t index = 0; index < fixed_us_.size(); ++index) {
    const JobSpec& plan = experiment_->jobs->jobs[index];
    const Trial own = plan.own_trial(trial);
    const Job job = make_job(plan.settings, own.size);
    double call = fixed_us_[index];
    if (const JobGraph* graph = plan.graph()) {
      call += of_collectives(*graph, plan.algorithms_of_operations(own.algorithm));
    } else {
      call += of_call(own.algorithm, job.collective, own.size, plan.placement.ranks(),
                      plan.placement.nodes());
    }
    // Transports get a call to warm up with.
    const bool is_warmed = us_per_own_byte_ > 0 && plan.is_collective() && plan.name.empty();
    const std::int64_t warmup =
        plan.settings.find<std::int64_t>("job.warmup").value_or(is_warmed ? 1 : 0);
    us += static_cast<double>(warmup + job.iterations) * call;
  }
  return static_cast<float>(us);
}

double RuntimeEstimate::of_traffic(double messages, double bytes_a_host, int nodes) const {
  constexpr double us_per_message = 0.3;
  return (messages * us_per_message) +
         (bytes_a_host * ((nodes * us_per_own_byte_) + us_of_tenants_per_byte_));
}

double RuntimeEstimate::of_call(const Choice& algorithm, Collective collective, Bytes size,
                                int ranks, int nodes) const {
  // A name that chooses or composes others avoids many steps where there are many ranks.
  const Algorithm& entry = *algorithm.algorithm;
  const bool has_few_steps = collective != Collective::alltoall &&
                             (entry.logarithmic || entry.methods.empty() || !entry.parts.empty());
  const double steps =
      has_few_steps ? static_cast<double>(std::bit_width(static_cast<unsigned>(ranks))) : ranks;
  // A host sends about twice the vector.
  return of_traffic(2 * steps * ranks, 2 * size.real(), nodes);
}

double RuntimeEstimate::of_collectives(const JobGraph& graph,
                                       const std::vector<Choice>& algorithms) const {
  if (graph.calls.empty()) return 0;
  const int ranks_per_host = experiment_->host.ranks;
  const bool is_exact = experiment_->settings[keys::exact];
  double us = 0;
  for (const JobGraph::Role& role : graph.roles) {
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph.nodes[index];
      const JobGraph::Operation& operation = graph.operations[node.operation];
      if (node.kind != JobGraph::Kind::collective || !operation.collective) continue;
      const std::vector<int>& group = operation.groups.front();
      const auto ranks = static_cast<int>(group.size());
      const bool is_inside = group.front() / ranks_per_host == group.back() / ranks_per_host;
      const auto calls =
          static_cast<double>(graph.times_of(role, index) * node.label * role.ranks) *
          static_cast<double>(operation.groups.size());
      // Shortcuts leave about one call of each node to simulate.
      const bool is_skipped = !is_exact && (is_inside || us_of_tenants_per_byte_ == 0);
      us += (is_skipped ? graph.ranks() : calls) *
            of_call(algorithms[node.operation], *operation.collective,
                    operation.element_size * graph.calls[node.amount].count, ranks,
                    is_inside ? 0 : ranks);
    }
  }
  return us / graph.ranks();
}

/// Each costs about as much as a message.
double RuntimeEstimate::of_other_nodes(const JobGraph& graph, int nodes) const {
  using NodeKind = JobGraph::Kind;
  double visits = 0;
  double bytes = 0;
  for (const JobGraph::Role& role : graph.roles) {
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph.nodes[index];
      if (node.kind == NodeKind::collective || node.kind == NodeKind::signal) continue;
      const auto times = static_cast<double>(graph.times_of(role, index) * role.ranks);
      visits += times;
      if (node.kind == NodeKind::send || node.kind == NodeKind::put) {
        bytes += times * static_cast<double>(node.amount);
      }
    }
  }
  return of_traffic(visits, bytes / nodes, nodes);
}

}  // namespace collsim
