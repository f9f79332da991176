#include "common/input/text_file.hpp"
#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric {
namespace {

class Replay : public testing::Test {
 protected:
  Overrides trace(const std::string& text, int hosts = 4) const {
    return star(hosts) + Overrides{"job.trace=" + folder.write("my trace", text)};
  }
  Overrides arrivals(const std::string& text) const {
    return star(4) + Overrides{"job={algorithm: ring, size: 4MB, average: mean}",
                               "job.arrival.file=" + folder.write("arrivals.csv", text)};
  }

  TemporaryFolder folder;
};

/// Each step's send and receive follow both of the step before.
std::string ring_as_goal(int ranks, int steps, int bytes) {
  std::string text = fmt::format("num_ranks {}\n", ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    text += fmt::format("rank {} {{\n", rank);
    for (int step = 0; step < steps; ++step) {
      text += fmt::format("r{0}: recv {1}b from {2} tag 0\ns{0}: send {1}b to {3} tag 0\n", step,
                          bytes, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
      if (step == 0) continue;
      text += fmt::format(
          "s{0} requires s{1}\ns{0} requires r{1}\nr{0} requires s{1}\nr{0} requires r{1}\n", step,
          step - 1);
    }
    text += "}\n";
  }
  return text;
}

TEST_F(Replay, ARingAsGoalTakesTheBuiltInRingsTime) {
  EXPECT_THAT(simulate(trace(ring_as_goal(4, 6, 1'000'000))).time_us, near_us(ring_us));
  const Overrides cases{"fabric={topology: leaf-spine, hosts_per_leaf: 2, oversubscription: 2}",
                        "host={post: 1us, nic_latency: 2us}",
                        "job.placement=scattered",
                        "job.arrival.skew=50us",
                        "job.warmup=1",
                        "host.rendezvous=8KiB,1GiB",
                        "network.model=flow,packet,simgrid"};
  const std::vector<Row> replayed = simulate_all(trace(ring_as_goal(8, 14, 65536), 8) + cases);
  const std::vector<Row> built_in =
      simulate_all(star(8) + cases + Overrides{"job={algorithm: ring, size: 512KiB}"});
  ASSERT_EQ(replayed.size(), 6);
  for (std::size_t row = 0; row < replayed.size(); ++row) {
    EXPECT_THAT(replayed[row].time_us, near_us(built_in[row].time_us.value_or(-1))) << row;
    EXPECT_EQ(replayed[row].bytes_sent, built_in[row].bytes_sent);
  }
}

TEST_F(Replay, GoalOrdersByEndsStartsAndCpus) {
  const auto time_of = [this](const std::string& first_rank) {
    return simulate(
               trace("num_ranks 2\nrank 1 { recv 1000000b from 0 }\nrank 0 {\n" + first_rank + "}"))
        .time_us;
  };
  const std::string send = "s: send 1000000b to 1 cpu 1\n";
  EXPECT_THAT(time_of(send + "c: calc 50000\nc requires s\n"), near_us(82 + 50));
  EXPECT_THAT(time_of(send + "c: calc 90000\nc irequires s\n"), near_us(90));
  EXPECT_THAT(time_of("s irequires d\nd requires c\nc: calc 10000\nd: calc 50000\n" + send),
              near_us(10 + 82));
  EXPECT_THAT(time_of("calc 60000\ncalc 60000\n" + send), near_us(120));
  EXPECT_THAT(time_of("calc 60000\ncalc 60000 cpu 1\n" + send), near_us(60 + 82));
}

TEST_F(Replay, ACalcThatWaitsForItsCpuTakesOverThatCpusPath) {
  // The message is there after 82 us, and is on no critical path: the CPU computes throughout.
  const Row row = simulate(
      trace("num_ranks 2\nrank 0 { send 1000000b to 1 }\n"
            "rank 1 {\ncalc 100000\nr: recv 1000000b from 0\nc: calc 1000\nc requires r\n}"));
  EXPECT_THAT(row.time_us, near_us(101));
  EXPECT_EQ(row.bottleneck, "compute (100%)");
}

TEST_F(Replay, GoalMatchesByTagAndWildcard) {
  // Rank 1 sends tag 7 at once, and rank 2 sends tag 5 after 100 us. The first receive frees a
  // calc.
  const auto time_with = [this](const std::string& first) {
    return simulate(trace("num_ranks 4\nrank 0 {\na: recv 0b " + first +
                          "\nrecv 0b from -1 tag -1\nc: calc 1000000\nc requires a\n}\n"
                          "rank 1 { send 0b to 0 tag 7 }\n"
                          "rank 2 { calc 100000\nsend 0b to 0 tag 5000000000 }\n"))
        .time_us;
  };
  EXPECT_THAT(time_with("from -1 tag -1"), near_us(1002));
  EXPECT_THAT(time_with("from -1 tag 5000000000"), near_us(1102));
  EXPECT_THAT(time_with("from 2 tag -1"), near_us(1102));
}

TEST_F(Replay, GoalReadsAsPeopleSaveIt) {
  EXPECT_THAT(
      simulate(trace("\xef\xbb\xbf/* two\r\nranks */ NUM_RANKS 2 // here\r\n\r\nRank 0\r\n{\r\n"
                     "\tsend : SEND 1000000 B /* x */ to 1 nic 0\r}\rrank 1{recv 1000000b from 0}"))
          .time_us,
      near_us(82));
}

TEST_F(Replay, FaultsAreNamedWithTheirLine) {
  const std::string two = "num_ranks 2\nrank 0 {\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {two + "a: calc 1\nb: calc 1\nc: calc 1\na requires b\nb irequires a\nc requires a\n}",
            ":7: this closes a cycle in rank 0: b requires a requires b"},
           {two + "recv 8b from 1 tag 1\n}\nrank 1 {\nsend 8b to 0 tag 2\n}",
            ":3: unmatched receive"},
           {two + "calc 1\nrecv 8b from -1\n}", ":4: unmatched receive"},
           {two + "send 8b to 1\n}", ":3: unmatched send"},
           {two + "r: recv 8b from 1\ns: send 8b to 1\ns requires r\n}\nrank 1 {\n"
                  "r: recv 8b from 0\ns: send 8b to 0\ns requires r\n}",
            ":3: the ranks wait for each other in a cycle: rank 0 waits on line 3 for the send on "
            "line 9"},
           {two + "send 8b to 2\n}", ":3: the peer is '2'; use a whole number from 0 to 1"},
           {two + "a: calc 1\na requires b\n}", ":4: rank 0 has no operation 'b'"},
           {two + "a: calc 1\na: calc 2\n}", ":4: the label 'a' is taken"},
           {two + "calc 1\n", ":2: the block of rank 0 never ends"},
           {two + "send 8kb to 1\n}", ":3: the size in bytes is '8k'"},
           {two + "calc 1\x1b\n}", R"(:3: the time in nanoseconds is '1\x1b')"},
           {"num_ranks 5\n", "it needs 5 ranks"},
           {"fabric: {}\n", ":1: it starts with 'fabric'"},
           {"Nodes 4\n0->4 start 0 size 1\n", ":2: the destination is '4'"},
           {"Nodes 4\nConnections 2\n0->1 start 0 size 1\n", ":2: it announces 2 connections"},
           {"Nodes 4\n0->1 start 5 size 1\n", ":2: start 5 has no unit"},
           {"Nodes 4\n0->1 trigger 1 size 1\n", ":2: trigger 1 is never defined"},
           {"Nodes 4\n0->1 trigger 1 size 1 send_done_trigger 1\ntrigger id 1 oneshot\n",
            ":2: this flow never starts"},
           {"Nodes 4\nfailure switch_type AGG switch_id 0 link_id 0\n",
            ":2: the fabric has no link 0"}}) {
    EXPECT_THAT(refusal_with(trace(text)), HasSubstr(message));
  }
}

