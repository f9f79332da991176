// Sweeps as users run them: in parallel, in shards, stored, interrupted and on Slurm.

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "common/results/json.hpp"
#include "tests/cli/real_slurm.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

/// 96 rows that all differ.
const Overrides study{"/dev/null",
                      "fabric.topology=leaf-spine",
                      "fabric.hosts=8",
                      "fabric.hosts_per_leaf=4",
                      "job.algorithm=ring,rabenseifner",
                      "job.size=64KiB,1MiB",
                      "repeats=8",
                      "background.load={from: 0.1, to: 0.3, step: 0.1}",
                      "--format=json",
                      "--explain"};
const Overrides endless{"/dev/null", "fabric.hosts=8", "network.model=packet", "job.algorithm=ring",
                        "job.size=1TiB"};

Finished run(const Overrides& arguments) {
  return run_collsim(Overrides{"run"} + arguments);
}
Finished run_with_hazards(const Overrides& arguments) {
  return run_process(Overrides{COLLSIM_BIN_DIR "/collsim-stuck", "run"} + arguments);
}

/// Each file with its time and contents.
std::map<fs::path, std::string> snapshot(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    files[entry] =
        std::to_string(entry.last_write_time().time_since_epoch().count()) + read_file(entry);
  }
  return files;
}

std::size_t stored_lines(const fs::path& folder) {
  std::size_t lines = 0;
  std::error_code none;
  for (const fs::path& file : fs::directory_iterator(folder / "rows", none))
    lines += std::ranges::count(read_file(file), '\n');
  return lines;
}

bool eventually(const std::function<bool()>& condition) {
  for (int round = 0; round < 60'000 && !condition(); ++round)
    std::this_thread::sleep_for(milliseconds(1));
  return condition();
}

/// `collsim run` in a process group of its own, as a shell starts it.
class Background {
 public:
  Background(const Overrides& arguments, const std::string& errors) {
    Overrides words = Overrides{"env", "--default-signal", "TERM=xterm",
                                std::string(COLLSIM_BIN_DIR "/collsim"), "run"} +
                      arguments;
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(),
                                     O_WRONLY | O_CREAT | O_NOCTTY, 0600);
    const int error =
        posix_spawnp(&process_, "env", &actions, &attributes, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category());
  }

  /// Returns the signal that ended the program, or 0.
  int stop(int signal, bool whole_group = true) const {
    kill(whole_group ? -process_ : process_, signal);
    int status = 0;
    waitpid(process_, &status, 0);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }
  bool has_processes() const { return kill(-process_, 0) == 0; }

 private:
  pid_t process_ = 0;
};

class Sweeps : public testing::Test {
 protected:
  static const std::string& expected() {
    static const std::string text = run(study + Overrides{"-j1"}).out;
    return text;
  }

  TemporaryFolder folder_;
  const std::string results_ = folder_.path("results");
  const Overrides output_{"--output", results_};
};

TEST_F(Sweeps, WorkersAndShardsGiveTheSameBytes) {
  ASSERT_THAT(expected(), HasSubstr(R"("repeat":7,"status":"ok")"));
  EXPECT_EQ(run(study + Overrides{"-j5"}).out, expected());
  for (const char* shard : {"0/5", "2/5"})
    EXPECT_EQ(run(study + output_ + Overrides{"--shard", shard}).status, 0);
  const Finished early = run_collsim({"gather", results_});
  EXPECT_EQ(early.status, 1);
  EXPECT_THAT(early.err, HasSubstr("missing, in shards 1,3-4 of 5"));
  for (const char* shard : {"4/5", "1/5", "3/5"})
    run(study + output_ + Overrides{"--shard", shard});
  EXPECT_EQ(stored_lines(results_), 96);
  EXPECT_EQ(run_collsim({"gather", results_, "--format=json", "--explain"}).out, expected());
  EXPECT_EQ(read_file(results_ + "/results.csv"),
            run(Overrides(study.begin(), study.end() - 2) + Overrides{"--format=csv"}).out);
}

