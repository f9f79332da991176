#include "validate/comparison/stand_ins.hpp"

#include <fmt/format.h>

#include <cmath>

#include "models/flow/flow_network.hpp"
#include "models/hosts/job_costs.hpp"
#include "sim/players/allocation.hpp"
#include "sim/run/experiment.hpp"
#include "sim/shortcuts/dry_rank.hpp"
#include "validate/comparison/prediction.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {
namespace stand_in {
namespace {

/// A job within either of these is cheap enough to simulate.
constexpr int most_nodes_simulated = 32;
constexpr int most_ranks_simulated = 256;

bool is_large_and_quiet(const Settings& cluster, const Measurement& run) {
  return run.is_nccl() && run.nodes > most_nodes_simulated && run.ranks > most_ranks_simulated &&
         run.ranks % run.nodes == 0 && what_ifs_of(run).empty() && !cluster.get<bool>("exact") &&
         cluster.text_of("network.model") == "flow";
}

/// A few nodes would not show that. The formulas overstate collisions, so they err on the safe
/// side.
bool may_crowd_spines(const Choice& choice, Problem problem) {
  constexpr double harmless = 1.02;
  const double alone = choice.cost(problem);
  problem.counts_fabric = true;
  return choice.cost(problem) > harmless * alone;
}

std::string layout_of(Measurement run) {
  run.size = {};
  return run.setting();
}

/// Makes the terms for one measurement.
class Builder {
 public:
  Builder(const Settings& cluster, const Measurement& whole, const Problem& problem,
          const RankContext& context, Choice choice)
      : cluster_(&cluster),
        whole_(&whole),
        problem_(&problem),
        context_(&context),
        choice_(std::move(choice)) {}

  /// Empty where the job itself has few messages.
  std::vector<Term> terms() const {
    const std::string& name = choice_.algorithm->name;
    if (name == "nccl-tree" || name == "nccl-nvls") return of_tree();
    if (name == "nccl-ring") {
      if (!has_root(whole_->collective)) return of_rounds(4);
      return std::min(planned("rails"), planned("channels")) == 1 ? of_tree() : of_chains();
    }
    // With fewer nodes, an alltoall has too few peers at once to fill a NIC.
    if (name == "nccl-p2p" && whole_->collective == Collective::alltoall) return of_rounds(8);
    return {};
  }

 private:
  template <class T = Count>
  T planned(const std::string& parameter) const {
    return std::get<T>(choice_.parameters.assignments().at(parameter).value);
  }

  /// Four nodes show the pace of the chunks, as one of them has all the neighbours that a node can
  /// have. The large tree is deeper by what one rail's first chunks take longer in it. A single
  /// chain is such a tree.
  std::vector<Term> of_tree() const {
    constexpr int few = 4;
    const Count rails = planned("rails");
    // A channel of NVLS has a part on every rail, and any other keeps to one.
    const Count parts = planned("channels") * (choice_.algorithm->name == "nccl-nvls" ? rails : 1);
    const Count channels = (parts + rails - 1) / rails;
    const Count first = first_chunks(parts) * channels;
    Choice one_rail = choice_;
    one_rail.parameters.set("rails", {Count{1}, {}});
    one_rail.parameters.set("channels", {channels, {}});
    one_rail = one_rail.resolve(*problem_);
    return {term(few, problem_->job.count, 1), term(whole_->nodes, first, 1, &one_rail),
            term(few, first, -1, &one_rail)};
  }

  /// Chains on several rails pass the root's node in different orders, so calls cannot overlap.
  /// Each further node delays the first chunks alike, and two nodes show the pace of the rest.
  std::vector<Term> of_chains() const {
    const Count first = first_chunks(planned("channels")) * planned("channels");
    const double beyond = (whole_->nodes - 4) / 4.0;
    return {term(8, first, beyond), term(4, first, 1 - beyond), term(2, problem_->job.count, 1),
            term(2, first, -1)};
  }

  /// Each further node adds the same steps, so with equal blocks the time is linear in the nodes.
  std::vector<Term> of_rounds(int few) const {
    const Job& job = problem_->job;
    // In a short vector only some ranks have a block, and the few nodes must have several of those.
    const Count blocks =
        1 + (messages_of_a_rank() / (job.collective == Collective::allreduce ? 2 : 1));
    while (blocks * few < Count{8} * whole_->nodes) few *= 2;
    if (2 * few >= whole_->nodes) return {};
    const Count count = std::llround(static_cast<double>(job.count) * few / whole_->nodes);
    const double beyond = 1.0 * (whole_->nodes - few) / few;
    return {term(2 * few, 2 * count, beyond), term(few, count, 1 - beyond)};
  }

