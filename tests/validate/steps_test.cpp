#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/scenario.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim::steps_test {
namespace {

using testing::HasSubstr;

class StepTables : public testing::Test {
 protected:
  Finished validate(const std::string& table, const Overrides& more = {}) const {
    return run_collsim(Overrides{"validate", cluster, folder.write("steps.csv", table), "-j1"} +
                       more);
  }

  TemporaryFolder folder;
  std::string cluster = folder.write("cluster.yaml", "host.preset: dgx-a100\n");
};

/// On one GPU at 1 TFLOP/s, a sequence takes 96 ms, and 128 with full recomputation.
const std::string header = "gpus,layers,hidden,sequence,global_batch,recompute,step_ms\n";

TEST_F(StepTables, ColumnsThatAreNotReadAreNamed) {
  const std::string row = "1,4,500,1000,2,none,200\n";
  EXPECT_THAT(validate("tp,seq_len," + header + "1,9," + row, {}).err,
              HasSubstr("not read: tp, seq_len."));
  EXPECT_THAT(validate(header + row, {}).err, testing::Not(HasSubstr("not read")));
}

TEST_F(StepTables, EachPointHasItsSourceAndBothTimes) {
  const std::string table =
      header +
      "1,4,500,1000,2,none,200\n1,4,500,1000,2,full,160\n1,4,500,1000,1,,96\n1,4,500,1000,1,,\n";
  const Finished run =
      validate(table, {"workload.tflops=1", "--format=json", "--output", folder.path("out")});
  EXPECT_THAT(run.err, HasSubstr("1 row without step_ms"));
  const auto result = nlohmann::json::parse(run.out);
  const auto& second = result.at("points").at(1);
  EXPECT_EQ(second.at("source"), folder.path("steps.csv") + ":3");
  EXPECT_EQ(second.at("measured_us"), 160'000);
  EXPECT_NEAR(second.at("predicted_us"), 256'000, 0.01);
  EXPECT_NEAR(result.at("median_error"), 0.04, 1e-6);
  EXPECT_EQ(result.at("layout_groups"), 1);
  EXPECT_EQ(result.at("layout_groups_right"), 0);
  EXPECT_EQ(validate(table, {"workload.tflops=1", "--tolerance=5%"}).status, 0);
  EXPECT_EQ(validate(table, {"workload.tflops=1", "--tolerance=3%"}).status, 1);
}

TEST_F(StepTables, AStepThatHasRunIsPredictedEvenIfItDoesNotFit) {
  const auto result =
      nlohmann::json::parse(validate(header + "1,4,500,1000,1,none,96\n",
                                     {"workload.tflops=1", "host.gpu_memory=1GiB", "--format=json"})
                                .out);
  EXPECT_EQ(result.at("not_fitting"), 1);
  EXPECT_NEAR(result.at("median_error"), 0, 1e-6);
}

TEST_F(StepTables, ASpreadsheetsMarksAreRead) {
  EXPECT_THAT(validate("\xEF\xBB\xBFGPUs;Layers;Hidden;Sequence;Global batch;Precision;Gated;Step "
                       "(ms)\r\n1;4;500;1000;1;amp_bf16;0;96,0\r\n",
                       {"workload.tflops=1"})
                  .out,
              HasSubstr("Median error 0.0%"));
}

TEST_F(StepTables, MistakesAreNamedWithTheirLine) {
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {",4,500,1000,1,none,96", "gpus: missing"},
           {"1,4,500,1000,,none,96", "global_batch: missing"},
           {"1,4,,1000,1,none,96", "or layers and hidden"},
           {"1,4,500,1000,1,some,96", "recompute: "},
           {"1,4,500,1000,1,none,-5", "step_ms: "},
           {"3,4,500,1000,4,none,96", "use a multiple"}}) {
    const Finished run = validate(header + row + "\n");
    EXPECT_EQ(run.status, 2) << row;
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr("steps.csv:2"), HasSubstr(cause)));
  }
}

TEST_F(StepTables, CalibrationFindsTheSoftwareThatMadeThem) {
  std::string table = "gpus,layers,hidden,sequence,global_batch,micro_batch,tensor,step_ms\n";
  for (const int hidden : {512, 2048, 6144}) {
    for (const int sequence : {512, 2048, 16384}) {
      for (const int tensor : {1, 2}) {
        const double us = time_us(
            {"fabric.hosts=1", "host.preset=dgx-a100", "job.ranks=2",
             "host.training={matmul_efficiency: 0.6, attention_efficiency: 0.3, dispatch: 90us}",
             fmt::format("workload={{model: {{layers: 4, hidden: {}, sequence: {}}}, batch: 8, "
                         "parallelism.tensor: {}}}",
                         hidden, sequence, tensor)});
        table += fmt::format("2,4,{},{},8,1,{},{}\n", hidden, sequence, tensor, us / 1e3);
      }
    }
  }
  const std::string profile = folder.path("profile.yaml");
  const Finished run = run_collsim(
      {"calibrate", cluster, folder.write("made.csv", table), "--output", profile, "-j1"});
  ASSERT_EQ(run.status, 0);
  // No row has ZeRO 1.
  EXPECT_THAT(run.err, testing::Not(HasSubstr("late_allreduce")));
  const Settings fitted = load_scenario(profile).point(0);
  EXPECT_THAT(fitted.get<double>("host.training.matmul_efficiency"), within(0.06, 0.6));
  EXPECT_THAT(fitted.get<double>("host.training.attention_efficiency"), within(0.1, 0.3));
  EXPECT_THAT(fitted.get<Time>("host.training.dispatch").us(), within(0.05, 90));
  EXPECT_FALSE(fitted.find<bool>("host.training.fused_attention"));
  EXPECT_EQ(
      run_collsim({"validate", profile, folder.path("made.csv"), "--tolerance=2%", "-j1"}).status,
      0);
}

TEST_F(StepTables, CalibrationNamesWhatSmallRunsCannotDecide) {
  // The gradients are summed once in 128 micro-batches, so it hardly matters how.
  const std::string table = folder.write(
      "long.csv",
      "gpus,layers,hidden,sequence,global_batch,zero,step_ms\n2,4,1024,2048,256,1,800\n");
  EXPECT_THAT(
      run_collsim({"calibrate", cluster, table, "--output", folder.path("profile.yaml"), "-j1"})
          .err,
      testing::ContainsRegex("about as well with [^;]*late_allreduce=true"));
}

TEST_F(StepTables, TwoGpusPredictEightInMeasuredRuns) {
  const char* measurements = std::getenv("COLLSIM_MEASUREMENTS");
  if (measurements == nullptr) GTEST_SKIP() << "COLLSIM_MEASUREMENTS is not set";
  std::istringstream lines(
      read_file(std::string(measurements) + "/training-steps/vtrain/steps.csv"));
  std::string few;
  std::getline(lines, few);
  std::string many = few += "\n";
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (++number % 5 != 0) continue;
    if (line.find(",A100,2,") != std::string::npos) few += line + "\n";
    if (line.find(",A100,8,") != std::string::npos) many += line + "\n";
  }
  const std::string profile = folder.path("profile.yaml");
  ASSERT_EQ(
      run_collsim({"calibrate", cluster, folder.write("few.csv", few), "--output", profile, "-j1"})
          .status,
      0);
  EXPECT_EQ(
      run_collsim({"validate", profile, folder.write("many.csv", many), "--tolerance=12%", "-j1"})
          .status,
      0);
}

}  // namespace
}  // namespace collsim::steps_test
