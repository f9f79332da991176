// A folder of results stands alone, holds one scenario's rows, and outlives the collsim that wrote
// it.

#include <gmock/gmock.h>

#include "tests/support/words.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string star_of(const std::string& rate) {
  return "hosts: n[0-3]\nswitches: s\nbandwidth: " + rate + "\nlinks: [{from: 'n[0-3]', to: s}]";
}

/// A project whose scenario names a fabric, and a job's file that extends one file and names
/// another.
class StoredResults : public testing::Test {
 protected:
  StoredResults() {
    fs::create_directory(folder.path("project"));
    folder.write("project/fabric.yaml", star_of("100G"));
    folder.write("project/late.csv", "rank,arrival_us\n0,0\n1,5");
    folder.write("project/base.yaml", "job: {size: 1MiB, algorithm: ring}");
    folder.write("project/job.yaml", "extends: base.yaml\njob: {arrival: {file: late.csv}}");
    folder.write("project/study.yaml", R"(
fabric: {topology: file, file: fabric.yaml}
jobs: {train: {scenario: job.yaml}, eval: {size: 2MiB, ranks: 2}}
sweep: {seed: [1, 2]})");
  }

  Finished in(const std::string& project, const Overrides& arguments) const {
    return run_in_shell("cd '" + folder.path(project) + R"(' && exec "$@")", arguments);
  }

  TemporaryFolder folder;
  const Overrides study{"run", "study.yaml", "--output", "results"};
};

TEST_F(StoredResults, GatherNeedsNoInput) {
  const std::string table = in("project", study).out;
  ASSERT_THAT(table, HasSubstr("100Gbps"));
  folder.write("project/fabric.yaml", star_of("400G"));
  EXPECT_EQ(in("project", {"gather", "results"}).out, table);
  fs::rename(folder.path("project/results"), folder.path("alone"));
  fs::remove_all(folder.path("project"));
  EXPECT_EQ(in("", {"gather", "alone"}).out, table);
}

TEST_F(StoredResults, AMovedProjectResumes) {
  const std::string table = in("project", {"run", "study.yaml"}).out;
  ASSERT_EQ(in("project", study + Overrides{"--shard", "0/2"}).status, 0);
  fs::rename(folder.path("project"), folder.path("moved"));
  const Finished resumed = in("moved", study);
  EXPECT_THAT(resumed.err, HasSubstr("2 of 4 rows are stored already"));
  EXPECT_EQ(resumed.out, table);
}

TEST_F(StoredResults, AFolderAloneResumesFromItsOwnCopies) {
  const std::string table = in("project", {"run", "study.yaml"}).out;
  ASSERT_EQ(in("project", study + Overrides{"--shard", "0/2"}).status, 0);
  fs::rename(folder.path("project/results"), folder.path("alone"));
  fs::remove_all(folder.path("project"));
  EXPECT_THAT(in("", {"gather", "alone"}).err,
              HasSubstr("2 of 4 rows are missing, in shard 1 of 2"));
  const Finished resumed = in("", {"run", "alone/scenario.json", "--output", "alone"});
  EXPECT_THAT(resumed.err, HasSubstr("2 of 4 rows are stored already"));
  EXPECT_EQ(resumed.out, table);
}

TEST_F(StoredResults, AQueuedSlurmTaskRunsTheInputsAsTheyWere) {
  const std::string table = in("project", {"run", "study.yaml"}).out;
  ASSERT_EQ(
      in("project", {"slurm", "study.yaml", "--output=results", "--shards=1", "--dry-run"}).status,
      0);
  folder.write("project/fabric.yaml", star_of("400G"));
  EXPECT_EQ(run_process({"sh", folder.path("project/results/slurm/job.sh")}).status, 0);
  EXPECT_EQ(in("project", {"gather", "results"}).out, table);
}

TEST_F(StoredResults, AValidationKnowsItsFabricByItsContents) {
  folder.write("project/cluster.yaml", "fabric: {topology: file, file: fabric.yaml}");
  folder.write("project/m.csv",
               "collective,algorithm,nodes,ranks,size_bytes,time_us\nallreduce,ring,2,2,1024,9");
  const Overrides validate{"validate", "cluster.yaml", "m.csv", "--output=checked"};
  ASSERT_EQ(in("project", validate).status, 0);
  fs::rename(folder.path("project"), folder.path("moved"));
  EXPECT_EQ(in("moved", validate).status, 0);
  folder.write("moved/fabric.yaml", star_of("400G"));
  EXPECT_EQ(in("moved", validate).status, 2);
}

TEST_F(StoredResults, AChangeInAnyInputMakesAnotherScenario) {
  ASSERT_EQ(in("project", study).status, 0);
  for (const auto& [file, text] :
       std::map<std::string, std::string>{{"fabric.yaml", star_of("400G")},
                                          {"late.csv", "rank,arrival_us\n0,0\n1,6"},
                                          {"base.yaml", "job: {size: 4MiB, algorithm: ring}"}}) {
    const std::string before = read_file(folder.path("project/" + file));
    folder.write("project/" + file, text);
    EXPECT_THAT(in("project", study).err, HasSubstr("has changed")) << file;
    folder.write("project/" + file, before);
  }
}

