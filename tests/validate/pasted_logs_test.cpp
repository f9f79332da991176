// Logs as people paste them: behind prefixes, between commands, as JSON, or of another kind.

#include "common/base/text.hpp"
#include "tests/common/refusal.hpp"
#include "tests/validate/health_of.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Campaign campaign_in(const std::string& text, const LogHints& hints = {}) {
  const TemporaryFolder folder;
  return read_campaign({folder.write("pasted.log", text)}, hints);
}

/// `{0}` is the line's number.
std::string behind(const std::string& prefix, const std::string& text,
                   const std::string& suffix = "") {
  std::string result;
  int number = 7;
  for (const std::string& line : lines_of(text)) {
    result += fmt::format("{}{}{}\n", fmt::format(fmt::runtime(prefix), ++number), line, suffix);
  }
  return result;
}

TEST(PastedLogs, LoseAnyPrefix) {
  const std::string nccl = "$ NCCL_ALGO=Ring mpirun all_reduce_perf\n" + MadeLog{}.text();
  const std::string osu =
      "# OSU MPI Allreduce Latency Test v7.4\n# Size  Avg Latency(us)\n4  2.50\n8  3.50\n";
  const std::string imb =
      "# Benchmarking Allreduce\n# #processes = 4\n #bytes #repetitions t_max[usec]\n 64 1000 "
      "6.00\n";
  for (const char* prefix :
       {"{:6}\t", "Mar {:2} 10:00:00 login1 bench[77]: ", "#12 {}.345 ", "[pod/worker-0/main] ",
        "I0302 10:00:{}.1 9 run.py:40] ", "1772445600.{} ", "INFO ",
        "\x1b[36m(Task pid={})\x1b[0m ", ">> > ", "节点 | ", "{}|main|", "// "}) {
    SCOPED_TRACE(prefix);
    const Campaign read = campaign_in(behind(prefix, nccl));
    ASSERT_EQ(read.measurements.size(), 2);
    EXPECT_EQ(read.measurements[1].setting(), campaign_in(nccl).measurements[1].setting());
    EXPECT_THAT(read.runs.at(0)->hosts, ElementsAre("node1", "node2"));
    EXPECT_EQ(campaign_in(behind(prefix, osu), {.nodes = 2, .ranks = 4}).measurements.at(1).time_us,
              3.5);
    EXPECT_EQ(campaign_in(behind(prefix, imb), {.nodes = 2}).measurements.at(0).time_us, 6);
  }
  const Campaign docker =
      campaign_in(behind(R"({{"log":")", MadeLog{}.text(), R"(\n","stream":"stdout"})"));
  EXPECT_EQ(docker.measurements.size(), 2);
  EXPECT_THAT(docker.runs.at(0)->gpus, ElementsAre("NVIDIA A100-SXM4-80GB"));
}

TEST(PastedLogs, LoseAPrefixBeforeEachPartOfARow) {
  const std::string stamp = "Mon Mar  2 10:00:00 2026[1,0]<stdout>:";
  const std::string row = "4000000 1000000 float sum -1" + stamp + " 100.0 40.00 60.00 0" + stamp +
                          " 125.0 32.00 48.00 0\n";
  EXPECT_EQ(campaign_in(behind(stamp, MadeLog{}.start() + MadeLog::header() + row))
                .measurements.at(0)
                .time_us,
            100);
}

/// The algorithms of two runs, each after its own lines.
std::string algorithms_after(const std::string& first, const std::string& second) {
  const Measurements rows =
      campaign_in(first + "\n" + MadeLog{}.text() + second + "\n" + MadeLog{}.text()).measurements;
  return rows.at(0).algorithm + " " + rows.at(2).algorithm;
}

