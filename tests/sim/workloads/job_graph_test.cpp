// Job graphs that no file format can say yet, through a trace format of the test's own.

#include "sim/graph/graph_builder.hpp"
#include "sim/importers/traces/trace_file.hpp"
#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric::job_graphs {
namespace {

using NodeKind = JobGraph::Kind;
constexpr Count megabyte = 1'000'000;

JobGraph staged;

const Registered<TraceFormat> staged_format{
    {.name = "staged",
     .help = "The graph that a test has built.",
     .files_at =
         [](const std::string& path) {
           return std::vector<std::string>(path.ends_with(".staged") ? 1 : 0, path);
         },
     .read = [](const std::string& /*path*/,
                const Settings& /*settings*/) { return TraceFile{staged, "a test's graph"}; }}};

/// Four ranks. Collectives count in bytes.
class JobGraphs : public testing::Test {
 protected:
  int collective(Collective kind, std::optional<std::uint16_t> stream = {}) {
    return builder.add_operation(
        {.name = std::string(name_of(kind)), .collective = kind, .stream = stream});
  }
  /// Orders the node after the one that was chained before it.
  NodeIndex chain(NodeIndex node) {
    if (tail) builder.order(*tail, node);
    return *(tail = node);
  }
  void role(const std::vector<int>& ranks, const std::function<void()>& add_nodes) {
    tail.reset();
    builder.begin_role(ranks);
    add_nodes();
    builder.end_role();
  }
  NodeIndex compute(int us) {
    return builder.add_compute(work, Time::from_us(us), builder.next_draw());
  }
  NodeIndex message(NodeKind kind, int distance) {
    return builder.add_message(kind, work, distance, {megabyte});
  }
  Overrides scenario(const std::string& algorithm = "direct:throttle=0") {
    staged = GraphBuilder(builder).finish();
    return star(4) +
           Overrides{"job.trace=" + folder.write("graph.staged", ""), "job.algorithm=" + algorithm};
  }

