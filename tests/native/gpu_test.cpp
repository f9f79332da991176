// Starts the jobs that need a GPU, or a mock of one.

#include <gmock/gmock.h>

#include <cstring>
#include <set>

#include "common/error.hpp"
#include "native/device/device.hpp"
#include "tests/native/expectations.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

Finished run_application(const Words& command, const std::string& filter, int ranks = 3) {
  const Finished run = launch(ranks, Words{"env", "COLLSIM_CUDA=1", "COLLSIM_TAKE=always"} +
                                         command + Words{"--gtest_filter=" + filter});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  return run;
}

TEST(OtherVendors, MemoryIsLeftToTheMpiLibrary) {
  for (const char* order : {"*.Rocm*", "*.LevelZero*"}) {
    run_application({program("vendor-ranks")}, order, 2);
  }
}

TEST(OtherVendors, MayLoadTheirRuntimeLate) {
  for (const std::string gpu :
       {"mkdir -p kfd/kfd", "mkdir -p drm/card0/device && echo 0x8086 >drm/card0/device/vendor"}) {
    const Words host{
        "unshare", "--map-root-user",
        "--mount", "sh",
        "-c",      "mount -t tmpfs none /sys/class && cd /sys/class && " + gpu + R"( && exec "$@")",
        "sh"};
    if (run_process(host + Words{"true"}).status != 0) GTEST_SKIP() << "cannot mount a tmpfs";
    const Finished run =
        run_process(host + launch_words(2, {"env", "COLLSIM_TAKE=always", program("vendor-ranks"),
                                            "--gtest_filter=*.Loaded*"}));
    EXPECT_EQ(run.status, 0) << run.out << run.err;
  }
}

/// The suites of application_ranks.cpp. Each gets a job of its own.
const auto suites =
    testing::Values("Streams", "Freeing", "Pools", "FreshThread", "TwoGpus", "HostCalls");
const auto by_name = [](const auto& suite) { return suite.param; };

class MockCuda : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(mocked_)) GTEST_SKIP() << "this build has no CUDA";
  }
  Finished run(const std::string& suite, const std::string& lacks = "") const {
    return run_application({"COLLSIM_MOCK_LACKS=" + lacks, mocked_}, suite + ".*");
  }

 private:
  std::string mocked_ = program("mock-cuda-ranks");
};

TEST_P(MockCuda, FindsNoFault) {
  EXPECT_THAT(run(GetParam()).err, testing::Not(HasSubstr("collsim: warning")));
}

INSTANTIATE_TEST_SUITE_P(Application, MockCuda, suites, by_name);

TEST_F(MockCuda, NothingIsStagedInANodeWithoutAWarning) {
  run("Pools", "pinned");
  EXPECT_THAT(run("Pools", "ipc").err, HasSubstr("their messages go through the host"));
}

template <class T>
T read_at(const std::string& bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, bytes.substr(offset, sizeof value).data(), sizeof value);
  return value;
}

/// The machine code in a file's fat binaries, by compute capability, as `cuobjdump -lelf` lists it.
std::set<std::uint32_t> architectures_in(const std::string& file) {
  const std::string bytes = read_file(file);
  const std::string header("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
  constexpr std::uint16_t machine_code = 2;
  std::set<std::uint32_t> found;
  for (std::size_t at = 0; (at = bytes.find(header, at)) != std::string::npos;) {
    const std::size_t end = at + 16 + read_at<std::uint64_t>(bytes, at + 8);
    for (at += 16; at < end;) {
      if (read_at<std::uint16_t>(bytes, at) == machine_code) {
        found.insert(read_at<std::uint32_t>(bytes, at + 28));
      }
      at += read_at<std::uint32_t>(bytes, at + 4) + read_at<std::uint64_t>(bytes, at + 8);
    }
  }
  return found;
}

TEST(Kernel, HasMachineCodeForEveryGpuThatNvccKnows) {
  const std::string nvcc = COLLSIM_NVCC_FOR_ALL_GPUS;
  if (nvcc.empty()) GTEST_SKIP() << "this build has no CUDA, or was told its architectures";
  const std::vector<std::string> known = lines_of(run_process({nvcc, "--list-gpu-code"}).out);
  ASSERT_THAT(known, testing::Contains("sm_80"));
  for (const std::string& file : {program("collsim-native"), preloaded_library()}) {
    const std::set<std::uint32_t> built = architectures_in(file);
    for (const std::string& name : known) {
      // Code runs on the later members of its generation. Before Volta there is no grid constant.
      const std::uint32_t gpu = std::stoi(name.substr(3));
      const auto serves = [gpu](std::uint32_t code) {
        return code / 10 == gpu / 10 && code <= gpu;
      };
      EXPECT_TRUE(gpu < 70 || std::ranges::any_of(built, serves)) << file << " lacks " << name;
    }
  }
}

class Gpu : public testing::TestWithParam<const char*> {
  void SetUp() override {
    try {
      native::open_cuda_device();
    } catch (const RunError& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_P(Gpu, IsRight) {
  const Finished run = run_application({program("cuda-ranks")}, GetParam() + std::string(".*"));
  EXPECT_THAT(run.err, testing::Not(HasSubstr("collsim: warning")));
  if (run.out.find("there is one GPU") != std::string::npos) GTEST_SKIP() << "there is one GPU";
}

INSTANTIATE_TEST_SUITE_P(Application, Gpu, suites, by_name);

TEST_F(Gpu, EveryAlgorithmIsRight) {
  run_application({program("native-ranks")}, "Gpu.*", 4);
}

TEST_F(Gpu, EveryTypeAndOperatorIsRight) {
  const Words on_the_device{"--memory=cuda", "job.algorithm=direct:staging=false"};
  expect_all_right(run_native(3, every_type + brief + on_the_device), 48);
}

TEST_F(Gpu, NeedsNoCompilationByTheDriver) {
  const Words command{"env",
                      "CUDA_DISABLE_PTX_JIT=1",
                      program("collsim-native"),
                      "run",
                      "/dev/null",
                      "--format=csv",
                      "--memory=cuda",
                      "job.size=4KiB",
                      "job.algorithm=ring"};
  expect_all_right(launch(2, command + brief), 1);
}

TEST_F(Gpu, NcclIsRight) {
  const Finished run =
      run_native(1, brief + Words{"--memory=cuda", "job.algorithm=nccl", "job.size=1MiB"});
  for (const char* absent : {"this build lacks", "NCCL is not installed"}) {
    if (run.out.find(absent) != std::string::npos) GTEST_SKIP() << "there is no NCCL";
  }
  expect_all_right(run, 1);
}

TEST_F(Gpu, ComputeSanitizerIsClean) {
  if (!has_program("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not on the PATH";
  // The MPI library's probing and a refused handle are API errors that are handled.
  const Words sanitizer{"compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no"};
  run_application(sanitizer + Words{program("cuda-ranks")}, "Streams.*:Pools.*", 2);
  run_application(sanitizer + Words{program("native-ranks")}, "Gpu.*", 2);
}

}  // namespace
}  // namespace collsim
