// collsim tune, and the rules for our own library.

#include <gmock/gmock.h>

#include "algorithms/choosers/rules.hpp"
#include "tests/common/refusal.hpp"
#include "tests/study/tune_fixture.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Tune, FindsTheTextbookCrossover) {
  // With a = 2 us and b = 12.5 GB/s, 4 (a + n/b) = 30 (a + n/16b) at n = 306 kB. For 4 ranks,
  // 2 (a + n/b) = 6 (a + n/4b) at n = 200 kB.
  EXPECT_THAT(
      winners({"job.algorithm=ring,recursive-doubling", "job.size=1kB,190kB,290kB,320kB",
               "job.ranks=4,16"}),
      ElementsAre("recursive-doubling", "recursive-doubling", "ring", "ring", "recursive-doubling",
                  "recursive-doubling", "recursive-doubling", "ring"));
  const Rules rules = Rules::read(file_);
  const auto rule = [&rules](int ranks, std::int64_t bytes) {
    const Choice* choice = rules.find(Collective::allreduce, ranks, ranks, {bytes});
    return choice == nullptr ? "none" : choice->text();
  };
  EXPECT_EQ(rule(16, 304'000), "recursive-doubling");
  EXPECT_EQ(rule(16, 305'000), "ring");
  EXPECT_EQ(rule(15, 290'000), "ring");
  EXPECT_EQ(rule(64, 290'000), "recursive-doubling");
  EXPECT_EQ(rule(3, 320'000), "none");
  EXPECT_EQ(rule(16, 8), "none");
}

TEST_F(Tune, TriesParameters) {
  // One step to all peers and one back is the least latency.
  EXPECT_THAT(winners({"job.algorithm=direct", "job.size=64"}),
              ElementsAre(HasSubstr("direct:throttle=0")));
  for (auto& line : tune({"job.size=64,1MiB"})) EXPECT_GE(std::stod(line["speedup"]), 1);
}

TEST_F(Tune, RobustMeansTheSmallestWorstLoss) {
  // At 500 kB, doubling takes 160 us + 8 l, and ring 75 us + 60 l. Ring is twice as fast on the
  // four short fabrics, and six times as slow on the long one.
  const Overrides sweep{"job.algorithm=ring,recursive-doubling", "job.size=500kB",
                        "fabric.latency=1ns,2ns,3ns,4ns,100us"};
  EXPECT_THAT(winners(sweep), ElementsAre("ring"));
  Records robust = tune(sweep + Overrides{"--robust"});
  EXPECT_EQ(robust.at(0)["algorithm"], "recursive-doubling");
  EXPECT_NEAR(std::stod(robust[0]["worst_slowdown"]), 160.008 / 75.06, 1e-3);
}

TEST_F(Tune, TakesRowsThatShardsHaveStored) {
  const Overrides job{"job.algorithm=ring,recursive-doubling", "job.size=1kB,450kB", "--output",
                      folder_.path("rows")};
  const Finished prepared = run_collsim(Overrides{"tune", "--dry-run"} + star + job);
  for (const char* shard : {"0/2", "1/2"}) {
    run_collsim(
        {"run", lines_of(prepared.out).at(0), "--output", folder_.path("rows"), "--shard", shard});
  }
  // Two sizes for each of the two, and for the untuned library.
  EXPECT_THAT(run_collsim(Overrides{"tune"} + star + job).err, HasSubstr("6 of 6 rows are stored"));
  EXPECT_THAT(winners(job), ElementsAre("recursive-doubling", "ring"));
}

TEST_F(Tune, OffersOnlyWhatTheTargetHas) {
  const auto run = [](const Overrides& more) {
    return run_collsim(Overrides{"tune"} + star + Overrides{"job.size=1MiB"} + more);
  };
  EXPECT_THAT(run({"--target=openmpi", "job.algorithm=ring,direct"}).err,
              HasSubstr("openmpi has no direct"));
  EXPECT_EQ(run({"--target=openmpi", "job.algorithm=direct"}).status, 2);
  EXPECT_EQ(run({"--target=nccl", "job.algorithm=ring"}).status, 2);
  EXPECT_EQ(run({"--target=nccl", "job.collective=alltoall"}).status, 2);
  // Open MPI would replace both where there are fewer elements than ranks.
  EXPECT_THAT(winners({"--target=openmpi", "job.algorithm=ring,rabenseifner,tree", "job.size=32"}),
              ElementsAre(HasSubstr("tree")));
}

TEST_F(Tune, RulesAreReadAsSavedOrRefusedWithTheLine) {
  const auto read = [this](const std::string& text) {
    return Rules::read(folder_.write("rules", text)).text();
  };
  EXPECT_EQ(read("\xef\xbb\xbf# mine\r\n\r\ncollsim-rules 1\r\nAllreduce\t4 1 1KiB ring # why"),
            read("collsim-rules 1\nallreduce 4 1 1024 ring\n"));
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"", "rules:1: rules start with"},
           {"collsim-rules 2", "rules:1: rules start with"},
           {"collsim-rules 1\nallreduce 4 1 0", "rules:2: a rule is five words"},
           {"collsim-rules 1\nallreduce 0 1 0 ring", "rules:2: '0' is out of range"},
           {"collsim-rules 1\nallreduce 4 1 0 rong", "rules:2: unknown algorithm"},
           {"collsim-rules 1\nreduce 4 1 0 ring\nreduce 4 1 0 tree", "rules:3: an earlier rule"}}) {
    EXPECT_THAT(refusal_of([&read, &text = text] { read(text); }), HasSubstr(message));
  }
}

TEST_F(Tune, RulesOfTheFirstReleaseOpenWhole) {
  const std::string file = COLLSIM_SOURCE_DIR "/tests/data/0.1.0/collsim.rules";
  const Rules rules = Rules::read(file);
  // Each line but the first two is a rule, and comes back with all its parameters.
  EXPECT_EQ(rules.all().size(), lines_of(read_file(file)).size() - 2);
  EXPECT_EQ(rules.text(), read_file(file));
  for (const Rules::Rule& rule : rules.all())
    EXPECT_EQ(rules.find(rule.collective, rule.ranks, rule.nodes, rule.from), &rule.choice);
}

}  // namespace
}  // namespace collsim