  TemporaryFolder folder;
  GraphBuilder builder{4};
  int work = builder.add_operation({"work"});
  std::optional<NodeIndex> tail;
  std::vector<int> everyone{0, 1, 2, 3};
};

TEST_F(JobGraphs, SendsARootedCollectiveAndUnevenCountsMix) {
  const int broadcast = collective(Collective::broadcast);
  const int alltoall = collective(Collective::alltoall);
  const auto counts = std::make_shared<PeerCounts>(std::vector<std::vector<Count>>{
      {0, 0, 0, megabyte}, {0, 0, 0, 3 * megabyte}, {0, 0, 5, 0}, {2 * megabyte, 0, 0, 0}});
  const auto collectives = [&] {
    chain(builder.add_collective({.operation = broadcast, .count = megabyte, .root = 2}));
    chain(builder.add_collective({.operation = alltoall, .peer_counts = counts}));
  };
  role({0}, [&] {
    chain(compute(100));
    chain(message(NodeKind::send, 2));
    collectives();
  });
  role({2}, [&] {
    chain(message(NodeKind::receive, -2));
    chain(compute(50));
    collectives();
  });
  role({1, 3}, collectives);

  // Rank 2 is ready after 100 + 82 + 50 us, and then sends three copies over its one link. In the
  // alltoall, rank 3's link takes in 4 MB.
  constexpr double broadcast_ends = 232 + (3 * 80) + 2;
  for (const Row& row : simulate_all(scenario() + Overrides{"job.iterations=1,3"})) {
    EXPECT_THAT(row.time_us, near_us(broadcast_ends + (4 * 80) + 2));
    EXPECT_EQ(row.messages, 1 + 3 + 3);
    EXPECT_EQ(row.bytes_sent, (1 + 3 + 6) * megabyte);
  }
  EXPECT_THAT(
      simulate(scenario() + Overrides{"network={model: packet, congestion_control: none}"}).time_us,
      testing::Optional(within(0.01, broadcast_ends + (4 * 80) + 2)));
  for (const char* algorithm : {"auto", "mpi"}) {
    const Row row = simulate(scenario(algorithm));
    EXPECT_EQ(row.status, status::ok) << algorithm << ": " << row.reason;
  }
  // The ring has no alltoall, so that call is left to auto.
  const Row ring = simulate(scenario("ring"));
  EXPECT_EQ(ring.bytes_sent, (1 + 3 + 6) * megabyte);
  EXPECT_GE(ring.time_us, 232 + 80 + (4 * 80));
}

TEST_F(JobGraphs, AChainFromARootLeavesEachHostOnce) {
  // With two ranks a host, the chain from rank 1 is 1, 0, 3, 2. Only one hop crosses the fabric.
  const int broadcast = collective(Collective::broadcast);
  role({0, 2, 3}, [&] { builder.add_collective({broadcast, megabyte, 1}); });
  role({1}, [&] {
    chain(compute(100));
    chain(builder.add_collective({broadcast, megabyte, 1}));
  });
  EXPECT_THAT(simulate(scenario("ring:segments=1") + Overrides{"host.ranks=2"}).time_us,
              near_us(100 + 82));
}

TEST_F(JobGraphs, RanksAlikeRepeatARingsStep) {
  role(everyone, [&] {
    builder.begin_repetition(2);
    builder.begin_repetition(3);
    const NodeIndex start = builder.add_join(work);
    const std::array both{message(NodeKind::receive, -1), message(NodeKind::send, 1)};
    const NodeIndex end = builder.end_repetition();
    for (const NodeIndex node : both) {
      builder.order(start, node);
      builder.order(node, end);
    }
    builder.order(end, builder.end_repetition());
  });
  const Row row = simulate(scenario());
  EXPECT_THAT(row.time_us, near_us(ring_us));
  EXPECT_EQ(row.messages, 4 * 6);
  EXPECT_EQ(staged.nodes.size(), 5);
}

TEST_F(JobGraphs, ACallThatNoPassWaitsForRunsOnBesideTheNext) {
  const int allreduce = collective(Collective::allreduce);
  role(everyone, [&] {
    builder.begin_repetition(5);
    const NodeIndex step = chain(compute(100));
    builder.order(step, builder.add_collective({allreduce, 4 * megabyte}));
    chain(builder.end_repetition());
  });
  EXPECT_THAT(simulate(scenario("ring")).time_us, near_us(100 + (5 * ring_us)));
}

TEST_F(JobGraphs, EachPassDrawsTheJitterThatItWouldIfWrittenOut) {
  builder.graph.jitter = 0.1;
  const GraphBuilder empty = builder;
  role(everyone, [&] {
    for (int piece = 0; piece < 7; ++piece) chain(compute(1000));
  });
  const double written_out = time_us(scenario());
  builder = empty;
  role(everyone, [&] {
    builder.begin_repetition(3);
    chain(compute(1000));
    chain(compute(1000));
    chain(builder.end_repetition());
    chain(compute(1000));
  });
  EXPECT_EQ(time_us(scenario()), written_out);
  EXPECT_NE(written_out, 7000);
}

TEST_F(JobGraphs, AStreamRunsOneThingAtATime) {
  const GraphBuilder empty = builder;
  const auto time_with = [&](std::uint16_t stream) {
    builder = empty;
    const int allreduce = collective(Collective::allreduce, stream);
    role(everyone, [&] {
      compute(100);
      builder.add_collective({allreduce, 4 * megabyte});
      compute(200);
    });
    return simulate(scenario("ring")).time_us;
  };
  EXPECT_THAT(time_with(0), near_us(100 + ring_us + 200));
  EXPECT_THAT(time_with(1), near_us(ring_us));
}

TEST_F(JobGraphs, APresetsAlgorithmLeavesToAutoWhatItCannotDo) {
  const int barrier = collective(Collective::barrier);
  role(everyone, [&] { builder.add_collective({barrier}); });
  Overrides on_gpus = Overrides{"host.preset=dgx-h100"} + scenario("nccl");
  EXPECT_EQ(simulate(on_gpus).status, status::inapplicable);
  on_gpus.pop_back();
  EXPECT_EQ(simulate(on_gpus).status, status::ok);
}

TEST_F(JobGraphs, RanksThatDisagreeFailTheRow) {
  const int reduce = collective(Collective::reduce);
  role({0, 1, 2}, [&] { builder.add_collective({reduce, megabyte, 1}); });
  role({3}, [&] { builder.add_collective({reduce, megabyte, 2}); });
  EXPECT_THAT(simulate(scenario()).reason, HasSubstr("reduce: ranks 0 and 3 differ"));
}

TEST_F(JobGraphs, AReceiveThatRepeatsTooOftenIsRefused) {
  role({0}, [&] { message(NodeKind::send, 1); });
  role({1}, [&] {
    builder.line = 7;
    builder.begin_repetition(2);
    chain(message(NodeKind::receive, -1));
    chain(builder.end_repetition());
  });
  EXPECT_THAT(refusal_with(scenario()), HasSubstr("graph.staged:7: unmatched receive"));
}

TEST_F(JobGraphs, TheBuilderRefusesWhatDoesNotFit) {
  const int gather = collective(Collective::gather);
  const int alltoall = collective(Collective::alltoall);
  const auto pair = std::make_shared<PeerCounts>(std::vector<std::vector<Count>>{{0, 1}, {2, 0}});
  builder.begin_role(everyone);
  for (const auto& [call, cause] : std::vector<std::pair<JobGraph::Call, std::string>>{
           {{gather, 8, 4}, "the root is 4, and the group has 4 ranks"},
           {{alltoall, 8, 1}, "have a root"},
           {{gather, 8, 0, pair}, "only an alltoall"},
           {{alltoall, 8, 0, pair}, "the counts are for 2 ranks"}}) {
    EXPECT_THAT(refusal_of([&, asked = &call] { builder.add_collective(*asked); }),
                HasSubstr(cause));
  }

  builder.begin_repetition(2);
  const NodeIndex inside = chain(compute(1));
  chain(builder.end_repetition());
  builder.order(inside, compute(1));
  EXPECT_THROW(builder.end_role(), std::logic_error);
}

TEST(TraceFormats, AppearInTheList) {
  EXPECT_THAT(run_collsim({"list", "traces", "--format=csv"}).out,
              AllOf(HasSubstr("\ntraces,cm,"), HasSubstr("\ntraces,goal,")));
}

}  // namespace
}  // namespace collsim::small_fabric::job_graphs
