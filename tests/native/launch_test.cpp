// Starts jobs with mpirun: the library's tests, the preloaded library's, and collsim-native.

#include "tests/native/launch.hpp"

#include <gmock/gmock.h>

#include "tests/native/expectations.hpp"
#include "tests/support/msccl_ring.hpp"

namespace collsim {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Finished run_library_tests(int ranks, const std::string& filter, const Words& wrapper = {}) {
  return launch(ranks, wrapper + Words{program("native-ranks"), "--gtest_filter=" + filter});
}

Finished run_preloaded(int ranks, const Words& variables, const std::string& filter = "*") {
  return launch(ranks, Words{"env", "LD_PRELOAD=" COLLSIM_PRELOAD, "COLLSIM_REPORT=1"} + variables +
                           Words{program("preloaded-ranks"), "--gtest_filter=" + filter});
}

void expect_success(const Finished& run) {
  EXPECT_EQ(run.status, 0) << run.out << run.err;
}

class Ranks : public testing::TestWithParam<int> {};

TEST_P(Ranks, EveryAlgorithmIsRight) {
  expect_success(run_library_tests(GetParam(), "EveryAlgorithm.*"));
}

INSTANTIATE_TEST_SUITE_P(Library, Ranks, testing::Range(1, 9), testing::PrintToStringParamName());

TEST(Library, WorksOnSplitCommunicators) {
  expect_success(run_library_tests(7, "Split.*:Layout.*"));
}

TEST(Library, TakesThousandsOfCallsBackToBack) {
  for (const int ranks : {2, 5}) expect_success(run_library_tests(ranks, "BackToBack.*"));
}

TEST(Library, KeepsItsPromises) {
  for (const int ranks : {2, 4}) {
    expect_success(run_library_tests(
        ranks, "Persistent.*:Replay.*:Traffic.*:Rules.*:Arguments.*:SharedMemory.*"));
  }
}

TEST(Library, DrivesAnEmulatedDevice) {
  expect_success(run_library_tests(3, "EmulatedDevice.*"));
}

TEST(SharedMemory, IsCleanUnderThreadSanitizer) {
  const std::string threads = program("protocol-threads");
  if (!std::filesystem::exists(threads)) GTEST_SKIP() << "this build has no ThreadSanitizer";
  // Before g++ 14, it cannot cope with the address randomisation of recent kernels.
  const bool can_fix = run_process({"setarch", "-R", "true"}).status == 0;
  const Words command = (can_fix ? Words{"setarch", "-R"} : Words{}) + Words{threads};
  const Finished clean = run_process(command);
  if (clean.err.find("unexpected memory mapping") != std::string::npos) GTEST_SKIP() << clean.err;
  EXPECT_EQ(clean.status, 0);
  EXPECT_EQ(clean.err, "");
  EXPECT_THAT(
      run_process(Words{"env", "TSAN_OPTIONS=halt_on_error=1"} + command + Words{"racy"}).err,
      HasSubstr("data race"));
}

TEST(Preload, TakesEveryCollectiveThatItCovers) {
  const Finished run = run_preloaded(3, {"COLLSIM_TAKE=always"}, "Mpi.*:Persistent.*");
  expect_success(run);
  for (const char* name : {"allreduce", "reduce", "broadcast", "allgather", "reduce-scatter"}) {
    EXPECT_THAT(run.err, ContainsRegex(std::string(" ") + name + ": [1-9][0-9]* calls taken"));
  }
  // Only the communicators of one rank are left.
  EXPECT_THAT(run.err, ContainsRegex("allreduce: [0-9]+ calls taken, 20 left"));
  EXPECT_THAT(run.err, ContainsRegex("broadcast: [0-9]+ calls taken, 0 left"));
}

TEST(Preload, IsRightWhereverACallGoes) {
  expect_success(run_preloaded(2, {}));
  expect_success(run_preloaded(4, {"COLLSIM_RANKS_PER_NODE=2", "COLLSIM_TAKE=always"}));
  const Finished named = run_preloaded(3, {"COLLSIM_ALGORITHM=arrival-aware"}, "Mpi.*");
  expect_success(named);
  EXPECT_THAT(named.err, HasSubstr("arrival-aware has no reduce"));
}

TEST(Preload, LeavesWhatItDoesNotSupport) {
  const Finished run = run_preloaded(2, {"COLLSIM_TAKE=always"}, "Unsupported.*");
  expect_success(run);
  EXPECT_THAT(run.err, HasSubstr("allreduce: 0 calls taken, 3 left"));
  EXPECT_THAT(run.err, HasSubstr("reduce-scatter: 0 calls taken, 1 left"));
}

TEST(Preload, SaysWhatIsWrongWithItsSurroundings) {
  const Finished no_memory = run_preloaded(2, {"COLLSIM_SHM_DIR=/no/such/folder"}, "Mpi.Types");
  expect_success(no_memory);
  EXPECT_THAT(no_memory.err, HasSubstr("cannot create shared memory in /no/such/folder"));
  // Only the reductions of floats, which must keep their bits.
  EXPECT_THAT(no_memory.err, HasSubstr("allreduce: 8 calls taken, 28 left"));
  const Finished misspelt = run_preloaded(2, {"COLLSIM_TAKE=allways"}, "Mpi.Types");
  EXPECT_NE(misspelt.status, 0);
  EXPECT_THAT(misspelt.err, ContainsRegex("COLLSIM_TAKE.*always"));
  EXPECT_THAT(run_preloaded(2, {"COLLSIM_ALGORITHM=nccl:protocol=ll"}, "Mpi.Types").err,
              HasSubstr("error: COLLSIM_ALGORITHM"));
}

TEST(Preload, FollowsTunedRules) {
  if (!std::filesystem::exists(program("collsim"))) GTEST_SKIP() << "this build has no simulator";
  const TemporaryFolder folder;
  // Doubling has fewer steps, and the ring fewer bytes.
  expect_success(run_collsim({"tune", "/dev/null", "fabric.hosts=4", "job.size=1KiB,1MB",
                              "job.algorithm=ring,recursive-doubling", "--output", folder.path()}));
  const std::string rules = folder.write(
      "edited.rules", read_file(folder.path("collsim.rules")) +
                          "allreduce 4 4 0 mpi\nalltoall 4 4 0 direct\nallreduce 4 1 0 tree\n");
  const Finished run =
      run_preloaded(4, {"COLLSIM_RANKS_PER_NODE=1", "COLLSIM_RULES=" + rules}, "Watched.*");
  expect_success(run);
  // Each of four ranks sends log2(4) messages when doubling, and 2(4 - 1) in a ring.
  EXPECT_THAT(run.out, HasSubstr("messages: 0 2 6 2\n"));
  for (const char* line : {"3 calls taken, 1 left", "2 calls by the rule for recursive-doubling",
                           "1 calls by the rule for ring", "the MPI library runs every alltoall"}) {
    EXPECT_THAT(run.err, HasSubstr(line));
  }
  const Finished bad = run_preloaded(
      1, {"COLLSIM_RULES=" + folder.write("bad", "collsim-rules 1\nallreduce 4 1 0 rong")},
      "Watched.*");
  EXPECT_EQ(bad.status, 2);
  EXPECT_THAT(bad.err, HasSubstr("bad:2: unknown algorithm"));
}

TEST(NativeRun, SendsTheMessagesThatASimulationDoes) {
  if (!std::filesystem::exists(program("collsim"))) GTEST_SKIP() << "this build has no simulator";
  // No algorithm that takes tickets: its messages depend on who really arrives first.
  const Words job{
      "fabric.hosts=3", "host.ranks=2", "job.size=20B,300KB",
      "job.collective=allreduce,reduce-scatter,alltoall",
      std::string("job.algorithm=ring,rabenseifner,recursive-doubling,direct:throttle=2,") +
          "hierarchical:scheme=leader:inside=direct:between=ring:back=direct"};
  const auto simulated =
      csv_records(run_collsim(Words{"run", "/dev/null", "--format=csv"} + job).out);
  const Finished run = run_native(6, job + brief + Words{"--ranks-per-node=2"});
  expect_success(run);
  const auto real = csv_records(run.out);
  ASSERT_EQ(real.size(), 30);
  ASSERT_EQ(simulated.size(), 30);
  for (std::size_t row = 0; row < real.size(); ++row) {
    for (const char* field : {"collective", "algorithm", "selected", "nodes", "ranks", "size_bytes",
                              "status", "messages", "bytes_sent"}) {
      EXPECT_EQ(real[row].at(field), simulated[row].at(field)) << field << " of row " << row;
    }
  }
  EXPECT_EQ(real[1].at("messages"), "60") << "each of a ring's six ranks sends 2(6 - 1)";
}

TEST(NativeRun, ChecksEveryTypeOperatorAndCollective) {
  expect_all_right(run_native(3, every_type + brief + Words{"--in-place"}), 48);
  const Words every_collective{
      "job.collective=allreduce,reduce-scatter,allgather,alltoall,broadcast,reduce,gather,barrier,"
      "permutation,sendrecv,pingpong,bandwidth",
      "job.size=0,4000B,4004B", "job.algorithm=auto,mpi", "--tuned"};
  expect_all_right(run_native(2, every_collective + brief), 72);
}

TEST(NativeRun, LeavesHostMemoryToAutoUnderAGpuPreset) {
  const Finished run = run_native(2, brief + Words{"host.preset=dgx-h100", "job.size=4000B"});
  expect_all_right(run, 1);
  EXPECT_EQ(csv_records(run.out).at(0).at("algorithm"), "auto");
}

TEST(NativeRun, TakesAPlugin) {
  const Finished run = run_native(3, {"--plugin=" COLLSIM_BIN_DIR "/../lib/libone_shot.so",
                                      "job.algorithm=one-shot", "job.size=4000B"});
  ASSERT_EQ(run.status, 0) << run.err;
  const Record row = csv_records(run.out).at(0);
  EXPECT_EQ(row.at("wrong"), "0");
  EXPECT_EQ(row.at("messages"), "6");
}

TEST(NativeRun, TakesAnMscclFile) {
  const TemporaryFolder folder;
  const Words job{"job.algorithm=msccl:file=" + folder.write("ring.xml", msccl_ring(3)),
                  "job.size=12B,3MB"};
  expect_all_right(run_native(3, job + brief), 2);
  expect_all_right(run_native(3, job + brief + Words{"--in-place"}), 2);
}

TEST(NativeRun, InjectsSkew) {
  const Finished run = run_native(2, {"job.size=64B", "job.algorithm=arrival-leader",
                                      "job.arrival.skew=20ms", "job.warmup=0", "job.iterations=5"});
  const Record row = csv_records(run.out).at(0);
  // Noise can only make the first arrival later, and would have to do so in most calls.
  EXPECT_GT(std::stod(row.at("time_us")) - std::stod(row.at("after_last_arrival_us")), 10'000);
  expect_all_right(run_native(2, brief + Words{"job.size=64KiB", "job.arrival.imbalance=6"}), 1);
}

TEST(NativeRun, ReportsBadInputOnceAndChecksKeysThatItDoesNotUse) {
  for (const auto& [argument, message] : std::map<std::string, std::string>{
           {"fabric.latency=3", "fabric.latency"}, {"--memory=tape", "--memory"}}) {
    const Finished run = run_native(2, {"job.size=8B", argument});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, ContainsRegex("error: .*" + message));
    EXPECT_EQ(run.err.find("error: "), run.err.rfind("error: ")) << run.err;
  }
  const Finished run = run_native(2, brief + Words{"job.size=8B,4TiB", "network.model=simgrid",
                                                   "job.algorithm=ring,nccl,nccl:protocol=ll"});
  const auto rows = csv_records(run.out);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("does not use them: network"));
  EXPECT_EQ(rows.at(0).at("status"), "ok");
  EXPECT_THAT(rows.at(1).at("reason"), HasSubstr("GB of memory"));
  EXPECT_EQ(rows.at(2).at("status"), "inapplicable");
  EXPECT_THAT(rows.at(4).at("reason"), HasSubstr("NCCL_PROTO"));
}