TEST(PastedLogs, ASettingHoldsForItsOwnCommand) {
  for (const char* command :
       {"me@login:~$ NCCL_ALGO=Tree ./all_reduce_perf",
        "mpirun -x NCCL_ALGO=Tree -x NCCL_DEBUG=WARN all_reduce_perf",
        "srun --export=ALL,NCCL_ALGO=Tree,NCCL_DEBUG=WARN all_reduce_perf",
        "mpiexec -env NCCL_ALGO Tree all_reduce_perf", "+ NCCL_ALGO=Tree\n+ srun all_reduce_perf",
        "mpirun -np 4 \\\n  -x NCCL_ALGO=Tree \\\n  all_reduce_perf -b 8",
        "mpirun all_reduce_perf \\\n -x NCCL_ALGO=Tree \\\n -b 8",
        "$ NCCL_ALGO=\"ring;allreduce:tree\" srun all_reduce_perf"}) {
    EXPECT_EQ(algorithms_after(command, ""), "nccl-tree nccl") << command;
    EXPECT_EQ(algorithms_after("", command), "nccl nccl-tree") << command;
  }
  EXPECT_EQ(algorithms_after("export NCCL_ALGO=Tree; srun all_reduce_perf", "srun all_reduce_perf"),
            "nccl-tree nccl-tree");
  EXPECT_EQ(algorithms_after("export NCCL_ALGO=Tree", "unset NCCL_ALGO"), "nccl-tree nccl");
  EXPECT_EQ(algorithms_after("export NCCL_ALGO=Tree", "NCCL_ALGO=Ring srun all_reduce_perf"),
            "nccl-tree nccl-ring");
  EXPECT_EQ(algorithms_after("$ NCCL_ALGO=Tree ./both.sh", ""), "nccl-tree nccl-tree");
  EXPECT_EQ(algorithms_after("$ NCCL_ALGO=Tree ./one.sh", "$ ./one.sh"), "nccl-tree nccl");
  EXPECT_EQ(algorithms_after("NCCL_ALGO=broadcast:ring", ""), "nccl nccl");
  const Measurements rows =
      campaign_in(MadeLog{}.text() + "NCCL_IB_QPS_PER_CONNECTION=4 srun all_reduce_perf\n" +
                  MadeLog{}.text())
          .measurements;
  EXPECT_FALSE(rows.at(0).conditions.contains("network.queue_pairs"));
  EXPECT_TRUE(rows.at(2).conditions.contains("network.queue_pairs"));
}

TEST(PastedLogs, JsonThatIsCutOffIsARunThatDied) {
  const std::string whole =
      read_file(COLLSIM_SOURCE_DIR "/tests/data/cases/nccl-tests-output.json");
  EXPECT_FALSE(campaign_in(whole).runs.at(0)->failure);
  EXPECT_EQ(campaign_in(Json::parse(whole).dump(2)).measurements.size(), 2);
  const Campaign cut = campaign_in(whole.substr(0, whole.find("17925.7")));
  EXPECT_TRUE(campaign_in(whole.substr(0, whole.find("Ring"))).runs.at(0)->failure);
  EXPECT_EQ(cut.measurements.size(), 1);
  EXPECT_TRUE(cut.runs.at(0)->failure);
  EXPECT_THAT(cut.runs[0]->hosts, ElementsAre("node1", "node2"));
}

TEST(PastedLogs, HostsOfOneNameAreCountedByTheirDevices) {
  const Campaign read = campaign_in(MadeLog{{"worker", "worker", "worker"}}.text());
  EXPECT_EQ(read.measurements.at(0).nodes, 3);
  EXPECT_THAT(read.runs.at(0)->hosts, testing::IsEmpty());
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("same name")));
}

TEST(PastedLogs, AnotherKindOfFileIsRefusedByItsName) {
  for (const auto& [text, name] : std::vector<std::pair<std::string, std::string>>{
           {" #bytes  #iterations  BW peak[Gb/sec]\n 65536 5000 196.1\n", "perftest"},
           {"\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV12\t0-63\n", "nvidia-smi topo"},
           {"CA 'mlx5_0'\n\tPort 1:\n\t\tPhysical state: LinkUp\n", "ibstat"},
           {"<system version=\"1\">\n<cpu numaid=\"0\">\n", "NCCL's topology file"},
           {"a:1:1 [0] NCCL INFO Using network IB\nstep 1: loss 3.2\n", "NCCL's debug output"},
           {"{\"traceEvents\": []}", "Chrome's format"}}) {
    EXPECT_THAT(collsim::refusal_of([&] { campaign_in(text); }),
                AllOf(HasSubstr(name), Not(HasSubstr("hung"))));
  }
  const TemporaryFolder folder;
  const std::string log = folder.write("a.log", MadeLog{}.text());
  EXPECT_THAT(run_collsim({"validate", log, log}).err,
              HasSubstr("this is a log of nccl-tests, but a scenario comes first"));
  EXPECT_THAT(run_collsim({"fabric", log}).err, HasSubstr("this is a log of nccl-tests"));
}

}  // namespace
}  // namespace collsim
