// Past each limit of docs/scenarios.md, a command says so before it needs much memory.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/words.hpp"

namespace collsim {
namespace {

class InputLimits : public testing::Test {
 protected:
  /// The sanitizers reserve far more address space than any limit.
  static std::string refusal(const Overrides& arguments) {
    const Finished run =
        run_in_shell(is_sanitized ? R"(exec "$@")" : R"(ulimit -v 600000; exec "$@")", arguments);
    EXPECT_EQ(run.status, 2) << run.err;
    return run.err;
  }
  static std::string refusal_of_run(const Overrides& overrides) {
    return refusal(Overrides{"run", "/dev/null", "fabric.hosts=4", "job.size=1K"} + overrides);
  }
  /// It takes no room on the disk.
  std::string file_of(std::uintmax_t mib) const {
    const std::string file = folder.write(std::to_string(mib), "");
    std::filesystem::resize_file(file, (mib << 20) + 1);
    return file;
  }

  TemporaryFolder folder;
};

TEST_F(InputLimits, OfCounts) {
  const std::string thousand = "={from: 1, to: 1000, step: 1}";
  for (const auto& [overrides, message] : std::vector<std::pair<Overrides, std::string>>{
           {{"fabric.hosts=1048577"}, "1 to 1048576"},
           {{"fabric.hosts=1048576", "host.ranks=2"}, "limit of 1048576"},
           {{"fabric.hosts=1048576", "host.nics=64"}, "limit of 4000000"},
           {{"job.placement=[0-1048576]"}, "0 to 1048575"},
           {{"job.placement=host[0-999999999]"}, "more than 1048576 names"},
           {{"seed" + thousand, "job.iterations" + thousand, "repeats=2"},
            "more than 1000000 rows"},
           {{"seed" + thousand, "repeats=1,1000"}, "more than 1000000 rows"},
           {{"faults=[" + join(Overrides(10'001, "{}")) + "]"}, "more than 10000 entries"}}) {
    EXPECT_THAT(refusal_of_run(overrides), testing::HasSubstr(message));
  }
}

TEST_F(InputLimits, OfFiles) {
  const std::string as_file = "fabric.topology=file";
  using testing::HasSubstr;
  EXPECT_THAT(refusal({"run", file_of(4)}), HasSubstr("limit of 4 MiB"));
  EXPECT_THAT(refusal({"run", "/dev/zero"}), HasSubstr("limit of 4 MiB"));
  EXPECT_THAT(refusal({"run", folder.write("deep", std::string(4'000'000, '['))}),
              HasSubstr("nested"));
  EXPECT_THAT(refusal({"import", file_of(256)}), HasSubstr("limit of 256 MiB"));
  EXPECT_THAT(refusal({"import", file_of(200)}), HasSubstr("longer than 64 MiB"));
  EXPECT_THAT(refusal_of_run({"job.arrival.file=" + file_of(64)}), HasSubstr("limit of 64 MiB"));
  EXPECT_THAT(refusal_of_run({"job.trace=" + file_of(32 << 10)}), HasSubstr("limit of 32768 MiB"));
  EXPECT_THAT(refusal_of_run({as_file, "fabric.file=" + file_of(128)}),
              HasSubstr("limit of 128 MiB"));
  EXPECT_THAT(refusal_of_run(
                  {as_file, "fabric.file=" + folder.write("blank", std::string(4'000'001, '\n'))}),
              HasSubstr("more than 4000000 lines"));
}

}  // namespace
}  // namespace collsim