  Count messages_of_a_rank() const {
    const Job& job = problem_->job;
    const auto run = [&](Comm comm) {
      return choice_.run(job.collective, comm, make_call(job, comm.rank(), comm.size(), false));
    };
    DryRank rank(*context_);
    rank.run({.run = run, .element_size = job.element_size}, *problem_->group, whole_->ranks / 2);
    return rank.messages();
  }

  /// Of one of the vector's equal parts, the elements that fill a connection's slots.
  Count first_chunks(Count parts) const {
    constexpr int slots = 8;
    const Job& job = problem_->job;
    const Count most = slots * planned<Bytes>("chunk").count / job.element_size.count;
    return std::max<Count>(1, std::min(job.count / parts, most));
  }

  /// The run follows the large job's plan, unless it is given another.
  Term term(int nodes, Count count, double weight, const Choice* other = nullptr) const {
    const Choice& choice = other != nullptr ? *other : choice_;
    Measurement run = *whole_;
    run.nodes = nodes;
    run.ranks = nodes * whole_->ranks_per_node();
    run.selected = choice.text();
    run.size = problem_->job.element_size * count;
    run.grouped = 1;
    // The slowest NIC is that of the large job.
    if (cluster_->get<double>("host.nic_spread") > 0) {
      run.conditions["host.nic_efficiency"] =
          cluster_->get<double>("host.nic_efficiency") * pace_of_slowest(*cluster_, whole_->nodes);
      run.conditions["host.nic_spread"] = 0.0;
    }
    // The text of a choice states all of a tree's plan, but not all of a ring's.
    const std::string name =
        run.setting() + " for " +
        (other != nullptr && !has_root(run.collective) ? "a tree" : whole_->setting());
    return {name, run, choice, weight / whole_->grouped};
  }

  const Settings* cluster_;
  const Measurement* whole_;
  const Problem* problem_;
  const RankContext* context_;
  Choice choice_;
};

}  // namespace
}  // namespace stand_in

/// On its hosts, where it makes its choices. Nothing is sent.
struct StandIns::LargeJob {
  LargeJob(const Settings& cluster, const Measurement& run)
      : layout(stand_in::layout_of(run)),
        experiment(sized_for(cluster, run)),
        seed(seed_of(experiment.settings, 0)),
        fabric(experiment.build_fabric()),
        live(fabric, routing_of(experiment.settings), seed),
        context{&experiment.settings, &scheduler, &live, seed, nullptr},
        network(context),
        allocation(context, network, experiment.host, experiment.placement.hosts(fabric, seed),
                   run.ranks, nullptr) {}

  std::string layout;
  Experiment experiment;
  Seed seed;
  Fabric fabric;
  LiveFabric live;
  Scheduler scheduler;
  NetworkContext context;
  FlowNetwork network;
  Allocation allocation;
};

StandIns::StandIns(const Settings& cluster) : cluster_(&cluster) {}
StandIns::~StandIns() = default;

StandIns::Sum StandIns::sum_for(const Measurement& measurement) {
  Sum itself{{{measurement.setting(), measurement}}};
  if (!stand_in::is_large_and_quiet(*cluster_, measurement)) return itself;
  if (!job_ || job_->layout != stand_in::layout_of(measurement)) {
    job_ = std::make_unique<LargeJob>(*cluster_, measurement);
  }
  Allocation& job = job_->allocation;
  const Problem problem{
      .job = make_job(sized_for(*cluster_, measurement), measurement.size * measurement.grouped),
      .group = &job.world,
      .machine = &job.machine,
      .site = &job.site};
  const Choice asked = choice_in(measurement);
  // The hosts of an NVLink domain are one node, so a few hosts are unlike many.
  if (job.world.node_count() != measurement.nodes || asked.is_exact() || asked.refusal(problem)) {
    return itself;
  }
  const Choice choice = asked.resolve(problem);
  if (stand_in::may_crowd_spines(choice, problem)) return itself;
  Sum sum{stand_in::Builder(*cluster_, measurement, problem, job.context, choice).terms(),
          choice.text()};
  return sum.terms.empty() ? itself : sum;
}

}  // namespace collsim
