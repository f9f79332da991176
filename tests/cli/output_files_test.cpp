// Commands that write a file must lose nothing of the user's.

#include <gmock/gmock.h>

#include "tests/support/words.hpp"

namespace collsim {
namespace {

class OutputFiles : public testing::Test {
 protected:
  TemporaryFolder folder;
  std::string base = folder.write("base.yaml", "fabric: {topology: star, hosts: 2}");
  std::string arrivals = folder.write("late.csv", "rank,arrival_us\n0,0\n1,5");
  std::string scenario =
      folder.write("job.yaml", "extends: base.yaml\njob: {size: 1K, arrival: {file: late.csv}}");
};

TEST_F(OutputFiles, AnInputOrAFolderIsRefused) {
  for (const auto& [command, flag] : std::map<std::string, std::string>{
           {"run", "--trace"}, {"tune", "--export"}, {"fabric", "--export"}}) {
    for (const std::string& input : {scenario, base, arrivals}) {
      const std::string before = read_file(input);
      EXPECT_THAT(run_collsim({command, scenario, flag, input}).err,
                  testing::HasSubstr("is an input"));
      EXPECT_EQ(read_file(input), before);
    }
    EXPECT_THAT(run_collsim({command, scenario, flag, folder.path()}).err,
                testing::HasSubstr("is a folder"));
    EXPECT_EQ(run_collsim({command, scenario, flag, base + "/inside"}).status, 2);
  }
}

void expect_refused(const Overrides& command, const std::string& input,
                    const std::string& cause = "is an input") {
  const std::string before = read_file(input);
  const Finished refused = run_collsim(command);
  EXPECT_EQ(refused.status, 2) << command.front() << " " << input;
  EXPECT_THAT(refused.err, testing::HasSubstr(cause));
  EXPECT_EQ(read_file(input), before);
}

TEST_F(OutputFiles, TheFilesBehindAJobAreInputsToo) {
  const std::string jobs =
      folder.write("jobs.yaml", "fabric: {hosts: 4}\njobs: [{scenario: job.yaml}]");
  std::filesystem::create_symlink(base, folder.path("soft"));
  std::filesystem::create_hard_link(base, folder.path("hard"));
  for (const std::string& input :
       {scenario, base, arrivals, folder.path("soft"), folder.path("hard")}) {
    expect_refused({"run", jobs, "--trace", input}, input);
    expect_refused({"fabric", jobs, "--export", input}, input);
  }
}

TEST_F(OutputFiles, AProfileReplacesNothingThatItWasFittedFrom) {
  const std::string fabric = folder.path("fabric.yaml");
  ASSERT_EQ(run_collsim({"fabric", base, "--export", fabric}).status, 0);
  const std::string cluster = folder.write(
      "cluster.yaml", "extends: base.yaml\nfabric: {topology: file, file: fabric.yaml}");
  const std::string table = folder.write(
      "m.csv", "collective,algorithm,nodes,ranks,size_bytes,time_us\nallreduce,ring,2,2,1024,9");
  for (const std::string& input : {fabric, base, cluster, table}) {
    expect_refused({"calibrate", cluster, table, "--output", input}, input);
  }
}

TEST_F(OutputFiles, StoredResultsAndOtherOutputsAreSafe) {
  const Overrides stored{"run", scenario, "--output", folder.path("results")};
  ASSERT_EQ(run_collsim(stored).status, 0);
  const std::string rows = std::filesystem::directory_iterator(folder.path("results/rows"))->path();
  const std::filesystem::path copies =
      *std::filesystem::directory_iterator(folder.path("results/inputs"));
  for (const std::string& file :
       {folder.path("results/manifest.json"), folder.path("results/scenario.json"),
        folder.path("results/results.csv"), rows, (copies / "late.csv").string()}) {
    expect_refused(stored + Overrides{"--trace", file}, file, "belongs to stored results");
    expect_refused({"fabric", base, "--export", file}, file, "belongs to stored results");
  }
  const std::string both = folder.path("both.dot");
  EXPECT_THAT(run_collsim({"fabric", base, "--draw", both, "--export", both}).err,
              testing::HasSubstr("--draw writes that file"));
}

TEST_F(OutputFiles, ALinkOrAPipeStaysOne) {
  const std::string target = folder.write("target.yaml", "");
  const std::string link = folder.path("link.yaml");
  std::filesystem::create_symlink(target, link);
  EXPECT_EQ(run_collsim({"fabric", base, "--export", link}).status, 0);
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_THAT(read_file(target), testing::HasSubstr("links:"));

  const std::string pipe = folder.path("pipe");
  const Finished piped = run_in_shell(R"(mkfifo "$5"; timeout 60 cat "$5" & "$@" >/dev/null; wait)",
                                      {"fabric", base, "--export", pipe});
  EXPECT_EQ(piped.out, read_file(target));
  EXPECT_TRUE(std::filesystem::is_fifo(pipe));
}

}  // namespace
}  // namespace collsim
