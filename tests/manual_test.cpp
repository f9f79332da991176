// The commands of the README and the tutorial work as shown, and the manual's links lead somewhere.

#include <gmock/gmock.h>

#include "tests/support/process.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

const fs::path source_root = COLLSIM_SOURCE_DIR;

/// Each stretch of the text between the two marks.
std::vector<std::string> between(const std::string& text, const std::string& open,
                                 const std::string& close) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; (at = text.find(open, at)) != std::string::npos;) {
    at += open.size();
    parts.push_back(text.substr(at, text.find(close, at) - at));
  }
  return parts;
}

Finished run_in(const std::string& folder, const std::string& commands) {
  return run_process(
      {"bash", "-ec", "cd \"$0\"; PATH=$1:$PATH\n" + commands, folder, COLLSIM_BIN_DIR});
}

TEST(Manual, TheReadmeShowsTheDemoAndItsOutput) {
  const std::string readme = read_file(source_root / "README.md");
  EXPECT_THAT(read_file(source_root / "scenarios/workloads/llama-70b.yaml"),
              testing::EndsWith("\n" + between(readme, "```yaml\n", "```").at(0)));
  const std::string shown = between(readme, "```console\n$ ", "```").at(0);
  const std::size_t end_of_command = shown.find('\n') + 1;
  EXPECT_EQ(run_in(source_root, shown.substr(0, end_of_command)).out, shown.substr(end_of_command));
}

TEST(Manual, TheTutorialRunsFromStartToEnd) {
  const TemporaryFolder folder;
  for (const std::string& commands :
       between(read_file(source_root / "docs/tutorial.md"), "```sh\n", "```")) {
    const Finished run = run_in(folder.path(), commands);
    ASSERT_EQ(run.status, 0) << commands << run.err;
  }
  EXPECT_TRUE(fs::exists(folder.path("results/report.html")));
}

TEST(Manual, EveryPageIsListedAndEveryLinkLeadsToAFile) {
  std::vector<fs::path> pages{source_root / "README.md"};
  const std::string readme = read_file(pages.front());
  for (const fs::directory_entry& entry : fs::directory_iterator(source_root / "docs")) {
    if (entry.path().extension() != ".md") continue;
    pages.push_back(entry.path());
    EXPECT_THAT(readme, testing::HasSubstr("(docs/" + entry.path().filename().string() + ")"));
  }
  for (const fs::path& page : pages) {
    for (const std::string& link : between(read_file(page), "](", ")")) {
      if (link.starts_with("http")) continue;
      EXPECT_TRUE(fs::exists(page.parent_path() / link.substr(0, link.find('#'))))
          << page << ": " << link;
    }
  }
}

}  // namespace
}  // namespace collsim
