#include <gmock/gmock.h>

#include "algorithms/algorithm.hpp"
#include "tests/support/process.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* busy = R"(fabric: {topology: fat-tree, hosts: 16, oversubscription: 2}
background: {load: 0.2}
repeats: 2
job:
  algorithm: [ring, rabenseifner]
  size: [1KiB, 1MiB]
  placement: random
  arrival: {pattern: random, skew: 10us}
sweep:
  fabric.routing: [ecmp, spray]
)";

TEST(Run, GivesTheSameBytesForAnyWorkersAndOthersForAnotherSeed) {
  const TemporaryFolder folder;
  const std::string file = folder.write("busy.yaml", busy);
  const Finished one = run_collsim({"run", file, "--format=csv", "-j1"});
  EXPECT_EQ(one.status, 0);
  EXPECT_EQ(std::ranges::count(one.out, '\n'), 1 + 16);
  EXPECT_THAT(one.out, testing::StartsWith("fabric.routing,collective,algorithm,"));
  EXPECT_EQ(run_collsim({"run", file, "--format=csv", "-j5"}).out, one.out);
  EXPECT_NE(run_collsim({"run", file, "--format=csv", "seed=2"}).out, one.out);
}

TEST(Run, PrintsItsHeadingOnce) {
  const Finished run = run_collsim({"run", "/dev/null", "fabric.hosts=2", "job.size=1,2,3"});
  EXPECT_EQ(run.out.find("busbw"), run.out.rfind("busbw"));
  EXPECT_THAT(run.out, HasSubstr("busbw"));
}

TEST(Run, ItsResolvedScenarioGivesTheSameResults) {
  const TemporaryFolder folder;
  const std::string json =
      run_collsim({"run", folder.write("busy.yaml", busy), "--format=json"}).out;
  const std::size_t start = json.find('{', json.find("\"scenario\""));
  const std::size_t end = json.rfind('}', json.find("\"results\""));
  ASSERT_LT(start, end);
  const Finished again = run_collsim(
      {"run", folder.write("again.json", json.substr(start, end + 1 - start)), "--format=json"});
  EXPECT_EQ(again.err, "");
  EXPECT_EQ(again.out, json);
}

TEST(Run, RefusesBadInputBeforeAnythingRuns) {
  const TemporaryFolder folder;
  for (const auto& [text, line, words] : {
           std::tuple{"fabric:\n  hosts: 8\n  bandwith: 100G\n", 3, "bandwidth"},
           {"fabric:\n  hosts: 8\n  latency: 5\n", 3, "5us"},
           {"fabric: {hosts: 8}\nnetwork:\n  loss: 1e-4\n  model: flow\n", 3,
            "network.model=packet"},
           {"fabric: {hosts: 8}\nsweep:\n  job.ranks: [9, 10]\n", 3, "8"},
           {"fabric: {hosts: 8}\njob: {algorithm: rnig}\n", 2, "'ring'"},
       }) {
    const Finished run = run_collsim({"run", folder.write("bad.yaml", text), "job.size=1M"});
    EXPECT_EQ(run.status, 2) << text;
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, AllOf(HasSubstr(fmt::format("bad.yaml:{}", line)), HasSubstr(words)));
  }
  EXPECT_EQ(run_collsim({"run", folder.path("absent.yaml")}).status, 2);
  EXPECT_EQ(run_collsim({"run", "/dev/null", "--format=xml"}).status, 2);
  EXPECT_EQ(run_collsim({"walk"}).status, 2);
}

