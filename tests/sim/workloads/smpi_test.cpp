#include "common/base/text.hpp"
#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric {
namespace {

class Smpi : public testing::Test {
 protected:
  /// Each rank's actions, parted by semicolons.
  Overrides replay(const std::vector<std::string>& ranks) const {
    std::string index;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      std::string text;
      for (const std::string& action : split("init;" + ranks[rank] + ";finalize", ';')) {
        text += fmt::format("{} {}\n", rank, action);
      }
      const std::string name = fmt::format("1.5_rank-{}.txt", rank + 1);
      folder.write(name, text);
      index += "elsewhere/ti.txt_files/" + name + "\n";
    }
    return star(4) + Overrides{"job.algorithm=ring", "job.trace=" + folder.write("ti.txt", index)};
  }
  Overrides on_all(const std::string& actions) const {
    return replay({actions, actions, actions, actions});
  }

  /// Runs a C program under smpirun, on a platform that the overrides describe.
  Finished smpirun(const std::string& body, const Overrides& fabric, int ranks,
                   const Overrides& flags = {}, const Overrides& more_sources = {}) const {
    const std::string source = folder.write("program.c", R"(#include <mpi.h>
#include <stdio.h>
int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &size);
  void *in = SMPI_SHARED_MALLOC(1 << 23), *out = SMPI_SHARED_MALLOC(1 << 23);
  int next = (rank + 1) % size, before = (rank + size - 1) % size;
)" + body + R"(
  printf("%f\n", MPI_Wtime() * 1e6);
  return MPI_Finalize();
})");
    EXPECT_EQ(
        run_process(Overrides{"smpicc", source, "-o", folder.path("program")} + more_sources).err,
        "");
    const std::string platform = folder.path("platform.xml");
    EXPECT_EQ(run_collsim(Overrides{"fabric", "/dev/null", "--export", platform} + fabric).status,
              0);
    return run_process(Overrides{"env", "-C", folder.path(), "smpirun", "-np",
                                 std::to_string(ranks), "-platform", platform,
                                 "--cfg=smpi/simulate-computation:no"} +
                       flags + Overrides{"./program"});
  }
  /// The replay of a program on 8 ranks, whose odd and even halves count from their last ranks.
  Overrides traced_with_halves(const std::string& body, bool with_notes = true) const {
    const Finished traced = smpirun(
        R"(
  MPI_Comm half;
  int own;
  MPI_Comm_split(all, rank % 2, -rank, &half);
  MPI_Comm_rank(half, &own);
)" + body,
        star(8), 8, {"-trace-ti", "--cfg=tracing/filename:ti.txt"},
        with_notes ? Overrides{COLLSIM_SOURCE_DIR "/scenarios/traces/smpi_notes.c"} : Overrides{});
    EXPECT_EQ(traced.status, 0) << traced.err;
    return star(8) + Overrides{"job.trace=" + folder.path("ti.txt"), "job.trace_flops=1e15"};
  }
  static bool has_smpi() { return run_process({"sh", "-c", "command -v smpicc"}).status == 0; }

  TemporaryFolder folder;
};

TEST_F(Smpi, ATracedProgramsAllreduceFollowsTheAlgorithmUnderEveryModel) {
  if (!has_smpi()) GTEST_SKIP() << "there is no smpicc";
  const Finished traced = smpirun(R"(
  MPI_Request requests[2];
  MPI_Irecv(out, 125000, MPI_DOUBLE, MPI_ANY_SOURCE, 3, all, requests);
  MPI_Isend(in, 125000, MPI_DOUBLE, next, 3, all, requests + 1);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(in, out, 1000000, MPI_FLOAT, MPI_SUM, all);
  MPI_Reduce_scatter_block(in, out, 250000, MPI_INT, MPI_SUM, all);)",
                                  star(4), 4, {"-trace-ti", "--cfg=tracing/filename:ti.txt"});
  ASSERT_EQ(traced.status, 0) << traced.err;
  const Overrides job =
      star(4) + Overrides{"job.trace=" + folder.path("ti.txt"), "job.trace_flops=1e15"};
  for (const Row& row :
       simulate_all(job + Overrides{"job.algorithm=ring", "network.model=flow,simgrid,packet"})) {
    EXPECT_THAT(row.time_us,
                testing::Optional(within(row.packets ? 0.02 : 1e-5, 82 + (1.5 * ring_us))));
  }
  // Halving and doubling move the same bytes in 2 steps each, not 3.
  EXPECT_THAT(simulate(job + Overrides{"job.algorithm=rabenseifner"}).time_us,
              near_us(82 + (3 * (162 + 82))));
}