TEST_F(Replay, ARendezvousThatCannotHappenFailsTheRow) {
  const Overrides swap = trace(
      "num_ranks 2\nrank 0 {\ns: send 9000b to 1\nr: recv 9000b from 1\nr requires s\n}\n"
      "rank 1 {\ns: send 9000b to 0\nr: recv 9000b from 0\nr requires s\n}");
  EXPECT_EQ(simulate(swap).status, status::ok);
  EXPECT_THAT(simulate(swap + Overrides{"host.rendezvous=8KiB"}).reason,
              HasSubstr("my trace:3: deadlock"));
}

TEST_F(Replay, AMatrixRunsUnderEveryModel) {
  const Overrides incast = trace(
      "# three to one\nNodes 4\nConnections 3\n1->0 id 1 start 0 size 1000000\n"
      "2->0 size 1000000 start 0\n3 -> 0 start 0 size 1000000 prio 2\n");
  for (const Row& row : simulate_all(incast + Overrides{"network.model=flow,packet,simgrid",
                                                        "network.congestion_control=none"})) {
    EXPECT_THAT(row.time_us, testing::Optional(within(0.01, 242)));
  }
}

TEST_F(Replay, AMatrixStartsFlowsByTimeAndTrigger) {
  const Overrides late = trace("Nodes 2\n0->1 start 2e3 size 1000000\n");
  EXPECT_THAT(simulate(late + Overrides{"job.trace_start_unit=us"}).time_us, near_us(2082));
  EXPECT_THAT(simulate(late + Overrides{"job.trace_start_unit=ps"}).time_us, near_us(82.002));

  // The trigger fires after 82 and 162 us. Its two flows have links of their own.
  const auto time_with = [this](const std::string& type) {
    return simulate(
               trace("Nodes 8\n0->1 start 0 size 1000000 send_done_trigger 9\n"
                     "2->3 start 0 size 2000000 recv_done_trigger 9\n"
                     "4->5 trigger 9 size 3000000\n6->7 trigger 9 size 2500000\ntrigger id 9 " +
                         type,
                     8))
        .time_us;
  };
  EXPECT_THAT(time_with("oneshot"), near_us(82 + 242));
  EXPECT_THAT(time_with("multishot"), near_us(162 + 202));
  EXPECT_THAT(time_with("barrier count 2"), near_us(162 + 242));
}

