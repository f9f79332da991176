// Walks the registry and proves every algorithm with the checker.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "algorithms/checker/checker.hpp"
#include "tests/algorithms/test_names.hpp"
#include "tests/support/algorithm_names.hpp"

namespace collsim {
namespace {

std::vector<Collective> all_collectives() {
  std::vector<Collective> result;
  for (const std::string& name : keys::collective.option_names()) {
    result.push_back(collective_named(name));
  }
  return result;
}

Machine gpu_machine(int ranks_per_host) {
  const Processor gpu{Time::from_us(4), Time::from_us(3), Rate{2e12}};
  return {.rate = Rate::from_gbps(400),
          .nics = ranks_per_host,
          .ranks_per_host = ranks_per_host,
          .host = {.post = Time::from_ns(300),
                   .node_latency = Time::from_us(1),
                   .node_rate = Rate{400e9},
                   .switch_reduces = true,
                   .network_reduces = true,
                   .pcie_rate = Rate{55e9},
                   .generation = GpuGeneration::hopper,
                   .device = gpu,
                   .cpu = {.rate = Rate{20e9}},
                   .staging = Time::from_us(4)}};
}

/// Ranks on each node: one, all, up to 4, up to 8, or a random mixture.
constexpr int layouts = 5;
Group lay_out(int layout, int ranks, Random& random) {
  const std::array per_node{1, ranks, 4, 8};
  if (layout < std::ssize(per_node)) return Group::world(ranks, per_node.at(layout));
  std::vector<int> counts;
  for (int left = ranks; left > 0; left -= counts.back()) {
    counts.push_back(std::min(left, 1 + random.below(6)));
  }
  return Group::world(counts);
}

/// Uneven blocks, empty blocks, even blocks, and a vector long enough to be cut into segments.
constexpr int lengths = 4;
Count length(int which, int ranks, Random& random) {
  const std::array<Count, lengths> counts{(3 * ranks) + 1 + random.below(ranks),
                                          random.below(ranks + 1), Count{64} * ranks,
                                          300'000 + random.below(1000)};
  return counts.at(which);
}

/// Returns whether the choice applied.
bool prove(const Choice& choice, const CheckCase& check_case) {
  const Problem& problem = check_case.problem;
  if (const auto reason = choice.refusal(problem)) {
    EXPECT_FALSE(reason->empty());
    return false;
  }
  const Choice resolved = choice.resolve(problem);
  const double seconds = resolved.cost(problem);
  EXPECT_TRUE(seconds >= 0 && seconds < 1) << resolved.text() << " costs " << seconds;
  try {
    check(resolved, check_case);
  } catch (const RunError& error) {
    ADD_FAILURE() << fmt::format("{} {} of {} elements on {} ranks in {} nodes{}: {}",
                                 resolved.text(), name_of(problem.job.collective),
                                 problem.job.count, problem.ranks(), problem.group->node_count(),
                                 check_case.in_place ? ", in place" : "", error.what());
  }
  return true;
}

/// Tries `cases` combinations of layout, length, placement and machine, each in a new order of
/// arrival. The combinations run on from one rank count to the next, so all of them occur.
int prove_at(const Choice& choice, Collective collective, int ranks, int cases) {
  int proved = 0;
  for (int index = ranks * cases; index < (ranks + 1) * cases; ++index) {
    const Seed seed = Seed{}.child(index);
    Random random(seed);
    const Group group = lay_out(index % layouts, ranks, random);
    const int per_host = group.most_on_a_node();
    const Machine machine =
        index % 3 == 0 ? Machine{.ranks_per_host = per_host} : gpu_machine(per_host);
    const Count count = has_size(collective) ? length(index / 2 % lengths, ranks, random) : 0;
    const Job job{.collective = collective, .count = count, .seed = seed};
    const bool applied = prove(choice, {{job, &group, &machine}, index % 2 == 1, seed});
    const Algorithm& algorithm = *choice.algorithm;
    const bool as_registered = choice.parameters.assignments().empty();
    if (!applied && as_registered && algorithm.method(collective) != nullptr) {
      EXPECT_NE(algorithm.restriction, "") << "a refusal needs a declared restriction";
    }
    proved += applied ? 1 : 0;
    if (testing::Test::HasFailure()) break;
  }
  return proved;
}

class Proof : public testing::TestWithParam<std::string> {};

TEST_P(Proof, HoldsForEveryCollectiveThatItServes) {
  const Choice choice = Choice::parse(GetParam());
  int proved = 0;
  for (const Collective collective : all_collectives()) {
    int proved_here = 0;
    const int orders = choice.algorithm->takes_tickets ? 5 : 1;
    for (int ranks = 1; ranks <= 33; ++ranks) {
      proved_here += prove_at(choice, collective, ranks, orders * (ranks <= 9 ? 40 : 5));
    }
    for (int ranks = 127; ranks <= 129; ++ranks) {
      proved_here += prove_at(choice, collective, ranks, orders * 2);
    }
    if (choice.algorithm->method(collective) != nullptr) {
      EXPECT_GT(proved_here, 0);
    }
    proved += proved_here;
  }
  EXPECT_GT(proved, 0);
}

/// A third of the counts are 0, and so are all of some ranks.
PeerCounts uneven_counts(int ranks, Random& random) {
  std::vector<std::vector<Count>> rows(ranks, std::vector<Count>(ranks));
  for (std::vector<Count>& row : rows) {
    if (random.below(5) == 0) continue;
    for (Count& count : row) count = random.below(3) == 0 ? 0 : random.below(1000);
  }
  return PeerCounts(rows);
}

TEST_P(Proof, HoldsWithACountForEachPeerOrIsRefused) {
  const Choice choice = Choice::parse(GetParam());
  const bool must_apply = choice.algorithm->takes_peer_counts || GetParam() == "auto" ||
                          GetParam().starts_with("mpi") || GetParam() == "nccl";
  for (int index = 0; index < 60; ++index) {
    const Seed seed = Seed{}.child(index);
    Random random(seed);
    const int ranks = 1 + random.below(12);
    const Group group = lay_out(index % layouts, ranks, random);
    const Machine machine = gpu_machine(group.most_on_a_node());
    const PeerCounts counts = uneven_counts(ranks, random);
    const Job job{.collective = Collective::alltoall,
                  .count = counts.longest_vector(),
                  .peer_counts = &counts};
    EXPECT_EQ(prove(choice, {{job, &group, &machine}, index % 2 == 1, seed}), must_apply);
  }
}

TEST(ProofWithPeerCounts, CatchesAnAlgorithmThatIgnoresThem) {
  // Each rank sends and receives four elements, as it would with equal blocks.
  const PeerCounts counts({{1, 3}, {3, 1}});
  const Group group = Group::world(2, 1);
  const Machine machine;
  const Job job{.collective = Collective::alltoall, .count = 4, .peer_counts = &counts};
  EXPECT_THROW(check(Choice::of("recursive-doubling"), {{job, &group, &machine}}), CheckFailure);
  EXPECT_EQ(check(Choice::parse("direct:staging=true"), {{job, &group, &machine}}), 2);
}

INSTANTIATE_TEST_SUITE_P(Registry, Proof, testing::ValuesIn(self_contained_algorithms()),
                         name_of_text);

/// The paths that no default takes. Parameters may rule out some collectives and rank counts.
class ProofWithParameters : public testing::TestWithParam<std::string> {};

TEST_P(ProofWithParameters, HoldsWhereverItApplies) {
  const Choice choice = Choice::parse(GetParam());
  int proved = 0;
  for (const Collective collective : all_collectives()) {
    for (const int ranks : {2, 3, 4, 5, 7, 8, 11, 12, 13, 16, 23, 24}) {
      proved += prove_at(choice, collective, ranks, ranks <= 8 || ranks == 24 ? 10 : 3);
    }
  }
  EXPECT_GE(proved, 10);
}

INSTANTIATE_TEST_SUITE_P(
    Registry, ProofWithParameters,
    testing::Values(
        "direct:throttle=1:overlap=false", "direct:throttle=0:staging=true",
        "direct:throttle=3:window=sliding:staging=false", "direct:window=sliding:fusion=false",
        "direct:throttle=2:fusion=false:overlap=false", "ring:segments=5", "tree:shape=flat",
        "tree:shape=4-nomial:segments=3", "tree:shape=chain", "tree:shape=binary:down=binomial",
        "multiradix:radices=4x3x2", "multiradix:radices=2x3x4:pattern=shift",
        "multiradix:radices=5x5", "multiradix:radices=2x3x4:gather=6x4",
        "multiradix:radices=4x3x2:omit=2:gather=6x2x2", "multiradix:radices=2x2x6:omit=3",
        "multiradix:radices=3x3x3:granule=20B", "multiradix:radices=6x4:granule=1GiB",
        "multiradix:radices=4x6:omit=1:granule=64B", "multiradix:inside=4x3x2:between=3x8",
        "multiradix:inside=8x3:granule=16B", "multiradix:pattern=exchange",
        "multiradix:radices=3x3x3:omit=1", "multiradix:radices=2x4x3:omit=2:pattern=shift",
        "multiradix:radices=2x2x2x2x2:omit=5", "multiradix:radices=3x3x3:omit=3:gather=5x5",
        "multiradix:radices=5x2x3:omit=2:gather=6x4:granule=24B",
        "multiradix:inside=5x5:between=3x3x3:omit=1", "hierarchical:scheme=rails",
        "hierarchical:scheme=leader",
        "hierarchical:scheme=rails:inside=ring:between=ring:back=ring",
        "hierarchical:scheme=leader:inside=ring:between=direct/throttle=2:back=tree",
        "hierarchical:scheme=rails:between=rabenseifner", "hierarchical:scheme=leader:between=mpi",
        "hierarchical:inside=arrival-chain/segments=3", "hierarchical:inside=stragglar:back=auto",
        "hierarchical:between=stragglar/early=direct//throttle=1", "arrival-leader:scheme=rails",
        "arrival-leader:scheme=leader", "arrival-chain:scheme=rails:segments=7",
        "arrival-chain:scheme=leader:segments=3", "stragglar:straggler=1:early=direct"),
    name_of_text);

}  // namespace
}  // namespace collsim
