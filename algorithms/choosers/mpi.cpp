// mpi: what Open MPI 5.0.8's `tuned` component picks for a commutative operator when it has no
// rules file (coll_tuned_decision_fixed.c), as the nearest of our algorithms. docs/algorithms.md
// lists where that is not the same one.

#include "algorithms/choosers/open_mpi_4_0.hpp"
#include "algorithms/patterns/tree_shapes.hpp"
#include "algorithms/selection.hpp"

namespace collsim::mpi_algorithm {
namespace {

enum class Pick : std::uint8_t {
  ring,
  neighbours,
  doubling,
  halving,
  all_at_once,
  one_by_one,
  flat,
  chain,
  binary,
  binomial,
  four_nomial,
  reduce_then_broadcast,
  reduce_then_scatter,
};

struct SizeRule {
  std::int64_t bytes_below;
  Pick pick;
};
struct RankRule {
  std::int64_t ranks_below;
  std::vector<SizeRule> sizes;
};

Pick first_match(const std::vector<RankRule>& rules, int ranks, Bytes size) {
  const auto& sizes = std::ranges::upper_bound(rules, ranks, {}, &RankRule::ranks_below)->sizes;
  return std::ranges::upper_bound(sizes, size.count, {}, &SizeRule::bytes_below)->pick;
}

const std::vector<RankRule>& rules_for(Collective collective) {
  using enum Pick;
  constexpr std::int64_t any = INT64_MAX;
  constexpr std::int64_t kib = 1024;
  constexpr std::int64_t mib = kib * kib;
  // clang-format off
  static const std::map<Collective, std::vector<RankRule>> rules{
    {Collective::allreduce, {
      {4, {{8, ring}, {4 * kib, doubling}, {8 * kib, ring}, {16 * kib, doubling},
           {256 * kib, ring}, {any, halving}}},
      {8, {{16, ring}, {8 * kib, doubling}, {any, halving}}},
      {16, {{8 * kib, doubling}, {any, halving}}},
      {32, {{64, ring}, {4 * kib, doubling}, {any, halving}}},
      {64, {{128, ring}, {any, halving}}},
      {128, {{256 * kib, doubling}, {any, halving}}},
      {256, {{128 * kib, reduce_then_broadcast}, {256 * kib, doubling}, {any, halving}}},
      {512, {{4 * kib, reduce_then_broadcast}, {any, halving}}},
      {2048, {{2 * kib, reduce_then_broadcast}, {16 * kib, doubling}, {any, halving}}},
      {4096, {{2 * kib, reduce_then_broadcast}, {4 * kib, ring}, {16 * kib, doubling},
              {any, halving}}},
      {any, {{2 * kib, reduce_then_broadcast}, {16 * kib, ring}, {32 * kib, doubling},
             {any, halving}}}}},
    {Collective::alltoall, {
      {3, {{32 * kib, one_by_one}, {256 * kib, all_at_once}, {any, one_by_one}}},
      {8, {{512 * kib, all_at_once}, {1 * mib, one_by_one}, {any, all_at_once}}},
      {16, {{any, all_at_once}}},
      {32, {{4, all_at_once}, {512, doubling}, {any, all_at_once}}},
      {64, {{512, doubling}, {any, all_at_once}}},
      {256, {{1 * kib, doubling}, {256 * kib, all_at_once}, {any, one_by_one}}},
      {512, {{1 * kib, doubling}, {32 * kib, all_at_once}, {any, one_by_one}}},
      {1024, {{512, doubling}, {256 * kib, all_at_once}, {any, one_by_one}}},
      {2048, {{512, doubling}, {any, all_at_once}}},
      {4096, {{1 * kib, doubling}, {any, all_at_once}}},
      {any, {{2 * kib, doubling}, {any, all_at_once}}}}},
    {Collective::barrier, {
      {4, {{any, doubling}}},
      {8, {{any, flat}}},
      {256, {{any, doubling}}},
      {512, {{any, binomial}}},
      {1024, {{any, doubling}}},
      {4096, {{any, binomial}}},
      {any, {{any, doubling}}}}},
    {Collective::broadcast, {
      {4, {{32, chain}, {256, binary}, {512, chain}, {1 * kib, four_nomial}, {32 * kib, flat},
           {128 * kib, binary}, {256 * kib, chain}, {512 * kib, flat}, {1 * mib, binomial},
           {any, binary}}},
      {8, {{64, binary}, {128, binomial}, {2 * kib, binary}, {8 * kib, binomial}, {1 * mib, flat},
           {any, chain}}},
      {16, {{8, four_nomial}, {64, binary}, {4 * kib, four_nomial}, {16 * kib, binary},
            {32 * kib, binomial}, {any, flat}}},
      {32, {{4 * kib, four_nomial}, {1 * mib, binomial}, {any, halving}}},
      {64, {{2 * kib, binomial}, {any, four_nomial}}},
      {128, {{any, four_nomial}}},
      {256, {{2, binomial}, {16 * kib, binary}, {32 * kib, flat}, {64 * kib, binary},
             {any, four_nomial}}},
      {1024, {{16 * kib, four_nomial}, {32 * kib, binary}, {any, four_nomial}}},
      {2048, {{512 * kib, four_nomial}, {any, halving}}},
      {4096, {{256 * kib, four_nomial}, {any, halving}}},
      {any, {{8 * kib, four_nomial}, {16 * kib, binary}, {256 * kib, four_nomial}, {any, halving}}}}},
    {Collective::reduce, {
      {4, {{8, halving}, {16, binary}, {32, chain}, {256 * kib, one_by_one}, {any, chain}}},
      {8, {{4 * kib, binary}, {64 * kib, chain}, {256 * kib, binomial}, {512 * kib, one_by_one},
           {1 * mib, binomial}, {any, one_by_one}}},
      {16, {{8 * kib, binary}, {any, binomial}}},
      {32, {{4 * kib, binary}, {any, binomial}}},
      {256, {{any, binomial}}},
      {512, {{8 * kib, binomial}, {16 * kib, binary}, {any, binomial}}},
      {2048, {{any, binomial}}},
      {4096, {{512, binomial}, {1 * kib, binary}, {8 * kib, binomial}, {16 * kib, binary},
              {any, binomial}}},
      {any, {{16, binomial}, {32, binary}, {1 * kib, binomial}, {2 * kib, binary},
             {8 * kib, binomial}, {16 * kib, binary}, {any, binomial}}}}},
    {Collective::reduce_scatter, {
      {4, {{4, doubling}, {128 * kib, halving}, {any, reduce_then_scatter}}},
      {8, {{8, halving}, {32, doubling}, {1 * mib, halving}, {any, reduce_then_scatter}}},
      {16, {{4, reduce_then_scatter}, {512 * kib, halving}, {4 * mib, reduce_then_scatter},
            {any, halving}}},
      {32, {{32, reduce_then_scatter}, {512 * kib, halving}, {2 * mib, reduce_then_scatter},
            {any, halving}}},
      {any, {{4, halving}, {16, reduce_then_scatter}, {64 * kib, halving},
             {256 * kib, reduce_then_scatter}, {any, halving}}}}},
    {Collective::allgather, {
      {3, {{any, ring}}},
      {32, {{any, doubling}}},
      {64, {{1 * kib, doubling}, {64 * kib, neighbours}, {any, ring}}},
      {128, {{512, doubling}, {64 * kib, neighbours}, {any, ring}}},
      {256, {{512, doubling}, {128 * kib, neighbours}, {512 * kib, ring}, {1 * mib, neighbours},
             {any, ring}}},
      {512, {{1 * kib, doubling}, {128 * kib, neighbours}, {512 * kib, ring}, {1 * mib, neighbours},
             {any, ring}}},
      {1024, {{2 * kib, doubling}, {any, neighbours}}},
      {any, {{4 * kib, doubling}, {any, neighbours}}}}},
    {Collective::gather, {
      {4, {{4, one_by_one}, {32 * kib, binomial}, {64 * kib, one_by_one}, {128 * kib, binomial},
           {any, one_by_one}}},
      {8, {{1 * kib, binomial}, {8 * kib, one_by_one}, {32 * kib, binomial}, {any, one_by_one}}},
      {256, {{any, binomial}}},
      {512, {{2 * kib, binomial}, {8 * kib, one_by_one}, {any, binomial}}},
      {any, {{any, binomial}}}}},
    {Collective::permutation, {{any, {{any, all_at_once}}}}},
    {Collective::sendrecv, {{any, {{any, all_at_once}}}}}};
  // clang-format on
  return rules.at(collective);
}

/// MPI_Alltoallv goes by the ranks alone, since no rank knows the others' counts.
Pick pick_for_peer_counts(int ranks) {
  const bool pairwise = ranks < 4 || (ranks >= 64 && ranks < 128) || (ranks >= 256 && ranks < 1024);
  return pairwise ? Pick::one_by_one : Pick::all_at_once;
}

Pick pick_for(const Problem& problem, Collective collective) {
  if (problem.job.peer_counts != nullptr) return pick_for_peer_counts(problem.ranks());
  const bool by_block = !is_elementwise(collective);
  const Count count = problem.job.count;
  const int ranks = problem.ranks();
  const Bytes size = problem.job.element_size * (by_block ? count / ranks : count);
  const Pick pick = first_match(rules_for(collective), ranks, size);

  // Open MPI's own fallbacks, for odd ranks and for fewer elements than an algorithm has blocks.
  if (pick == Pick::neighbours && ranks % 2 == 1) return Pick::ring;
  if (by_block) return pick;
  if (pick == Pick::ring && count < ranks) return Pick::doubling;
  const int blocks = collective == Collective::broadcast ? ranks : highest_bit(ranks);
  return pick == Pick::halving && count < blocks ? Pick::flat : pick;
}

std::string shape_of(Pick pick) {
  if (pick == Pick::chain) return "chain";
  if (pick == Pick::binary) return "binary";
  if (pick == Pick::binomial) return "binomial";
  return pick == Pick::four_nomial ? "4-nomial" : "flat";
}

/// MPI_Reduce_scatter has rules of its own, which go by the whole vector.
Pick pick_for_reduce_scatter_with_counts(const Problem& problem) {
  using enum Pick;
  constexpr std::int64_t any = INT64_MAX;
  static const std::vector<RankRule> rules{
      {4, {{64 << 10, ring}, {128 << 10, halving}, {any, ring}}},
      {8, {{8, reduce_then_scatter}, {256 << 10, halving}, {any, ring}}},
      {32, {{256 << 10, halving}, {any, ring}}},
      {64, {{64, reduce_then_scatter}, {512 << 10, halving}, {any, ring}}},
      {512, {{256, reduce_then_scatter}, {any, halving}}},
      {4096, {{512, reduce_then_scatter}, {any, halving}}},
      {any, {{1024, reduce_then_scatter}, {any, halving}}}};
  return first_match(rules, problem.ranks(), problem.job.size());
}

std::string text_of(const Problem& problem, Pick pick) {
  const Collective collective = problem.job.collective;
  const bool may_have_segments = collective != Collective::gather && has_size(collective);
  const std::string tree = may_have_segments ? "tree:segments=1:shape=" : "tree:shape=";
  const auto shape_for = [&](Collective step) { return shape_of(pick_for(problem, step)); };
  switch (pick) {
    case Pick::ring:
      return "ring";
    case Pick::neighbours:
      return "neighbour-exchange";
    case Pick::doubling:
      return "recursive-doubling";
    case Pick::halving:
      return "rabenseifner";
    case Pick::all_at_once:
      return "direct:throttle=0:staging=false";
    case Pick::one_by_one:
      return "direct:throttle=1:staging=false";
    case Pick::reduce_then_broadcast:
      return tree + shape_for(Collective::reduce) + ":down=" + shape_for(Collective::broadcast);
    case Pick::reduce_then_scatter:
      return tree + shape_for(Collective::reduce);
    default:
      return tree + shape_of(pick);
  }
}

/// An allreduce that meets in each node first: through one leader, or with a share for every rank.
Choice node_by_node(const Problem& problem) {
  static const std::array choices{
      Choice::parse("hierarchical:scheme=leader:inside=tree/shape=binomial/segments=1:between="
                    "recursive-doubling:back=tree/shape=binomial/segments=1"),
      Choice::parse(
          "hierarchical:scheme=rails:inside=rabenseifner:between=rabenseifner:back=rabenseifner")};
  Cheapest cheapest(problem);
  for (const Choice& choice : choices) cheapest.offer(choice.resolve(problem));
  return cheapest.choice();
}

Choice choose(const Problem& problem, const Settings& /*parameters*/) {
  if (runs_in_pairs(problem.job.collective)) return Choice::of("pairs");
  if (problem.machine->host.mpi == MpiRules::tuned_4_0) return choice_of_open_mpi_4_0(problem);
  if (problem.machine->host.mpi == MpiRules::node_aware &&
      problem.job.collective == Collective::allreduce && problem.group->fewest_on_a_node() > 1) {
    return node_by_node(problem);
  }
  return Choice::parse(text_of(problem, pick_for(problem, problem.job.collective)));
}

Choice choose_with_counts(const Problem& problem, const Settings& parameters) {
  if (problem.job.collective != Collective::reduce_scatter) return choose(problem, parameters);
  if (problem.machine->host.mpi == MpiRules::tuned_4_0) {
    return choice_of_open_mpi_4_0_with_counts(problem);
  }
  return Choice::parse(text_of(problem, pick_for_reduce_scatter_with_counts(problem)));
}

const Registered<Algorithm> mpi{
    {.name = "mpi",
     .help = "In a simulation, Open MPI's built-in choice. Natively, the MPI library's own.",
     .source = "Open MPI 5.0.8",
     .choose = choose,
     .blind_pick = false}};

const Registered<Algorithm> mpi_counts{
    {.name = "mpi-counts",
     .help =
         "Open MPI's built-in choice where a reduce-scatter is MPI_Reduce_scatter, with a count "
         "for each rank. That of `mpi` is MPI_Reduce_scatter_block.",
     .source = "Open MPI 5.0.8",
     .choose = choose_with_counts,
     .blind_pick = false}};

}  // namespace
}  // namespace collsim::mpi_algorithm