TEST(NativeProbe, PrintsAProfileThatAScenarioCanExtend) {
  const Finished probe = launch(2, {program("collsim-native"), "probe", "--size=64KiB"});
  expect_success(probe);
  for (const char* key : {"post", "link_latency", "link_bandwidth", "core_bandwidth"}) {
    EXPECT_THAT(probe.out, HasSubstr(std::string("\n  ") + key + ": "));
  }
  const TemporaryFolder folder;
  expect_success(
      launch(1, {program("collsim-native"), "run", folder.write("profile.yaml", probe.out),
                 "job.size=8B", "--output", folder.path("out")}));
  EXPECT_EQ(csv_records(read_file(folder.path("out/measurements.csv"))).at(0).at("wrong"), "0");
}

TEST(Ending, AKilledRankEndsTheJobAndLeavesNothing) {
  const TemporaryFolder folder;
  const Words here{"env", "COLLSIM_SHM_DIR=" + folder.path()};
  const Finished killed = run_library_tests(3, "Ending.ByAKilledRank", here);
  EXPECT_NE(killed.status, 0);
  EXPECT_THAT(killed.out + killed.err, ContainsRegex("signal 9|rank 1 has died"));
  const Finished missed = run_library_tests(3, "Ending.ByARankThatOnlyItsNeighboursMiss", here);
  EXPECT_EQ(missed.status, 1);
  EXPECT_THAT(missed.err, HasSubstr("rank 1 has died"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Ending, TooLittleSharedMemoryIsAClearError) {
  const TemporaryFolder folder;
  const Words small{
      "unshare",    "--map-root-user",
      "--mount",    "sh",
      "-c",         R"(mount -t tmpfs -o size=700k none "$0" && COLLSIM_SHM_DIR=$0 exec "$@")",
      folder.path()};
  if (run_process(small + Words{"true"}).status != 0) GTEST_SKIP() << "cannot mount a small tmpfs";
  const Finished run = run_process(
      small + launch_words(2, {program("collsim-native"), "run", "/dev/null", "job.size=8B"}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, ContainsRegex("too little shared memory.*No space left.*COLLSIM_SHM_DIR"));
}

TEST(Ending, CudaWithoutADeviceIsAClearError) {
  const Finished run = launch(2, {"env", "CUDA_VISIBLE_DEVICES=", program("collsim-native"), "run",
                                  "/dev/null", "job.size=8B", "--memory=cuda"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("error: there is no usable CUDA device"));
  EXPECT_EQ(run.out, "");
}

}  // namespace
}  // namespace collsim
