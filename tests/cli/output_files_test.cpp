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