TEST_F(Sweeps, ResumesAfterKillsAtRandomMoments) {
  std::random_device random;
  for (std::size_t rows = 0; rows < 72; rows += 6) {
    const Background job(study + output_ + Overrides{"-j3"}, "/dev/null");
    EXPECT_TRUE(eventually([&] { return stored_lines(results_) >= rows; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    job.stop(SIGKILL);
  }
  EXPECT_EQ(run(study + output_).out, expected());
  EXPECT_EQ(stored_lines(results_), 96) << "a stored row ran again";
}

TEST_F(Sweeps, TornAndDamagedLinesRunAgain) {
  run(study + output_);
  const fs::path file = *fs::directory_iterator(results_ + "/rows");
  std::string text = read_file(file);
  text[text.find("\"time_us\":") + 11] ^= 1;
  std::ofstream(file) << text.substr(0, text.size() - 100);
  const Finished resumed = run(study + output_);
  EXPECT_EQ(resumed.out, expected());
  EXPECT_THAT(resumed.err, ContainsRegex("1 damaged lines.*\n94 of 96 rows are stored"));
}

TEST_F(Sweeps, AFullDiskLosesNoRow) {
  if (run_process({"unshare", "-rm", "mount", "-t", "tmpfs", "none", folder_.path()}).status != 0) {
    GTEST_SKIP() << "no mount namespace, and so no small disk, is to be had here";
  }
  fs::create_directory(folder_.path("disk"));
  const Finished full = run_process(
      Overrides{
          "unshare", "-rm", "sh", "-c",
          R"(cd "$0"; mount -t tmpfs -o size=48k none disk; "$@"; s=$?; cp -r disk results; exit $s)",
          folder_.path(), std::string(COLLSIM_BIN_DIR "/collsim"), "run", "-j1", "--output=disk"} +
      study);
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, ContainsRegex("cannot write .*No space left.*make room"));
  const auto printed = std::ranges::count_if(
      lines_of(full.out), [](const std::string& line) { return line.starts_with(R"({"point")"); });
  EXPECT_GT(printed, 10);
  const Finished resumed = run(study + output_);
  EXPECT_THAT(resumed.err, HasSubstr(fmt::format("{} of 96 rows are stored", printed)));
  EXPECT_EQ(resumed.out, expected());
}

TEST_F(Sweeps, TwoRunsShareAFolder) {
  auto other =
      std::async(std::launch::async, [this] { return run(study + output_ + Overrides{"-j1"}); });
  EXPECT_EQ(run(study + output_ + Overrides{"-j2"}).out, expected());
  EXPECT_EQ(other.get().out, expected());
  EXPECT_EQ(run_collsim({"gather", results_, "--format=json", "--explain"}).out, expected());
}

TEST_F(Sweeps, InterruptionLeavesNoWorker) {
  for (const auto& [signal, whole_group] : {std::pair(SIGINT, true), std::pair(SIGTERM, false)}) {
    const std::string log = folder_.path(std::to_string(signal));
    const Background job(endless + output_ + Overrides{"repeats=3", "-j2"}, log);
    EXPECT_TRUE(eventually([&] { return read_file(log).ends_with("left\n"); }));
    EXPECT_EQ(job.stop(signal, whole_group), signal);
    EXPECT_FALSE(job.has_processes());
    EXPECT_THAT(read_file(log),
                ContainsRegex("\nprogress: 0%, 0 of 3 rows, about .*\ninterrupted: 0 of 3"));
  }
}

TEST_F(Sweeps, AStepThatStartsAgainAtLengthShowsItsEstimate) {
  const Overrides step{
      "/dev/null",
      "host.preset=dgx-h100",
      "fabric={topology: rail, hosts: 8, hosts_per_leaf: 8, bandwidth: 200G, routing: adaptive}",
      "workload.model={hidden: 4096, layers: 16, sequence: 4096, experts: 64, expert_hidden: 2048}",
      "workload.parallelism={pipeline: 4, expert: 16}",
      "workload={batch: 24576, zero: 1, expert_overlap: true, jitter: 5%, most_doubt: 0.1%}"};
  const std::string log = folder_.path("log");
  const Background job(step, log);
  const std::string limit = "workload.most_messages=0";
  EXPECT_TRUE(eventually([&] { return read_file(log).find(limit) != std::string::npos; }));
  job.stop(SIGINT);
  const Json kept = Json::parse(run(step + Overrides{limit, "--format=json"}).out)["results"][0];
  EXPECT_THAT(read_file(log),
              HasSubstr(fmt::format("about {:.1f} ms", kept["time_us"].get<double>() / 1e3)));
}

TEST_F(Sweeps, ALongPointShowsABarOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_TRUE(terminal >= 0 && unlockpt(terminal) == 0);
  const Background job(endless, ptsname(terminal));
  std::string screen;
  eventually([&] {
    for (char letter = 0; read(terminal, &letter, 1) == 1;) screen += letter;
    return screen.find("simulated") != std::string::npos;
  });
  job.stop(SIGKILL);
  close(terminal);
  EXPECT_THAT(screen,
              ContainsRegex("\r\\[ +\\] 0%, 0 of 1 rows, about .* left, [0-9.]+ ms simulated"));
}

TEST_F(Sweeps, AnotherScenariosFolderIsRefusedUntouched) {
  const std::string file =
      folder_.write("a.yaml", "extends: base.yaml\njob: {size: 8, attachment: data.txt}");
  folder_.write("base.yaml", "fabric.hosts: 4");
  folder_.write("data.txt", "one");
  ASSERT_EQ(run_with_hazards(Overrides{file} + output_).status, 0);
  const auto before = snapshot(results_);
  const auto expect_refusal = [&](const Overrides& overrides, const std::string& cause) {
    const Finished refused = run_with_hazards(Overrides{file} + output_ + overrides);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(cause));
    EXPECT_EQ(snapshot(results_), before);
  };
  expect_refusal({"seed=2"}, "seed differs");
  folder_.write("data.txt", "two");
  expect_refusal({}, "/data.txt' has changed");
  folder_.write("base.yaml", "fabric.hosts: 5");
  expect_refusal({}, "differs");
  fs::remove(results_ + "/manifest.json");
  EXPECT_THAT(run_with_hazards(Overrides{file} + output_).err, HasSubstr("no manifest.json"));
}

TEST_F(Sweeps, CrashesAndLimitsFailOnlyTheirRows) {
  const auto reasons = [](const Finished& finished) {
    EXPECT_EQ(finished.status, 1);
    std::vector<std::string> texts;
    for (auto& row : csv_records(finished.out))
      texts.push_back(row["status"] + " " + row["reason"]);
    return texts;
  };
  const Overrides csv{"--format=csv"};
  const Finished crashed = run_with_hazards(
      csv + Overrides{"/dev/null", "fabric.hosts=4", "job.size=8", "job.algorithm=crash,ring"});
  EXPECT_THAT(crashed.out, HasSubstr("failed,\"the worker ended on signal 9"));
  EXPECT_THAT(reasons(crashed),
              ElementsAre(HasSubstr("failed the worker ended on signal 9"), "ok "));
  if (!is_sanitized) {  // which takes address space beyond any limit
    EXPECT_THAT(
        reasons(run(csv + Overrides{"/dev/null", "fabric.hosts=4096,4", "job.size=1MiB",
                                    "job.algorithm=direct:throttle=0", "--memory-limit=64MiB"})),
        ElementsAre("failed it passed the memory limit of 64MiB", "ok "));
  }
  const Overrides limited = endless + csv + output_ + Overrides{"job.size=1TiB,8"};
  for (const char* limit : {"200ms", "200ms", "300ms"}) {
    EXPECT_THAT(reasons(run(limited + Overrides{"--time-limit", limit})),
                ElementsAre(std::string("failed it passed the time limit of ") + limit, "ok "));
  }
  EXPECT_EQ(stored_lines(results_), 3) << "only a new limit deserves a new try";
}

TEST_F(Sweeps, TheLongestRowsStartFirst) {
  run(output_ + Overrides{"/dev/null", "fabric.hosts=4", "network.model=packet",
                          "job.algorithm=ring", "job.size=8,16,32,64,128,256,1TiB,512GiB", "-j2",
                          "--time-limit=100ms"});
  // Both workers were busy with the last two rows before any other could end.
  EXPECT_THAT(lines_of(read_file(*fs::directory_iterator(results_ + "/rows"))).at(0),
              ContainsRegex(R"("row":[67],)"));
}

TEST_F(Sweeps, KeysVaryTogetherAndTheStoredScenarioRunsAgain) {
  const Overrides arguments{"/dev/null",
                            "together={fabric.hosts: {from: 4, to: 8}, job.size: [1K, 2K]}",
                            "fabric.latency={from: 1us, to: 2us, step: 1us}",
                            "together_2={seed: [3], job.algorithm: [ring]}", "--format=csv"};
  const Finished first = run(arguments + output_);
  std::vector<std::string> rows;
  for (auto& row : csv_records(first.out)) {
    rows.push_back(fmt::format("{} {} {} {}", row["ranks"], row["size_bytes"],
                               row["fabric.latency"], row["algorithm"]));
  }
  EXPECT_THAT(rows, ElementsAre("4 1024 1us ring", "4 1024 2us ring", "8 2048 1us ring",
                                "8 2048 2us ring"));
  EXPECT_EQ(run(output_ + Overrides{results_ + "/scenario.json", "--format=csv"}).out, first.out);
}

TEST(Draws, AlgorithmsSeeTheSameArrivals) {
  const std::vector<Row> rows =
      simulate_all({"fabric.hosts=8", "job.size=32", "repeats=2", "job.algorithm=ring,tree",
                    "job.arrival={pattern: random, skew: 100s}"});
  // Beside this skew a call takes no time, so a rank's time is its wait for the last.
  const auto mean_wait = [&rows](int row) { return rows[row].mean_rank_us.value_or(0); };
  EXPECT_NEAR(mean_wait(0), mean_wait(2), 100);
  EXPECT_NEAR(mean_wait(1), mean_wait(3), 100);
  EXPECT_GT(std::abs(mean_wait(0) - mean_wait(1)), 10'000);
}

TEST_F(Sweeps, UsersTextStaysTextInTheSlurmScript) {
  const std::string name = "='\"$(touch harm)`touch harm`\n#SBATCH %j;";
  const Overrides scenario{folder_.write(name + ".yaml", "fabric.hosts: 4\njob.size: 8"),
                           "faults." + hostile_name + ".link=host0",
                           "faults." + hostile_name + ".bandwidth=1G,2G", "--format=csv"};
  const std::string results = folder_.path(name);
  const Finished shard = run_in_shell(
      fmt::format(R"(cd {} && "$@" && SLURM_ARRAY_TASK_ID=0 sh ./*/slurm/job.sh)", folder_.path()),
      Overrides{"slurm", "--dry-run", "--shards=1", "--output", results} + scenario);
  EXPECT_EQ(shard.status, 0) << shard.err;
  EXPECT_EQ(read_file(results + "/results.csv"), run(scenario).out);
  EXPECT_FALSE(fs::exists(folder_.path("harm")));
}

TEST_F(Sweeps, RunOnARealSlurm) {
  if (!can_start_slurm()) GTEST_SKIP() << what_slurm_needs;
  // The later --array wins, so the first submission loses two shards.
  const Finished slurm = run_process(
      Overrides{
          std::string(COLLSIM_SOURCE_DIR) + "/tests/cli/with_slurm.sh", folder_.path("slurm"), "sh",
          "-c",
          R"("$@" --sbatch=--partition=none; "$@" --sbatch='--array=0,2 -t 5'; echo "status $?" >&2; "$@")",
          "sh", std::string(COLLSIM_BIN_DIR "/collsim"), "slurm", "--shards=4", "--output",
          folder_.path("50%j 'done'")} +
      study);
  EXPECT_THAT(slurm.err, ContainsRegex("did not take the job.*48 of 96 rows are missing, in shards "
                                       "1,3 of 4.*status 1\n.*submitting shards 1,3 of 4"));
  EXPECT_EQ(slurm.status, 0);
  EXPECT_EQ(slurm.out, expected());
  EXPECT_TRUE(fs::exists(folder_.path("50%j 'done'/slurm/shard-3.log")));
}

}  // namespace
}  // namespace collsim