TEST(Run, NamesTheRanksOfADeadlock) {
  const std::string program = COLLSIM_BIN_DIR "/collsim-stuck";
  const Finished run = run_process(
      {program, "run", "/dev/null", "fabric.hosts=3", "job.size=1M", "job.algorithm=stuck,ring"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err,
              AllOf(HasSubstr("deadlock"), HasSubstr("rank 0 waits for a message from rank 2"),
                    HasSubstr("rank 2 waits for a message from rank 1")));
  EXPECT_THAT(run.out, HasSubstr("host link bandwidth")) << "the other row should still run";

  const Finished check = run_process({program, "check", "stuck", "--ranks=3"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out + check.err, HasSubstr("deadlock"));
}

TEST(Run, SaysAtTheStartThatItWouldTakeHours) {
  // 2 x 10^11 packets.
  const Finished run = run_collsim({"run", "/dev/null", "fabric.hosts=128", "job.size=3TB",
                                    "network.model=packet", "--time-limit=50ms"});
  EXPECT_THAT(run.err,
              AllOf(testing::StartsWith("warning: this may take"), HasSubstr("model=flow")));
  // A slow machine may show its progress.
  EXPECT_THAT(run_collsim({"run", "/dev/null", "fabric.hosts=128", "job.size=3TB"}).err,
              testing::MatchesRegex("(progress: [^\n]*\n)*"));
}

TEST(Run, CountsTheHoursOfWorkloadsTracesAndLateRanksToo) {
  const TemporaryFolder folder;
  const std::string trace = folder.write(
      "big.goal",
      "num_ranks 2\nrank 0 { send 4000000000000b to 1 }\nrank 1 { recv 4000000000000b from 0 }");
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
           {"job.algorithm=ring",
            "workload.operations=[{collective: allreduce, size: 1G, times: 50000}]"},
           {"job.trace=" + trace, "network.model=packet", "job.iterations=100"},
           {"job.size=1K", "background.load=0.5", "job.arrival.skew=3600s"}}) {
    words.insert(words.begin(), {"run", "/dev/null", "fabric.hosts=1024", "--time-limit=50ms"});
    EXPECT_THAT(run_collsim(words).err, HasSubstr("this may take")) << words[4];
  }
}

TEST(Run, WarnsOfSweepsThatCompareSomethingElse) {
  const auto warnings = [](std::vector<std::string> words) {
    words.insert(words.begin(),
                 {"run", "/dev/null", "fabric.hosts=2", "workload.model.parameters=1M"});
    return run_collsim(words).err;
  };
  EXPECT_THAT(warnings({"workload.parallelism.pipeline=1,2"}), HasSubstr("set workload.batch"));
  EXPECT_EQ(warnings({"workload.parallelism.pipeline=1,2", "workload.batch=8"}), "");
  EXPECT_THAT(warnings({"workload.parallelism.expert=1,2"}), HasSubstr("different models"));
  EXPECT_THAT(warnings({"fabric.topology=rail", "host.nics=2", "fabric.oversubscription=1,2"}),
              HasSubstr("only traffic between rails"));
}

TEST(Formats, ListAndCheckPrintCsvToo) {
  EXPECT_THAT(run_collsim({"list", "topologies", "--format=csv"}).out,
              AllOf(testing::StartsWith("topic,name,help\n"), HasSubstr("\ntopologies,star,")));
  EXPECT_THAT(run_collsim({"check", "ring", "--ranks=3", "--format=csv"}).out,
              HasSubstr("\nring,allreduce,3,"));
}

TEST(Check, ProvesAnAlgorithm) {
  EXPECT_EQ(run_collsim({"check", "rabenseifner", "--ranks=6"}).status, 0);
  EXPECT_EQ(run_collsim({"check", "rabenseifner", "--ranks=0"}).status, 2);
}

TEST(Declarations, AppearInTheListTheSchemaAndTheReference) {
  const std::string list = run_collsim({"list"}).out;
  const std::string schema = run_collsim({"schema"}).out;
  const std::string reference = run_collsim({"reference"}).out;
  for (const Algorithm* algorithm : Registry<Algorithm>::all()) {
    EXPECT_THAT(list, HasSubstr(algorithm->name));
    EXPECT_THAT(schema, HasSubstr('"' + algorithm->name + '"'));
  }
  for (const Declaration* key : scenario_keys()) {
    EXPECT_THAT(schema, HasSubstr('"' + key->key.substr(key->key.rfind('.') + 1) + '"'));
    EXPECT_THAT(reference, HasSubstr('`' + key->key + '`'));
  }
  EXPECT_TRUE(reference == read_file(COLLSIM_SOURCE_DIR "/docs/reference.md"))
      << "run: build/bin/collsim reference > docs/reference.md";
}

}  // namespace
}  // namespace collsim
