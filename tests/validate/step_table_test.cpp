// Tables of training steps, as spreadsheets save them.

#include "validate/steps/step_table.hpp"

#include <gmock/gmock.h>

#include "tests/common/refusal.hpp"
#include "tests/support/process.hpp"

namespace collsim::steps {
namespace {

std::vector<MeasuredStep> steps_in_rows(const std::string& rows) {
  const TemporaryFolder folder;
  std::vector<std::string> warnings;
  return read_step_table(
      folder.write("steps.csv", "model;gpus;layers;hidden;global_batch;step_ms\n" + rows),
      warnings);
}

TEST(SpreadsheetOfSteps, HasNoStepInItsTotal) {
  EXPECT_EQ(steps_in_rows("a;8;4;256;16;12,5\nb;8;4;256;16;12,5\nTotal;16;8;512;32;25\n").size(),
            2);
}

TEST(SpreadsheetOfSteps, IsRefusedWhereAPointMayPartThousands) {
  EXPECT_THAT(refusal_of([] { steps_in_rows("a;8;4;256;2.000;12,5\n"); }),
              testing::HasSubstr("steps.csv:2: global_batch: '2.000' may have a point"));
}

}  // namespace
}  // namespace collsim::steps