TEST_F(Smpi, ACollectiveSpansOnlyItsCommunicator) {
  if (!has_smpi()) GTEST_SKIP() << "there is no smpicc";
  const std::string body = "MPI_Allreduce(in, out, 1000000, MPI_FLOAT, MPI_SUM, half);";
  const Overrides ring{"job.algorithm=ring"};
  EXPECT_THAT(simulate(traced_with_halves(body) + ring).time_us, near_us(ring_us));
  // SMPI alone writes the same lines as for a call on all ranks.
  EXPECT_THAT(run_collsim(Overrides{"run", "/dev/null"} + traced_with_halves(body, false)).err,
              HasSubstr("wrong if the program splits them"));
}

TEST_F(Smpi, NotesGiveTheBytesOfSplitRanksDerivedTypesAndOpenEdges) {
  if (!has_smpi()) GTEST_SKIP() << "there is no smpicc";
  const Overrides job = traced_with_halves(R"(
  MPI_Datatype column;
  MPI_Type_vector(100, 2, 4, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  int counts[] = {1, 2, 3, 4}, starts[] = {0, 10, 20, 30};
  MPI_Barrier(MPI_COMM_SELF);
  MPI_Bcast(in, 2, column, 1, half);
  MPI_Scatterv(in, counts, starts, MPI_INT, out, counts[own], MPI_INT, 0, half);
  MPI_Gatherv(in, counts[own], MPI_INT, out, counts, starts, MPI_INT, 3, half);
  MPI_Scan(in, out, 3, MPI_INT, MPI_SUM, half);
  MPI_Sendrecv(in, 1, column, own < 3 ? own + 1 : MPI_PROC_NULL, 5, out, 1, column,
               own > 0 ? own - 1 : MPI_PROC_NULL, 5, half, MPI_STATUS_IGNORE);)");
  constexpr int column = 1600;
  EXPECT_EQ(simulate(job).bytes_sent, 2 * ((3 * 2 * column) + ((2 + 3 + 4) * 4) +
                                           ((1 + 2 + 3) * 4) + ((3 + 2) * 12) + (3 * column)));
}

TEST_F(Smpi, ARootAndCountsGoByTheCommunicatorsOrder) {
  // The communicator is ranks 2 and 0. Its first is late, and sends the most.
  const std::string notes = "send -333 1 0 57;send -333 2 1 57;send -333 0 1 57;";
  const auto time_of = [&](const std::string& first, const std::string& second) {
    return simulate(replay({notes + second + ";compute 2", "send -333 1 0 57", notes + first}) +
                    Overrides{"job.algorithm=auto"})
        .time_us;
  };
  EXPECT_THAT(
      time_of("alltoallv 1000000 0 1000000 0 0 0 6 6", "alltoallv 0 0 0 1000000 1000000 0 6 6"),
      testing::Optional(testing::Gt(80 + 100)));
  EXPECT_THAT(refusal_with(replay({notes + "bcast 4 0 1", "barrier", notes + "bcast 4 1 1"})),
              HasSubstr("16 bytes with root 1 on rank 0"));
}

TEST_F(Smpi, WhatOnlyNotesWouldTellIsRefused) {
  for (const char* on_three :
       {"allgatherv 5 5 5 5 1 1", "alltoallv 3 1 1 1 3 1 1 1 1 1", "reducescatter 5 5 5 0 1",
        "gatherv 5 5 5 5 0 1 1", "bcast 2 0 -1"}) {
    EXPECT_THAT(refusal_with(on_all(on_three)), HasSubstr("smpi_notes.c")) << on_three;
  }
  EXPECT_THAT(refusal_with(replay({"barrier", "barrier", "compute 1"})), HasSubstr("smpi_notes.c"));
  EXPECT_THAT(refusal_with(on_all("send -333 1 0 57;send -333 7 1 57;barrier")),
              HasSubstr("not among the trace's 4 ranks"));
}

TEST_F(Smpi, ALargeRingUnderSmpirunTakesOurTimeOnAnExportedPlatform) {
  if (!has_smpi()) GTEST_SKIP() << "there is no smpicc";
  const Overrides cluster{"fabric={hosts: 32, hosts_per_leaf: 4, oversubscription: 2}",
                          "host={post: 1us, nic_latency: 2us, rendezvous: 8KiB}"};
  const Finished theirs = smpirun(R"(
  for (int step = 0; step < 2 * (size - 1); ++step)
    MPI_Sendrecv(in, 1 << 20, MPI_BYTE, next, 0, out, 1 << 20, MPI_BYTE, before, 0, all,
                 MPI_STATUS_IGNORE);)",
                                  cluster, 32);
  ASSERT_EQ(theirs.status, 0) << theirs.err;
  const std::vector<std::string> ends = split(trim(theirs.out), '\n');
  ASSERT_EQ(ends.size(), 32);
  EXPECT_THAT(std::stod(ends.back()),
              within(0.05, time_us(cluster + Overrides{"job={algorithm: ring, size: 32MiB}"})));
}

