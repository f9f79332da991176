// Multi-radix, after Jocksch, Avans, Shipley and Skjellum (IJHPCA 40(2)) and their ext_mpi library:
// reduce-scatter and allgather in steps of any radix. Radices of 2 give Rabenseifner's algorithm,
// one radix of P gives the direct one, omitted steps lead to recursive doubling, and a large
// granule gives a tree. An allreduce can have one plan inside the nodes and another along the
// rails.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "algorithms/patterns/radix_steps.hpp"
#include "algorithms/patterns/rails.hpp"
#include "algorithms/patterns/tree_shapes.hpp"
#include "algorithms/selection.hpp"
#include "common/base/quantity_text.hpp"

namespace collsim::multiradix_algorithm {
namespace {

Radices parse_radices(std::string_view text) {
  Radices result;
  for (const std::string& word : split(lower_case(text), 'x')) {
    const bool digits = !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
    const std::int64_t radix = digits ? parse_integer(word) : 0;
    if (radix < 2 || radix > max_ranks) {
      throw InputError(fmt::format(
          "'{}' is no list of radices from 2 to {}; write one such as 8x4x4", text, max_ranks));
    }
    result.push_back(static_cast<int>(radix));
  }
  return result;
}

std::string text_of(const Radices& list) {
  return fmt::format("{}", fmt::join(list, "x"));
}

Declaration radix_list(std::string key, std::string help, std::string when_absent) {
  return {.key = std::move(key),
          .kind = Kind::text,
          .help = std::move(help),
          .when_absent = std::move(when_absent),
          .canonical = [](std::string_view text) { return text_of(parse_radices(text)); }};
}

const Parameter<std::string> radices{
    radix_list("radices",
               "Of the reduce-scatter steps over all ranks, such as 8x4x4. They must multiply to "
               "the ranks or more.",
               "by cost")};
const Parameter<std::string> inside{
    radix_list("inside", "In place of radices, for an allreduce: those inside a node.", "by cost")};
const Parameter<std::string> between{
    radix_list("between", "In place of radices, for an allreduce: those between nodes.",
               "by cost, each at most 13")};
const Parameter<std::string> gather{
    radix_list("gather", "Of an allreduce's allgather steps, over all ranks or between nodes.",
               "the reduce-scatter's, backwards")};
const Parameter<std::int64_t> omit{
    {.key = "omit",
     .kind = Kind::integer,
     .help =
         "The last reduce-scatter steps that an allreduce leaves out, over all ranks or between "
         "nodes. The first allgather steps swap and add in their place.",
     .when_absent = "by cost if the radices are and the pattern is exchange, else 0",
     .min = "0",
     .max = "20"}};
const Parameter<Bytes> granule{
    {.key = "granule",
     .kind = Kind::size,
     .help = "The length of a block in an allreduce, broadcast or reduce; the last takes the rest. "
             "A vector within one granule moves along a tree. 0 cuts it evenly.",
     .when_absent = "0 or the whole vector, by cost if the radices are, else 0",
     .max = "4TiB"}};
const Parameter<std::string> pattern{
    {.key = "pattern",
     .kind = Kind::name,
     .help = "Who a step's partners are.",
     .when_absent = "exchange if the radices multiply to exactly the ranks, else shift",
     .options =
         fixed_options({{"exchange", "The ranks that differ in one digit."},
                        {"shift", "The ranks at multiples of a distance around the ring."}})}};

/// The authors' bound for the radices that they try between nodes.
constexpr int widest_between_nodes = 13;

bool has_two_parts(const Settings& parameters) {
  return parameters.given(inside) || parameters.given(between);
}

/// A level with one rank has no steps, and needs no radices.
RadixPlan plan_of(const Settings& parameters, const Parameter<std::string>& list, int ranks,
                  const Job& job) {
  RadixPlan plan(ranks, ranks == 1 ? Radices() : parse_radices(parameters[list]));
  plan.shift = plan.shift || parameters.find(pattern) == "shift";
  plan.nearest_first = job.collective == Collective::allreduce;
  const std::int64_t granule_bytes = parameters.find(granule).value_or(Bytes{}).count;
  plan.granule = (granule_bytes + job.element_size.count - 1) / job.element_size.count;
  if (&list == &inside || ranks == 1) return plan;
  if (const auto text = parameters.find(gather)) {
    const Radices forwards = parse_radices(*text);
    plan.gather = RadixPlan(ranks, {forwards.rbegin(), forwards.rend()}).gather;
    plan.shift = plan.shift || product(plan.gather) != ranks;
  }
  plan.omit(parameters.find(omit).value_or(0));
  return plan;
}

Task allreduce_in_two_parts(Comm comm, Call call, Job job) {
  co_await fold_into_core(comm, call.input, call.output);
  if (in_core(comm)) {
    const Comm node = core_of_node(comm);
    const Comm rail = comm.rail();
    const RadixPlan in_node = plan_of(*call.parameters, inside, node.size(), job);
    const Span input = takes_in_surplus(comm) ? call.output : call.input;
    const Span own = held_part(in_node, node.rank(), call.output);
    co_await scatter_phase(node, call.on(input, call.output), in_node);
    co_await run_radix_plan(job.collective, rail, call.on(node.size() == 1 ? input : own, own),
                            plan_of(*call.parameters, between, rail.size(), job));
    co_await gather_phase(node, own, call.output, in_node);
  }
  co_await unfold_from_core(comm, call.output);
}

double cost(const Problem& problem, const Settings& parameters) {
  const Job& job = problem.job;
  if (!has_two_parts(parameters)) {
    return radix_plan_cost(problem, plan_of(parameters, radices, problem.ranks(), job));
  }
  const Problem node = problem.part(job.collective, smallest_node(*problem.group), job.count);
  const RadixPlan in_node = plan_of(parameters, inside, node.ranks(), job);
  const Cut cut = in_node.cut({0, 0, job.count});
  const Count longest = std::max(cut.range(0, 1).count, cut.range(node.ranks() - 1, 1).count);
  Problem rail = problem.part(job.collective, problem.group->rail(0), longest);
  if (longest > 0) rail.concurrent *= static_cast<int>((job.count + longest - 1) / longest);
  return fold_cost(problem) + radix_plan_cost(node, in_node) +
         radix_plan_cost(rail, plan_of(parameters, between, rail.ranks(), job)) +
         unfold_cost(problem);
}

template <Collective Which>
Method method() {
  const auto run = [](Comm comm, Call call) {
    const Job job{Which, call.count, call.element_size};
    if (has_two_parts(*call.parameters)) return allreduce_in_two_parts(comm, call, job);
    return run_radix_plan(Which, comm, call, plan_of(*call.parameters, radices, comm.size(), job));
  };
  return {Which, run, cost};
}

/// Why the list that the user gave does not fit these ranks, if it does not.
std::optional<std::string> misfit(const Settings& parameters, const Parameter<std::string>& list,
                                  int ranks, const Job& job) {
  if (ranks == 1) return std::nullopt;
  for (const Parameter<std::string>* each : {&list, &list == &inside ? &list : &gather}) {
    const int reach = parameters.given(*each) ? product(parse_radices(parameters[*each])) : ranks;
    if (reach >= ranks) continue;
    return fmt::format("{}={} multiplies to {}, less than {}; add a radix", each->key,
                       parameters[*each], reach, ranks);
  }
  if (!parameters.given(list)) return std::nullopt;
  const RadixPlan plan = plan_of(parameters, list, ranks, job);
  if (plan.shift && parameters.find(pattern) == "exchange") {
    return fmt::format("pattern=exchange needs radices that multiply to exactly {}", ranks);
  }
  int swapped = 1;
  for (const int radix : plan.gather) swapped *= swapped < plan.held ? radix : 1;
  if (swapped == plan.held || plan.scatter.empty()) return std::nullopt;
  return fmt::format("the first radices of gather must multiply to {}, as the omitted ones do",
                     plan.held);
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const Job& job = problem.job;
  for (const Declaration* each :
       std::array<const Declaration*, 4>{&inside, &between, &gather, &omit}) {
    if (parameters.given(*each) && job.collective != Collective::allreduce) {
      return no_use_for(*each, problem);
    }
  }
  if (parameters.given(granule) && !is_elementwise(job.collective))
    return no_use_for(granule, problem);
  const Parameter<std::string>& last = has_two_parts(parameters) ? between : radices;
  if (parameters.given(radices) && has_two_parts(parameters)) {
    return "radices covers all ranks; give either it, or inside and between";
  }
  if (!parameters.given(last) && (parameters.given(gather) || parameters.given(omit))) {
    return fmt::format("gather and omit refer to the steps of {}; give that too", last.key);
  }
  if (!has_two_parts(parameters)) return misfit(parameters, radices, problem.ranks(), job);
  const auto reason = misfit(parameters, inside, problem.group->fewest_on_a_node(), job);
  return reason ? reason : misfit(parameters, between, problem.group->node_count(), job);
}

/// For each number of steps, the most equal radices that multiply to exactly the ranks, and the
/// most equal that just reach them.
std::vector<Radices> radices_to_try(int ranks, int widest, bool exact_only) {
  Radices primes;
  for (int rest = ranks, factor = 2; rest > 1;) {
    if (rest % factor != 0) {
      ++factor;
      continue;
    }
    primes.insert(primes.begin(), factor);
    rest /= factor;
  }
  std::vector<Radices> lists;
  for (int steps = 1; steps <= doublings_to_reach(ranks); ++steps) {
    Radices exact(steps, 1);
    for (const int prime : primes) *std::ranges::min_element(exact) *= prime;
    std::ranges::sort(exact, std::greater());
    // Exact radices come at any width if the user asks for recursive exchange.
    const bool needed = exact_only && steps == std::ssize(primes);
    if (exact.back() > 1 && (exact[0] <= widest || needed)) lists.push_back(exact);
    Radices reaching(steps, static_cast<int>(std::pow(ranks, 1.0 / steps)));
    while (product(reaching) < ranks) ++*std::ranges::min_element(reaching);
    if (!exact_only && reaching != exact && reaching[0] <= widest) lists.push_back(reaching);
  }
  return lists;
}

/// The choice with each list that is worth trying, or as it is if it needs none.
std::vector<Choice> variants(const Choice& choice, const Parameter<std::string>& list,
                             const Problem& problem, int ranks) {
  if (choice.parameters.given(list) || ranks == 1) return {choice};
  const bool in_node = &list == &inside || problem.group->node_count() == 1;
  const std::optional<std::string> asked = choice.parameters.find(pattern);
  // A shift that stops short would leave the ranks with sums that are rounded differently.
  const bool may_omit =
      &list != &inside && asked != "shift" && problem.job.collective == Collective::allreduce;
  std::vector<Choice> result;
  for (const Radices& each :
       radices_to_try(ranks, in_node ? ranks : widest_between_nodes, asked == "exchange")) {
    const Choice full = choice.with(list, text_of(each));
    result.push_back(full);
    if (!may_omit || product(each) != ranks) continue;
    for (int steps = 1; steps <= std::ssize(each); ++steps)
      result.push_back(full.with(omit, steps));
  }
  return result;
}

int partners_of_a_rank(const Choice& choice) {
  int partners = 0;
  for (const Parameter<std::string>* list : {&radices, &inside, &between}) {
    if (!choice.parameters.given(*list)) continue;
    for (const int radix : parse_radices(choice.parameters[*list])) partners += radix - 1;
  }
  return partners;
}

/// Costs this close are a tie. Fewer partners then mean less incast, and a shorter simulation.
Choice narrowest_of_the_cheapest(std::vector<Choice> candidates, const Problem& problem) {
  constexpr double tie = 1.02;
  const auto cost_of = [&](const Choice& choice) { return choice.cost(problem); };
  const double limit = tie * cost_of(std::ranges::min(candidates, {}, cost_of));
  std::erase_if(candidates, [&](const Choice& choice) { return cost_of(choice) > limit; });
  const int fewest = partners_of_a_rank(std::ranges::min(candidates, {}, partners_of_a_rank));
  Cheapest cheapest(problem);
  for (const Choice& choice : candidates) {
    if (partners_of_a_rank(choice) == fewest) cheapest.offer(choice);
  }
  return cheapest.choice();
}

Choice choose(const Problem& problem, const Settings& parameters) {
  const Group& group = *problem.group;
  const Collective collective = problem.job.collective;
  Choice asked = Choice::of("multiradix", parameters);
  if (parameters.given(radices) || (parameters.given(inside) && parameters.given(between))) {
    return asked;
  }
  std::vector<Choice> cuts{asked};
  if (!parameters.given(granule) && is_elementwise(collective) && problem.job.count > 0) {
    cuts.push_back(asked.with(granule, problem.job.size()));
  }
  const bool two_levels = group.node_count() > 1 && group.fewest_on_a_node() > 1;
  std::vector<Choice> candidates;
  for (const Choice& cut : cuts) {
    const auto add = [&](const std::vector<Choice>& more) {
      candidates.insert(candidates.end(), more.begin(), more.end());
    };
    if (!has_two_parts(parameters)) {
      add(variants(cut, radices, problem, group.size()));
      if (!two_levels || collective != Collective::allreduce) continue;
    }
    for (const Choice& half : variants(cut, inside, problem, group.fewest_on_a_node())) {
      add(variants(half, between, problem, group.node_count()));
    }
  }
  return narrowest_of_the_cheapest(candidates, problem);
}

const Registered<Algorithm> multiradix{
    {.name = "multiradix",
     .help = "Reduce-scatter and allgather with several partners a step. It spans the range from "
             "trees and recursive doubling to the direct algorithm.",
     .source = "after Jocksch, Avans, Shipley and Skjellum, IJHPCA 40(2)",
     .parameters = {&radices, &inside, &between, &gather, &omit, &granule, &pattern},
     .methods = {method<Collective::allreduce>(), method<Collective::reduce_scatter>(),
                 method<Collective::allgather>(), method<Collective::broadcast>(),
                 method<Collective::reduce>(), method<Collective::gather>(),
                 method<Collective::barrier>()},
     .refuse = refuse,
     .choose = choose,
     .logarithmic = true}};

}  // namespace
}  // namespace collsim::multiradix_algorithm
