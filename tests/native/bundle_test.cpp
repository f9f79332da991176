// The archive of scripts/bundle works in another place, with nothing of the build or of the host's
// MPI.

#include <gmock/gmock.h>

#include "tests/native/launch.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;

void expect_self_contained(const fs::path& top) {
  const Finished job = run_process({"env", "LD_DEBUG=libs", top / "bin/mpirun", "--oversubscribe",
                                    "-n", "2", top / "bin/collsim-native", "run",
                                    top / "share/collsim/scenarios/native.yaml", "job.size=8B"});
  ASSERT_EQ(job.status, 0) << job.out;
  const std::string loads = "calling init: ";
  EXPECT_THAT(job.err, HasSubstr(loads + (top / "lib/openmpi/mca_btl_vader.so").string()));
  const Finished simulator =
      run_process({"env", "LD_DEBUG=libs", top / "bin/collsim", "--version"});
  for (const std::string& line : lines_of(job.err + simulator.err)) {
    if (line.find(loads) == std::string::npos || line.find(top) != std::string::npos) continue;
    // The node brings the C and C++ libraries and the GPU's driver, and the shell may have more.
    EXPECT_THAT(
        line,
        ContainsRegex(R"(/(ld-linux.*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cuda|nss_.*))\.so)"));
  }
}

TEST(Bundle, RunsWhereverItIsUnpacked) {
  if (is_sanitized || !has_program("patchelf") || !fs::exists(program("collsim")) ||
      !fs::exists(program("bench-gpu"))) {
    GTEST_SKIP()
        << "it needs patchelf, and the simulator and the benchmarks in a build without sanitizers";
  }
  const TemporaryFolder folder;
  const std::string archive = folder.path("node.tar.gz");
  const Finished made = run_process(
      {"env", "COLLSIM_BIN=" COLLSIM_BIN_DIR, COLLSIM_SOURCE_DIR "/scripts/bundle", archive});
  if (made.err.find("takes Open MPI 4") != std::string::npos) GTEST_SKIP() << made.err;
  ASSERT_EQ(made.status, 0) << made.err;
  EXPECT_LT(fs::file_size(archive), 50'000'000);
  ASSERT_EQ(run_process({"tar", "-xzf", archive, "-C", folder.path()}).status, 0);
  const fs::path top = folder.path("collsim-node");
  expect_self_contained(top);

  // These stand for a benchmark that hangs in a process group of its own, and for a node with no
  // GPU.
  const auto replace = [&](const std::string& name, const std::string& script) {
    fs::permissions(folder.write("collsim-node/bin/" + name, "#!/bin/sh\n" + script),
                    fs::perms::owner_all);
  };
  const auto check = [&](const std::string& report, const Words& arguments) {
    const Words command{"env",
                        "CUDA_VISIBLE_DEVICES=",
                        "PATH=" + (top / "bin:/usr/bin:/bin").string(),
                        top / "check",
                        "--output",
                        folder.path(report)};
    return run_process(command + arguments).status;
  };
  const std::string lock = folder.path("lock");
  replace("bench-arrival", "echo begun; timeout 100 flock " + lock + " sleep 100\n");
  replace("nvidia-smi", "exit 6\n");

  EXPECT_EQ(check("late", {"--seconds", "6", "bench-arrival"}), 1);
  EXPECT_THAT(read_file(folder.path("late")), ContainsRegex("bench-arrival .* OUT OF TIME.*begun"));
  EXPECT_EQ(run_process({"flock", "--timeout", "20", lock, "true"}).status, 0) << "it still runs";
  EXPECT_EQ(check("late", {"bench-gpu"}), 2) << "a report is never replaced";

  const Words gpu_steps{"bench-gpu", "gpu-tests", "compute-sanitizer"};
  EXPECT_EQ(check("bare", gpu_steps), 0);
  for (const std::string& step : gpu_steps) {
    EXPECT_THAT(read_file(folder.path("bare")),
                ContainsRegex(step + " +[0-9]+ s  skipped: there is no usable"));
  }
  replace("nvidia-smi", "echo GPU 0: H100\n");
  EXPECT_EQ(check("unusable", {"gpu-tests"}), 1);
  EXPECT_THAT(read_file(folder.path("unusable")), HasSubstr("FAILED: nvidia-smi lists a GPU"));
}

}  // namespace
}  // namespace collsim
