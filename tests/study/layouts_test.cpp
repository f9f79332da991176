#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"

namespace collsim::layouts_test {
namespace {

using testing::HasSubstr;

const Overrides job{"fabric.hosts=2", "host={preset: dgx-h100, gpu_memory: 12GiB}",
                    "workload.batch=32",
                    "workload.model={layers: 8, hidden: 4096, heads: 32, sequence: 1024}"};

Finished layouts(const Overrides& more) {
  return run_collsim(Overrides{"layouts", "/dev/null", "-j1"} + job + more);
}

TEST(Layouts, TheFirstIsAsFastAsTheBestOfASweep) {
  const auto ranked = nlohmann::json::parse(layouts({"--format=json", "--top=4"}).out);
  ASSERT_EQ(ranked.at("results").size(), 4);
  std::vector<double> times;
  for (const auto& row : ranked.at("results")) {
    times.push_back(row.at("time_us"));
    EXPECT_LE(row.at("peak_memory_bytes"), 12LL << 30);
  }
  EXPECT_TRUE(std::ranges::is_sorted(times));

  Overrides first = job + Overrides{"workload.most_doubt=1"};
  for (const auto& [key, value] : ranked.at("results").at(0).at("point").items())
    first.push_back(key + "=" + (value.is_string() ? value.get<std::string>() : value.dump()));
  EXPECT_EQ(time_us(first), times[0]);

  int fitting = 0;
  for (const Row& row :
       simulate_all(job + Overrides{"workload.most_doubt=1", "workload.parallelism.tensor=1,2,8",
                                    "workload.parallelism.pipeline=1,2",
                                    "workload.micro_batch=1,2,4", "workload.zero=1,3"})) {
    if (row.status != status::ok) continue;
    ++fitting;
    EXPECT_LE(times[0], 1.02 * row.time_us.value_or(0));
  }
  EXPECT_GT(fitting, 10);
}

TEST(Layouts, SaysWhyTheOthersAreOut) {
  const Overrides held{"workload.zero=0", "workload.parallelism.pipeline=1",
                       "workload.parallelism.tensor=1,8"};
  const auto ranked = nlohmann::json::parse(layouts(held + Overrides{"--format=json"}).out);
  ASSERT_EQ(ranked.at("results").size(), 1);
  EXPECT_EQ(ranked.at("results").at(0).at("point").at("workload.parallelism.tensor"), 8);
  ASSERT_EQ(ranked.at("excluded").size(), 1);
  // 1.61B parameters of 12 bytes.
  EXPECT_THAT(ranked.at("excluded").at(0).at("reason").get<std::string>(),
              HasSubstr("optimizer 18.0"));
  EXPECT_THAT(layouts(held).out,
              HasSubstr("Too large for a GPU's memory: 1 split\n#   data=16: it needs"));
  EXPECT_THAT(layouts(held + Overrides{"--format=csv"}).out,
              testing::StartsWith("workload.parallelism.tensor,"));

  const Finished none = layouts({"host.gpu_memory=2GiB"});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.out, HasSubstr("on a GPU of 2.0 GiB"));
}

TEST(Layouts, TakesOneModelOnOneCluster) {
  EXPECT_THAT(run_collsim({"layouts", "/dev/null", "fabric.hosts=2"}).err,
              HasSubstr("with a workload.model"));
  EXPECT_THAT(layouts({"fabric.hosts=1,2"}).err, HasSubstr("fabric.hosts is swept"));
  EXPECT_THAT(layouts({"workload.parallelism.tensor=3"}).err,
              HasSubstr("does not divide the 16 ranks"));
}

}  // namespace
}  // namespace collsim::layouts_test