TEST_F(Smpi, OperationsBecomeTimeAtTheSpeedThatWasTraced) {
  const Overrides job = on_all("compute 20;allreduce 500000 0 0");
  EXPECT_THAT(simulate(job).time_us, near_us(1000 + ring_us));
  EXPECT_THAT(simulate(job + Overrides{"job.trace_flops=2e5"}).time_us, near_us(100 + ring_us));
}

TEST_F(Smpi, CollectivesThatTheAlgorithmLacksAreLeftToAuto) {
  const auto selected = [&](const Overrides& more) {
    std::vector<std::string> all;
    const Row row = simulate(on_all("barrier;allreduce 500000 0 0") + more);
    EXPECT_EQ(row.status, "ok") << row.reason;
    all.reserve(row.operations.size());
    for (const OperationShare& each : row.operations)
      all.push_back(each.collective + " " + each.selected);
    return all;
  };
  EXPECT_THAT(selected({"job.algorithm=rabenseifner"}),
              testing::Contains("allreduce rabenseifner"));
  EXPECT_THAT(
      selected({"host.preset=dgx-a100", "host.ranks=1", "host.nics=1", "job.algorithm=nccl"}),
      testing::Contains(testing::StartsWith("allreduce nccl-")));
  EXPECT_EQ(simulate(on_all("alltoall 100 100 3 3")).status, "inapplicable");
}

TEST_F(Smpi, RequestsOverlapComputeUntilTheyAreWaitedFor) {
  EXPECT_THAT(simulate(on_all("iallreduce 1000000 0 5;compute 2;wait 0 0 -4446;compute 2")).time_us,
              near_us(ring_us + 100));
  for (const std::string ending :
       {"wait 0 1 5", "waitall 1", "waitAny 1", "test 0 1 5", "testall"}) {
    EXPECT_THAT(simulate(replay({"send 1 5 1000000 6",
                                 "irecv 0 5 1000000 6;compute 1;" + ending + ";compute 2"}))
                    .time_us,
                near_us(82 + 100))
        << ending;
  }
}

TEST_F(Smpi, EachCollectiveMovesItsBytes) {
  const auto bytes_of = [&](const std::vector<std::string>& ranks) {
    return simulate(replay(ranks) + Overrides{"job.algorithm=auto"}).bytes_sent;
  };
  for (const auto& [action, bytes] :
       std::initializer_list<std::pair<std::string, int>>{{"bcast 100 1 0", 800},
                                                          {"reduce 100 0 1 1", 400},
                                                          {"allgather 100 100 1 1", 800},
                                                          {"alltoall 100 100 3 3", 400},
                                                          {"alltoall 0 1 1", 0},
                                                          {"scan 100 0 1", 400},
                                                          {"reducescatter 100 100 0 1", 800},
                                                          {"sendRecv 100 -333 100 -333 1 1", 0}}) {
    EXPECT_EQ(bytes_of({action, action}), bytes) << action;
  }
  EXPECT_EQ(bytes_of({"gather 17 1 1 1", "gather 17 17 1 1 1"}), 68);
  EXPECT_EQ(bytes_of({"gather 17 1 1 1", "gather 0 17 1 1 1"}), 68) << "in place";
  EXPECT_EQ(bytes_of({"scatter 0 18 1 1 1", "scatter 18 18 1 1 1"}), 72);
  EXPECT_EQ(bytes_of({"gatherv 5 0 0 1 1 1", "gatherv 6 5 6 1 1 1"}), 20);
  EXPECT_EQ(bytes_of({"scatterv 5 6 5 0 1 1", "scatterv 0 0 6 0 1 1"}), 24);
  EXPECT_EQ(bytes_of({"alltoallv 11 5 6 12 5 7 1 1", "alltoallv 7 7 0 6 6 0 1 1"}), 52);
}

TEST_F(Smpi, WhatCannotBeReplayedIsNamedWithItsLine) {
  EXPECT_THAT(refusal_with(on_all("Win_fence")), HasSubstr("rank-1.txt:2: 'Win_fence' cannot"));
  EXPECT_THAT(refusal_with(replay({"recv 1 0 4 1;send 1 0 4 1", "recv 0 0 4 1;send 0 0 4 1"})),
              AllOf(HasSubstr("in a cycle"), HasSubstr("rank-2.txt:2")));
  EXPECT_THAT(refusal_with(replay({"send 2 0 4 1", "barrier"})), HasSubstr("rank's file missing"));
  const Overrides job = on_all("barrier");
  folder.write("1.5_rank-3.txt", "2 init\n2 barrier\n");
  EXPECT_THAT(refusal_with(job), HasSubstr("rank 2 ends without finalize"));
  std::filesystem::remove(folder.path("1.5_rank-3.txt"));
  EXPECT_THAT(refusal_with(job), HasSubstr("ti.txt:3: a rank's file is missing"));
  EXPECT_THAT(refusal_with(star(4) + Overrides{"job.trace=" + folder.path()}),
              HasSubstr("rank 2 is missing"));
}

}  // namespace
}  // namespace collsim::small_fabric
