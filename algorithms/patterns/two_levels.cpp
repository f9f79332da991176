#include "algorithms/patterns/two_levels.hpp"

#include "algorithms/selection.hpp"

namespace collsim {
namespace {

/// Beyond this, a step for each node takes too long to simulate, and to run.
constexpr int most_nodes_for_linear_steps = 1024;

bool ends_at_root(Collective collective) {
  return collective == Collective::reduce || collective == Collective::gather;
}

bool needs_result(Collective collective, const Comm& comm) {
  return comm.group().node_of(comm.rank()) == 0 || !ends_at_root(collective);
}

Collective way_back(Collective collective, const Settings& parameters) {
  if (collective == Collective::barrier) return collective;
  if (ends_at_root(collective)) return Collective::gather;
  return uses_rails(parameters) ? Collective::allgather : Collective::broadcast;
}

std::vector<Settings> under_each_scheme(const Problem& problem, const Settings& parameters) {
  if (parameters.given(scheme_parameter) || problem.group->fewest_on_a_node() == 1 ||
      !has_size(problem.job.collective)) {
    return {parameters};
  }
  std::vector<Settings> result;
  for (const std::string& name : scheme_parameter.option_names()) {
    result.push_back(parameters);
    result.back().set(scheme_parameter.key, {name, {}});
  }
  return result;
}

std::optional<std::string> first_refusal(const Levels& levels, const Settings& parameters) {
  for (const auto& [part, problem] : levels) {
    if (!parameters.given(*part)) continue;
    if (const auto reason = part_named(parameters[*part]).refusal(problem)) {
      return part->key + ": " + *reason;
    }
  }
  return std::nullopt;
}

Choice resolve_level(const Level& level, const Settings& parameters) {
  if (const auto text = parameters.find(*level.part)) {
    return part_named(*text).resolve(level.problem);
  }
  const bool many = level.problem.group->node_count() > most_nodes_for_linear_steps;
  return cheapest_algorithm(level.problem, [many](const Algorithm& algorithm) {
    return algorithm.parts.empty() && (algorithm.logarithmic || !many);
  });
}

}  // namespace

const Parameter<std::string> scheme_parameter{
    {.key = "scheme",
     .kind = Kind::name,
     .help = "Which ranks of a node use the network.",
     .when_absent = "by cost",
     .options = fixed_options({{"rails", "All of them, each for a share of the vector."},
                               {"leader", "The first, for the whole vector."}})}};
const Parameter<std::string> between_parameter{part_declaration(
    "between", "The algorithm between nodes.",
    "by cost; beyond 1,024 nodes only among those with logarithmically many steps")};
const Parameter<std::string> back_parameter{
    part_declaration("back", "The algorithm that spreads the result inside a node.", "by cost")};

bool uses_rails(const Settings& parameters) {
  return parameters.find(scheme_parameter) == "rails";
}

int owners_on_a_node(const Group& group, const Settings& parameters) {
  return uses_rails(parameters) ? group.fewest_on_a_node() : 1;
}

Span share_of(const Comm& comm, const Call& call, Span whole) {
  const int owners = owners_on_a_node(comm.group(), *call.parameters);
  const int index = comm.group().local_index(comm.rank());
  return index < owners ? Blocks(whole, owners)[index] : Span();
}

Task finish_from_owners(Collective collective, Comm comm, Call call, Span source, Span work) {
  co_await cross_nodes(collective, comm, call, source, work);
  const Span share = share_of(comm, call, work);
  if (comm.group().node_count() > 1 && !share.empty()) source = share;
  co_await spread_in_node(collective, comm, call, source, work);
}

Task cross_nodes(Collective collective, Comm comm, Call call, Span source, Span work) {
  const Span share = share_of(comm, call, work);
  if (comm.group().node_count() == 1 || share.empty()) co_return;
  Call step = call.on(source, share);
  if (!needs_result(collective, comm)) step.output = {};
  co_await call.choice->part(between_parameter).run(collective, comm.rail(), step);
}

Task spread_in_node(Collective collective, Comm comm, Call call, Span source, Span work) {
  if (in_core(comm) && needs_result(collective, comm) && call.parameters->given(back_parameter)) {
    Call step = call.on(source, work);
    if (ends_at_root(collective)) step.output = call.output;
    const Choice& back = call.choice->part(back_parameter);
    co_await back.run(way_back(collective, *call.parameters), core_of_node(comm), step);
  }
  if (!ends_at_root(collective)) co_await unfold_from_core(comm, work);
}

Levels levels_from_owners(const Problem& problem, const Settings& parameters) {
  const Group& group = *problem.group;
  const Job& job = problem.job;
  const int owners = owners_on_a_node(group, parameters);
  Levels levels;
  if (group.node_count() > 1) {
    const Count share = Blocks({0, 0, job.count}, owners).longest();
    Problem rail = problem.part(job.collective, group.rail(0), share);
    rail.concurrent *= static_cast<int>(std::clamp<Count>(job.count, 1, owners));
    rail.in_place = job.collective == Collective::allgather || job.collective == Collective::gather;
    levels.push_back({&between_parameter, rail});
  }
  const bool spreads = ends_at_root(job.collective) ? owners > 1 : group.fewest_on_a_node() > 1;
  if (spreads && job.collective != Collective::reduce_scatter) {
    Problem node =
        problem.part(way_back(job.collective, parameters), smallest_node(group), job.count);
    node.in_place = group.node_count() > 1 || job.collective != Collective::broadcast;
    levels.push_back({&back_parameter, node});
  }
  return levels;
}

double levels_cost(const Levels& levels, const Choice& choice) {
  double seconds = 0;
  for (const auto& [part, problem] : levels) seconds += choice.part(*part).cost(problem);
  return seconds;
}

std::optional<std::string> refuse_levels(const Problem& problem, const Settings& parameters,
                                         ListLevels list) {
  if (parameters.given(scheme_parameter) && !has_size(problem.job.collective)) {
    return no_use_for(scheme_parameter, problem);
  }
  std::optional<std::string> reason;
  for (const Settings& each : under_each_scheme(problem, parameters)) {
    const std::optional<std::string> here = first_refusal(list(problem, each), each);
    if (!here) return std::nullopt;
    if (!reason) reason = here;
  }
  return reason;
}

std::vector<Choice> resolve_levels(const Choice& asked, const Problem& problem, ListLevels list) {
  std::vector<Choice> result;
  for (const Settings& each : under_each_scheme(problem, asked.parameters)) {
    const Levels levels = list(problem, each);
    if (first_refusal(levels, each)) continue;
    Choice choice{asked.algorithm, each};
    // A part whose level has one rank does not run, so the row must not name it.
    for (const auto* part : asked.algorithm->parts) choice.parameters.erase(part->key);
    for (const Level& level : levels) {
      choice = choice.with_part(*level.part, resolve_level(level, each));
    }
    result.push_back(choice);
  }
  return result;
}

}  // namespace collsim