TEST_F(Replay, AMatrixTakesCablesDown) {
  // A pod of the k=4 fat tree has four uplinks for its four hosts, until two fail.
  std::string text = "Nodes 16\n";
  for (int host = 0; host < 4; ++host)
    text += fmt::format("{}->{} start 0 size 10000000\n", host, host + 4);
  const Overrides tree{"fabric={topology: fat-tree, routing: spray}"};
  EXPECT_THAT(simulate(trace(text, 16) + tree).time_us, near_us(806));
  text +=
      "failure switch_type AGG switch_id 0 link_id 1\nfailure switch_type AGG switch_id 1 link_id "
      "0\n";
  EXPECT_THAT(simulate(trace(text, 16) + tree).time_us, near_us(1606));
}

TEST_F(Replay, MeasuredArrivalsGiveOneCallAStep) {
  const std::string clean =
      "step,rank,arrival_us\n3,0,5\n3,1,5\n3,2,1005.5\n3,3,5\n4,0,3000\n4,1,0\n4,2,0\n4,3,0\n";
  const Row row = simulate(arrivals(clean));
  EXPECT_THAT(row.time_us, near_us(2000.25 + ring_us));
  EXPECT_THAT(row.after_last_arrival_us, near_us(ring_us));
  EXPECT_THAT(simulate(arrivals(clean) + Overrides{"job.arrival.step=4"}).time_us,
              near_us(3000 + ring_us));
  EXPECT_THAT(
      simulate(arrivals("My job\r\nRank;Arrival (s)\r\n24;1700000000,0005\r\n;\r\n0;1700000000\r\n"
                        "8;1700000000\r\n16;1700000000\r\n"))
          .time_us,
      near_us(500 + ring_us));
}

TEST_F(Replay, FaultyArrivalsAreNamedWithTheirLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"rank,arrival\n0,1\n", ":1: no column gives the times with their unit"},
           {"rank,arrival_us\n0,1\n0,2\n", ":3: rank 0 has an arrival in this step already"},
           {"step,rank,arrival_us\n0,0,1\n0,1,1\n1,0,1\n", ":4: step 1 has no arrival of rank 1"},
           {"rank,arrival_us\n0,soon\n", ":2: arrival_us: 'soon' is not a plain number"},
           {"rank;arrival_us\n0;2,764\n", ":2: arrival_us: '2,764' is not a plain number"},
           {"rank;arrival_us\n0;2.764\n1;12,5\n", ":2: arrival_us: '2.764' is not a plain number"},
           {"rank,arrival_us\n0,1,5\n", ":2: the row has more cells"}}) {
    EXPECT_THAT(refusal_with(arrivals(text)), HasSubstr(message));
  }
}

TEST_F(Replay, ByteDancesStragglersSetTheTime) {
  const char* measurements = std::getenv("COLLSIM_MEASUREMENTS");
  if (measurements == nullptr) GTEST_SKIP() << "COLLSIM_MEASUREMENTS is not set";
  const std::string file = std::string(measurements) + "/bytedance-stragglers/arrivals.csv";
  std::map<int, double> latest;
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("step")) continue;
    double& of_step = latest[std::stoi(line)];
    of_step = std::max(of_step, std::stod(line.substr(line.rfind(',') + 1)));
  }
  double mean = 0;
  for (const auto& [step, skew] : latest) mean += skew / static_cast<double>(latest.size());
  for (const Row& row : simulate_all(
           star(32) +
           Overrides{"job={collective: reduce-scatter, algorithm: ring, size: 32KB, average: mean}",
                     "job.arrival.file=" + file, "network.model=flow,packet,simgrid"})) {
    EXPECT_NEAR(row.time_us.value_or(0) - row.after_last_arrival_us.value_or(0), mean, 0.01);
  }
}

TEST_F(Replay, LinesSurviveTheEdgeOfAPiece) {
  for (int shift = 0; shift < 3; ++shift) {
    std::string text(shift, 'x');
    for (int line = 0; line < 400'000; ++line) text += "x\r\n";
    std::uint32_t lines = 0;
    InputFile{folder.write("long", text), 2}.lines(
        [&lines](std::string_view line, std::uint32_t /*number*/) {
          lines += line.ends_with('x') ? 1 : 2;
        });
    EXPECT_EQ(lines, 400'000);
  }
}

}  // namespace
}  // namespace collsim::small_fabric