TEST_F(StoredResults, ASweptFileKeepsOneNameAcrossAMove) {
  folder.write("project/fast.yaml", star_of("400G"));
  const Overrides swept = study + Overrides{"fabric.file=fabric.yaml,fast.yaml"};
  const std::string csv =
      in("project", {"run", "study.yaml", "fabric.file=fabric.yaml,fast.yaml", "--format=csv"}).out;
  ASSERT_EQ(in("project", swept + Overrides{"--shard", "0/2"}).status, 0);
  fs::rename(folder.path("project"), folder.path("moved"));
  ASSERT_EQ(in("moved", swept).status, 0);
  EXPECT_EQ(read_file(folder.path("moved/results/results.csv")), csv);
}

TEST_F(StoredResults, RowsOfShardsMergeOnlyIfTheyAreOfOneScenario) {
  const auto shard = [&](const std::string& rate, const std::string& part, const std::string& to) {
    return in("", {"run", "/dev/null", "fabric.hosts=4", "job.size=1MiB,2MiB",
                   "fabric.bandwidth=" + rate, "--shard", part, "--output", to});
  };
  shard("100G", "0/2", "first");
  shard("100G", "1/2", "same");
  shard("400G", "1/2", "other");
  fs::copy(folder.path("first"), folder.path("mixed"), fs::copy_options::recursive);
  fs::copy(folder.path("same/rows"), folder.path("first/rows"));
  fs::copy(folder.path("other/rows"), folder.path("mixed/rows"));
  EXPECT_EQ(in("", {"gather", "first"}).status, 0);
  for (const Finished& refused :
       {in("", {"gather", "mixed"}), in("", {"report", "mixed"}), shard("100G", "1/2", "mixed")}) {
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, testing::ContainsRegex("shard-1-of-2.*another scenario"));
  }
}

class FirstRelease : public testing::Test {
 protected:
  FirstRelease() {
    fs::copy(COLLSIM_SOURCE_DIR "/tests/data/0.1.0", folder.path(), fs::copy_options::recursive);
  }

  /// Later versions may add columns.
  static void expect_all_of(const std::string& stored_csv, const std::string& csv) {
    const auto stored = csv_records(stored_csv);
    const auto records = csv_records(csv);
    ASSERT_FALSE(stored.empty());
    ASSERT_EQ(records.size(), stored.size());
    for (std::size_t row = 0; row < stored.size(); ++row) {
      EXPECT_THAT(records[row], testing::IsSupersetOf(stored[row]));
    }
  }

  TemporaryFolder folder;
};

TEST_F(FirstRelease, ItsResultFolderOpensWithoutItsInputs) {
  const std::string results = folder.path("results");
  EXPECT_EQ(run_collsim({"gather", results}).out, read_file(folder.path("results-table.txt")));
  expect_all_of(read_file(results + "/results.csv"),
                run_collsim({"gather", results, "--format=csv"}).out);
  EXPECT_THAT(run_collsim({"gather", results, "--explain"}).out, HasSubstr("lower bound"));
  ASSERT_EQ(run_collsim({"report", results}).status, 0);
  EXPECT_THAT(read_file(results + "/report.html"), HasSubstr(R"("rows":4,"stored":4)"));
}

TEST_F(FirstRelease, ItsCommandPrintsItsRowsButAddsNone) {
  const std::string results = folder.path("plain-results");
  const std::string stored = read_file(results + "/results.csv");
  const Overrides command{"run", folder.path("plain.yaml"), "--output", results, "--format=csv"};
  const Finished again = run_collsim(command);
  EXPECT_THAT(again.err, HasSubstr("the rows that collsim 0.1.0 stored"));
  expect_all_of(stored, again.out);

  fs::remove_all(results + "/rows");
  EXPECT_THAT(run_collsim(command).err, HasSubstr("collsim 0.1.0 began them"));
  EXPECT_FALSE(fs::exists(results + "/rows"));
}

TEST_F(FirstRelease, ItsResolvedScenarioAndItsProfileGiveTheirRows) {
  expect_all_of(
      read_file(folder.path("plain-results/results.csv")),
      run_collsim({"run", folder.path("plain-results/scenario.json"), "--format=csv"}).out);
  expect_all_of(read_file(folder.path("profile-row.csv")),
                run_collsim({"run", folder.path("profile.yaml"), "job.algorithm=ring",
                             "job.size=1MiB", "--format=csv"})
                    .out);
}

TEST_F(FirstRelease, ItsGpuProfileKeepsTheLinkRateThatItWasFittedAt) {
  const Overrides command{"run", folder.path("gpu-profile.yaml"), "job.algorithm=nccl",
                          "job.size=64MiB", "--format=csv"};
  const std::string row = run_collsim(command).out;
  EXPECT_EQ(row, run_collsim(command + Overrides{"fabric.bandwidth=100Gbps"}).out);
  // NVLS has another chunk across nodes than it had then.
  const auto time_in = [](const std::string& csv) {
    return std::stod(csv_records(csv).at(0).at("time_us"));
  };
  EXPECT_NEAR(time_in(row) / time_in(read_file(folder.path("gpu-profile-row.csv"))), 1, 0.06);
}

}  // namespace
}  // namespace collsim
