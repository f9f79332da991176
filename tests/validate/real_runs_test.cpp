// The lab and the closed loop. The machine may be busy, so no test here bounds a time from above.

#include <gmock/gmock.h>

#include <filesystem>

#include "common/base/text.hpp"
#include "tests/support/process.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

const std::string lab_scenario = COLLSIM_SOURCE_DIR "/scenarios/lab.yaml";

TEST(Lab, RefusesWhatNamespacesCannotImitate) {
  for (const char* setting : {"network.loss=1e-3", "fabric.bandwidth=100G", "fabric.latency=1ms",
                              "host.ranks=2", "fabric.hosts=64", "background.load=0.1"}) {
    const Finished lab = run_collsim({"lab", lab_scenario, setting});
    EXPECT_EQ(lab.status, 2) << setting;
    EXPECT_THAT(lab.err, HasSubstr("the lab ")) << setting;
  }
}

TEST(Lab, ShapesItsLinksAndLeavesNothingBehind) {
  const auto network = [] { return run_process({"sh", "-c", "ls /sys/class/net /run/netns"}).out; };
  const std::string before = network();
  const Finished lab = run_collsim({"lab", lab_scenario, "fabric.hosts=2", "fabric.topology=star",
                                    "fabric.bandwidth=8Mbps", "job.size=100kB", "job.iterations=1",
                                    "job.algorithm=ring", "job.placement=packed",
                                    "network.buffer=2MiB", "--format", "csv"});
  if (lab.err.find("skipped: ") != std::string::npos) GTEST_SKIP() << lab.err;
  ASSERT_EQ(lab.status, 0) << lab.err;
  const TemporaryFolder folder;
  std::vector<std::string> warnings;
  // Each host sends the vector once, at a byte a microsecond. A busy machine can only add to that.
  EXPECT_GT(read_measurements({folder.write("lab.csv", lab.out)}, {}, warnings).at(0).time_us,
            0.95e5);
  EXPECT_EQ(network(), before);
}

TEST(Lab, OnlyAShallowQueueDropsUnderIncast) {
  const Finished lab = run_collsim(
      {"lab", lab_scenario, "fabric.hosts=3", "fabric.topology=star", "fabric.bandwidth=8Mbps",
       "job.collective=gather", "job.algorithm=direct:throttle=0", "job.size=150kB", "job.warmup=0",
       "job.iterations=1", "job.placement=packed", "network.buffer=2MiB,8KiB", "--format", "csv"});
  if (lab.err.find("skipped: ") != std::string::npos) GTEST_SKIP() << lab.err;
  ASSERT_EQ(lab.status, 0) << lab.err;
  const std::vector<std::string> lines = split(lab.out, '\n');
  ASSERT_THAT(lines.at(0), testing::EndsWith(",drops,predicted_drops"));
  // Two senders open with ten packets each, and the shallow queue holds five.
  EXPECT_THAT(lines.at(1), testing::EndsWith(",0,0"));
  EXPECT_THAT(lines.at(2), testing::ContainsRegex(",[1-9][0-9]*,[1-9][0-9]*$"));
}

TEST(ClosedLoop, ValidatesSizesAndAlgorithmsThatItDidNotFit) {
  if (!std::filesystem::exists(COLLSIM_BIN_DIR "/collsim-native"))
    GTEST_SKIP() << "built without MPI";
  const TemporaryFolder folder;
  const Finished loop =
      run_process({"env", std::string("COLLSIM_BIN=") + COLLSIM_BIN_DIR, "COLLSIM_LOOP_LARGEST=256",
                   "COLLSIM_LOOP_OUTPUT=" + folder.path("a loop"), "OMPI_ALLOW_RUN_AS_ROOT=1",
                   "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
                   "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^openib,ofi,uct,usnic,tcp",
                   std::string(COLLSIM_SOURCE_DIR) + "/scripts/closed-loop", "mpirun", "-n", "2"});
  ASSERT_LE(loop.status, 1) << loop.err;
  // 16, 64 and 256 B are fitted, and 32 and 128 B are not; each three times.
  EXPECT_THAT(read_file(folder.path("a loop/profile.yaml")), HasSubstr("points: 18"));
  EXPECT_THAT(loop.out, testing::AllOf(HasSubstr("over 12 points"), HasSubstr("over 18 points"),
                                       HasSubstr("not fitted to allreduce by direct")));
}

}  // namespace
}  // namespace collsim
