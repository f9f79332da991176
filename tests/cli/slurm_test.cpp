// collsim slurm, against stand-ins for Slurm's programs and against a real Slurm.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/cli/real_slurm.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Overrides sweep_of(int rows) {
  return {"/dev/null",  "fabric.hosts=2", "job.algorithm=ring",
          "job.size=8", "--format=csv",   fmt::format("seed={{from: 1, to: {}, step: 1}}", rows)};
}

/// sbatch notes its arguments and counts jobs from 1. The others print a file of their name.
class Slurm : public testing::Test {
 protected:
  void SetUp() override {
    stand_in("sbatch", R"(echo "$*" >>"$0.txt"; wc -l <"$0.txt")");
    for (const char* name : {"squeue", "scontrol"}) {
      stand_in(name, R"(cat "$0.txt")");
      folder_.write(std::string(name) + ".txt", "");
    }
  }
  void stand_in(const std::string& name, const std::string& script) const {
    std::filesystem::permissions(folder_.write(name, "#!/bin/sh\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
  }
  Finished slurm(int rows, const Overrides& flags, const std::string& script = R"("$@")") const {
    return run_in_shell(fmt::format("cd {0}; PATH={0}:$PATH; {1}", folder_.path(), script),
                        Overrides{"slurm", "--output=results"} + sweep_of(rows) + flags);
  }
  /// The calls of sbatch that one more command makes.
  std::vector<std::string> submitted(int rows, const Overrides& flags) {
    const Finished command = slurm(rows, flags + Overrides{"--no-wait"});
    EXPECT_EQ(command.status, 0) << command.err;
    const std::vector<std::string> all = lines_of(read_file(folder_.path("sbatch.txt")));
    return {all.begin() + std::exchange(calls_, std::ssize(all)), all.end()};
  }
  static auto is_array(const std::string& tasks, const std::string& log, int first_shard) {
    return AllOf(HasSubstr("--array=" + tasks + " "), HasSubstr("/shard-" + log + ".log "),
                 testing::EndsWith(fmt::format("job.sh {}", first_shard)));
  }

  TemporaryFolder folder_;
  std::ptrdiff_t calls_ = 0;
};

TEST_F(Slurm, KeepsArraysWithinTheSitesLimit) {
  const Overrides many{"--shards=2000"};
  EXPECT_THAT(submitted(2000, many),
              ElementsAre(is_array("0-999", "%a", 0), is_array("0-999", "1%3a", 1000)));
  folder_.write("scontrol.txt", "MailProg = /bin/mail\nMaxArraySize            = 2000\n");
  EXPECT_THAT(submitted(2000, many), ElementsAre(is_array("0-1999", "%a", 0)));
  folder_.write("scontrol.txt", "MaxArraySize = 9000\nSchedulerParameters = max_array_tasks=500\n");
  EXPECT_EQ(submitted(2000, many).size(), 20);
  folder_.write("scontrol.txt", "MaxArraySize = 0\n");
  EXPECT_THAT(submitted(2000, {"--shards=2"}),
              ElementsAre(Not(HasSubstr("--array")), testing::EndsWith("job.sh 1")));
}

TEST_F(Slurm, PrintsTheJobsIdWhileItWaits) {
  stand_in("sbatch",
           R"(echo 'Welcome'; echo '4711;west'; case $* in *--wait*) exec sleep 99;; esac)");
  stand_in("squeue", R"(case $* in *--clusters=west*) echo '4711 0 PENDING';; esac)");
  const Finished waited = slurm(4, {}, R"("$@" 2>err &
      for i in $(seq 300); do grep -qs 4711 err && break; sleep 0.1; done
      sleep 0.5; cat err; kill $!)");
  EXPECT_THAT(waited.out, HasSubstr("Slurm's job is 4711"));
  EXPECT_EQ(waited.status, 0) << "it should still have been waiting";
}

TEST_F(Slurm, SubmitsOnlyWhatIsNotInTheQueue) {
  ASSERT_THAT(submitted(8, {"--shards=4"}), ElementsAre(is_array("0-3", "%a", 0)));
  folder_.write("squeue.txt", "1 0 RUNNING\n1 1 COMPLETING\n1 3 PENDING\n77 2 RUNNING\n");
  EXPECT_THAT(submitted(8, {"--shards=4"}), ElementsAre(is_array("1-2", "%a", 0)));
  folder_.write("squeue.txt", "1 0 RUNNING\n1 3 PENDING\n2 1 PENDING\n2 2 PENDING\n");
  EXPECT_THAT(submitted(8, {"--shards=4"}), IsEmpty());
  EXPECT_THAT(submitted(8, {"--shards=3"}), IsEmpty()) << "the rows are the same in another split";

  stand_in("squeue", "exit 1");
  const Finished blind = slurm(8, {"--shards=4"});
  EXPECT_EQ(blind.status, 1);
  EXPECT_THAT(blind.err, AllOf(HasSubstr("squeue does not tell"), Not(HasSubstr("submitting"))));
  stand_in("squeue", "");
  EXPECT_THAT(submitted(8, {"--shards=4"}), ElementsAre(is_array("0-3", "%a", 0)));
}

TEST_F(Slurm, AsksForTheMemoryThatItsWorkersMayTake) {
  const Overrides limited{"--memory-limit=2GiB", "-j4"};
  EXPECT_THAT(submitted(4, limited),
              ElementsAre(HasSubstr(fmt::format(" --mem={}M ", (4 * 2048) + 256))));
  EXPECT_THAT(submitted(4, limited + Overrides{"--sbatch=--mem-per-cpu=3G"}),
              ElementsAre(Not(HasSubstr("--mem="))));
  EXPECT_THAT(submitted(4, {}), ElementsAre(Not(HasSubstr("--mem"))));
}

TEST_F(Slurm, ARealOneTakesMoreShardsThanAnArrayHolds) {
  if (!can_start_slurm()) GTEST_SKIP() << what_slurm_needs;
  // The jobs are held, so the second command finds all but the cancelled task in the queue.
  const Finished real =
      run_process(Overrides{"env", "MORE_SLURM_CONF=MaxArraySize=11", "SQUEUE_PARTITION=other",
                            std::string(COLLSIM_SOURCE_DIR) + "/tests/cli/with_slurm.sh",
                            folder_.path("slurm"), "sh", "-ec", R"("$@" --no-wait --sbatch=--hold
                                scontrol show job 2 | grep -o 'MinMemoryNode=[^ ]*' >&2
                                scancel 2_1
                                scontrol release 1,2
                                "$@")",
                            "sh", std::string(COLLSIM_BIN_DIR "/collsim"), "slurm", "--shards=12",
                            is_sanitized ? "-j1" : "--memory-limit=512MiB", "--output",
                            folder_.path("results")} +
                  sweep_of(12));
  EXPECT_EQ(real.status, 0) << real.err;
  EXPECT_THAT(real.err, HasSubstr("submitting shards 11 of 12"));
  // A sanitizer's shadow memory is over any limit.
  EXPECT_EQ(real.err.find("MinMemoryNode=768M") == std::string::npos, is_sanitized) << real.err;
  EXPECT_EQ(real.out, run_collsim(Overrides{"run"} + sweep_of(12)).out);
  for (int shard = 0; shard < 12; ++shard)
    EXPECT_TRUE(
        std::filesystem::exists(folder_.path(fmt::format("results/slurm/shard-{}.log", shard))));
}

}  // namespace
}  // namespace collsim
