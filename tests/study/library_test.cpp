// What study/study.hpp gives a C++ program.

#include <gmock/gmock.h>

#include "study/study.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Overrides two_hosts{"fabric.hosts=2", "network.header=0", "job.size=1MB,2MB",
                          "job.algorithm=ring"};

TEST(Library, StoresRowsResumesAndReadsThemBack) {
  const TemporaryFolder folder;
  std::vector<std::string> warnings;
  std::pair<std::size_t, std::size_t> progress;
  const StudyOptions options{
      .folder = folder.path("results"),
      .warn = [&](const std::string& text) { warnings.push_back(text); },
      .progress = [&](std::size_t done, std::size_t all) { progress = {done, all}; }};
  // Two steps, each with two links of 1 us and half the vector at 12,500 bytes a microsecond.
  const auto right_times =
      ElementsAre(testing::Field(&Row::time_us, testing::Optional(testing::DoubleNear(84, 1e-3))),
                  testing::Field(&Row::time_us, testing::Optional(testing::DoubleNear(164, 1e-3))));
  EXPECT_THAT(run_sweep(make_scenario(two_hosts), options), right_times);
  EXPECT_THAT(progress, testing::Pair(2, 2));
  EXPECT_THAT(read_results(options.folder), right_times);
  EXPECT_THAT(warnings, testing::IsEmpty());

  const auto file = std::filesystem::directory_iterator(options.folder / "rows")->path();
  folder.write("results/rows/" + file.filename().string(), "x" + read_file(file));
  EXPECT_THAT([&] { read_results(options.folder); },
              ThrowsMessage<RunError>(HasSubstr("1 of 2 rows are missing")));
  EXPECT_THAT(run_sweep(make_scenario(two_hosts), options), right_times);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("1 damaged lines")));

  EXPECT_THAT([&] { run_sweep(make_scenario(two_hosts + Overrides{"seed=9"}), options); },
              ThrowsMessage<InputError>(HasSubstr("(seed differs); use another folder")));
}

TEST(Library, TunesAsTheCommandDoes) {
  const TemporaryFolder folder;
  const Overrides scenario{"fabric.hosts=4", "job.size=1KiB,4MiB"};
  const std::string rules = folder.path("rules");
  ASSERT_EQ(run_collsim(Overrides{"tune", "/dev/null", "--target=openmpi", "--assume=commutative",
                                  "--export", rules} +
                        scenario)
                .status,
            0);
  const Tuning tuning =
      tune(make_scenario(scenario), {.target = "openmpi", .assumptions = {"commutative"}});
  EXPECT_EQ(tuning.rules, read_file(rules));
  EXPECT_THAT(tuning.sizes, ElementsAre(testing::Field(&TunedSize::size_bytes, 1 << 10),
                                        testing::Field(&TunedSize::size_bytes, 4 << 20)));
}

TEST(Library, RefusesBadOptions) {
  const Scenario scenario = make_scenario(two_hosts);
  EXPECT_THROW(run_sweep(scenario, {.workers = 0}), InputError);
  EXPECT_THROW(run_sweep(scenario, {.time_limit = Time{}}), InputError);
  EXPECT_THROW(run_sweep(scenario, {.memory_limit = Bytes{-1}}), InputError);
  EXPECT_THROW(tune(scenario, {.target = "mpich"}), InputError);
  EXPECT_THROW(tune(scenario, {.assumptions = {"commutative"}}), InputError);
}

}  // namespace
}  // namespace collsim
