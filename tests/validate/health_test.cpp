// What the health check reads in logs, from the command line.

#include "tests/validate/health_of.hpp"
#include "validate/comparison/prediction.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string info(const std::string& host, const std::string& message) {
  return fmt::format("{}:7:9 [0] NCCL INFO {}\n", host, message);
}

TEST(HealthCheck, JudgesEachRunAndGivesItsOwnFigures) {
  const Json health =
      health_of_text(MadeLog{}.text() + MadeLog{.busbw = 23}.text() + MadeLog{}.text());
  EXPECT_EQ(health["healthy"], false);
  EXPECT_THAT(health["findings"][0].get<std::string>(),
              AllOf(HasSubstr("about half"), HasSubstr("23 GB/s"), HasSubstr("made.log:23")));
  EXPECT_THAT(health["points"][2]["source"].get<std::string>(), testing::EndsWith("made.log:22"));
  const Json& run = health["runs"][1];
  EXPECT_EQ(run["status"], "slow");
  EXPECT_EQ(run["hosts"], Json({"node1", "node2"}));
  EXPECT_EQ(run["gpus"], Json({"NVIDIA A100-SXM4-80GB"}));
  EXPECT_EQ(run["settings"]["job.timing"], "queued");
  EXPECT_NEAR(run["share_of_usual"], 0.5, 1e-3);
  EXPECT_EQ(health_of_text(MadeLog{}.text())["suspects"], Json::array());
}

TEST(HealthCheck, NeverCallsARunHealthyThatDidNotFinish) {
  const MadeLog log;
  const std::string half = log.start() + MadeLog::header() + log.row(1 << 29);
  for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "the file is empty"},
           {log.start(), "hung or was killed"},
           {"| NVIDIA-SMI 550 Driver Version: 550 |\nbash: all_reduce_perf: command not found\n",
            "was not found"},
           {half, "was to reach 1GiB and stopped after 512MiB, so it probably hung"},
           {half + "  1073741824 268435456 float sum -1", "stopped after 512MiB"},
           {half + "slurmstepd: error: *** JOB 7 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\n",
            "its time limit"},
           {half + log.row(1 << 30) + "node2: Test timeout (60s) common.cu:9\n", "a call hung"},
           {log.text() + "srun: error: Node failure on node2\n", "a node failed"},
           {log.text() + "ssh: connect to host node2 port 22: No route to host\n",
            "could not reach a host"},
           {half + log.text(), "stopped after 512MiB"},
           {log.start() + log.text(), "printed no row"},
           {log.text() + "mpirun noticed that process rank 1 exited on signal 9\n",
            "a rank was killed"},
           {"all_reduce_perf: error while loading shared libraries\n" + log.text(),
            "LD_LIBRARY_PATH"}}) {
    const Json health = health_of_text(text);
    EXPECT_EQ(health["healthy"], false) << text;
    EXPECT_THAT(words_in(health), AllOf(StartsWith("Not healthy"), HasSubstr(why))) << text;
  }
  // The table is whole without its footer, and where memory set its end.
  EXPECT_EQ(health_of_text(half + log.row(1 << 30))["healthy"], true);
  EXPECT_EQ(
      health_of_text(log.start() + "# Reducing maxBytes to 900000000 due to memory limitation\n" +
                     MadeLog::header() + log.row(1 << 29))["healthy"],
      true);
}

TEST(HealthCheck, DoesNotVouchForABandwidthThatNoRunChecked) {
  const MadeLog log{.busbw = 0.3};
  const Json health =
      health_of_text(log.start() + MadeLog::header() + log.row(4096) + MadeLog::footer());
  EXPECT_EQ(health["healthy"], false);
  EXPECT_EQ(health["verdict"], "Inconclusive: no run checked the bandwidth.");
}

TEST(HealthCheck, NamesTheHostThatALogBlames) {
  const std::string nics = "NET/IB : Using [0]mlx5_0:1/IB";
  for (const auto& [messages, why] : std::vector<std::pair<std::string, std::string>>{
           {info("node1", "Using network IB") + info("node2", "Using network Socket"),
            "TCP sockets"},
           {info("node2", "NET/OFI Selected Provider is tcp"), "TCP sockets"},
           {info("node1", nics + " [1]mlx5_1:1/IB") + info("node2", nics), "1 of a host's 2 NICs"},
           {info("node1", "Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA") +
                info("node2", "Channel 00/0 : 3[1] -> 0[0] [send] via NET/IB/0"),
            "without GPUDirect"},
           {"node2: Test CUDA failure common.cu:9 'uncorrectable ECC error encountered'\n",
            "a GPU's memory failed"}}) {
    const Json health =
        health_of_text(MadeLog{.messages = messages}.text(), {"host.ranks=2", "host.nics=2"});
    EXPECT_THAT(suspects_in(health), ElementsAre("node2")) << messages;
    EXPECT_THAT(words_in(health), AllOf(StartsWith("Not healthy"), HasSubstr(why)));
  }
}

/// Sound pairs of three hosts, and further logs by their names.
Json health_beside_sound_pairs(const std::map<std::string, std::string>& logs,
                               const std::string& domain = "") {
  const TemporaryFolder folder;
  for (int i = 0; i < 3; ++i) {
    const auto host = [&](int number) { return fmt::format("node{}{}", 1 + (number % 3), domain); };
    folder.write(fmt::format("{}.log", i), MadeLog{.hosts = {host(i), host(i + 1)}}.text());
  }
  for (const auto& [name, text] : logs) folder.write(name, text);
  return health_json({a100_cluster, folder.path()});
}

TEST(HealthCheck, DoesNotBlameAHostForReportingTheLossOfAPeer) {
  const auto lost_by = [](const std::string& host) {
    return host +
           ": Test NCCL failure common.cu:9 'remote process exited or there was a network error'\n";
  };
  const std::string warning = "node1:7:9 [0] misc/socket.cc:50 NCCL WARN ";
  for (const std::string& text :
       {lost_by("node1"), std::string("node1: Test timeout (60s) common.cu:9\n"),
        warning + "NET/IB : Got completion from peer 10.0.0.4<4711> with error 12\n" +
            lost_by("node1")}) {
    const Json health = health_beside_sound_pairs({{"slurm-7.out", text}});
    EXPECT_EQ(health["healthy"], false);
    EXPECT_THAT(suspects_in(health), IsEmpty()) << text;
    EXPECT_THAT(words_in(health), HasSubstr("node1 only reports the loss of a peer"));
  }
  for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
           {"node1_node4.out", lost_by("node1")},
           {"7.out", lost_by("node1") + lost_by("node4")},
           {"7.out", warning + "socketProgress: Connection closed by remote peer node4<4711>\n" +
                         lost_by("node1")},
           {"7.out", lost_by("node1") + "node4: Test CUDA failure common.cu:9 'unknown error'\n"},
           {"7.out", "ssh: connect to host node4 port 22: No route to host\n"},
           {"7.out", lost_by("node1") + "srun: error: Node failure on node4\n"}}) {
    EXPECT_THAT(suspects_in(health_beside_sound_pairs({{name, text}})), ElementsAre("node4"))
        << text;
  }
}

TEST(HealthCheck, KnowsAHostWithAndWithoutItsDomain) {
  const auto slow = [](const std::string& one, const std::string& other) {
    return MadeLog{.hosts = {one, other}, .busbw = 36}.text();
  };
  EXPECT_THAT(suspects_in(health_beside_sound_pairs({{"node1_node4.log", ""}}, ".hpc")),
              ElementsAre("node4"));
  EXPECT_THAT(suspects_in(health_beside_sound_pairs({{"a.log", slow("node1.hpc", "node4.hpc.org")},
                                                     {"b.log", slow("node2", "node4.hpc")}})),
              ElementsAre("node4.hpc"));
  const Json two =
      health_beside_sound_pairs({{"a.log", slow("node1", "node4.east")},
                                 {"b.log", slow("node2", "node4.east")},
                                 {"c.log", MadeLog{.hosts = {"node3", "node4.west"}}.text()}});
  EXPECT_THAT(suspects_in(two), ElementsAre("node4.east"));
  EXPECT_THAT(two["suspects"][0]["reason"].get<std::string>(), StartsWith("both of its runs"));
}

TEST(HealthCheck, FindsALoneRunSlowInPlaceOrAtAllSizesButTheLast) {
  const MadeLog sound;
  const MadeLog slow{.busbw = 15};
  const Json lagging = health_of_text(MadeLog{.in_place_busbw = 23}.text());
  EXPECT_EQ(lagging["healthy"], false);
  EXPECT_THAT(words_in(lagging), HasSubstr("1GiB in place reaches 23 GB/s, about half"));
  const Json late = health_of_text(sound.start() + MadeLog::header() + slow.row(1 << 28) +
                                   slow.row(1 << 29) + sound.row(1 << 30) + MadeLog::footer());
  EXPECT_EQ(late["healthy"], false);
  EXPECT_THAT(words_in(late), testing::ContainsRegex("on 4 ranks: 15 GB/s, against 4[0-9][.]"));
}

TEST(HealthCheck, GivesTheFiguresOfTheRowInWhichAHostIsSlow) {
  const auto with = [](const char* partner) {
    return MadeLog{.hosts = {partner, "node4"}, .in_place_busbw = 36.8}.text();
  };
  const Json health =
      health_beside_sound_pairs({{"a.log", with("node1")}, {"b.log", with("node2")}});
  EXPECT_THAT(suspects_in(health), ElementsAre("node4"));
  EXPECT_THAT(words_in(health),
              HasSubstr("1GiB in place on 4 ranks reaches 36.8 GB/s, against 46"));
  const Json& run = health["runs"][3];
  EXPECT_EQ(run["in_place"], true);
  EXPECT_NEAR(run["busbw_GBps"], 36.8, 0.01);
  EXPECT_NEAR(run["share_of_usual"], 0.8, 1e-3);
}

TEST(HealthCheck, DoesNotAskAnotherMachineForTheScenariosGpuDirect) {
  const auto sends = [](const char* host, const char* how) {
    return info(host, std::string("Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0") + how);
  };
  const auto verdict_with = [&](const char* how) {
    const MadeLog log{.messages = sends("node1", how) + sends("node2", ""),
                      .model = "Tesla V100-SXM2-32GB"};
    return health_of_text(log.text())["verdict"].get<std::string>();
  };
  EXPECT_THAT(verdict_with(""), StartsWith("Inconclusive: the logs are of another GPU"));
  EXPECT_THAT(verdict_with("/GDRDMA"), HasSubstr("without GPUDirect RDMA. Suspect node2"));
}

TEST(HealthCheck, GivesStatedCausesFirstAndNoneThatTheLogRulesOut) {
  const auto words = [](const std::string& messages) {
    return words_in(health_of_text(MadeLog{.busbw = 5, .messages = messages}.text(),
                                   {"host.ranks=2", "host.nics=2"}));
  };
  EXPECT_THAT(words(""), AllOf(HasSubstr("TCP"), HasSubstr("NICs that are down"),
                               HasSubstr("RDMA that is off")));
  EXPECT_THAT(words(info("node1", "Using network IB") +
                    info("node1", "NET/IB : Using [0]a:1/IB [1]b:1/IB") +
                    info("node1", "Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA")),
              AllOf(HasSubstr("PCIe ACS"), Not(HasSubstr("TCP")),
                    Not(HasSubstr("NICs that are down")), Not(HasSubstr("that is off"))));
  EXPECT_THAT(words(info("node1", "NCCL_IB_DISABLE set by environment to 1.")),
              AllOf(HasSubstr("The cause: line 8 says that NCCL_IB_DISABLE=1 is set"),
                    Not(HasSubstr("Usual"))));
  const Json warned =
      health_of_text(MadeLog{.messages = "node1:7:9 [0] misc/a.cc:1 NCCL WARN Odd\n"}.text());
  EXPECT_EQ(warned["healthy"], true);
  EXPECT_THAT(words_in(warned), HasSubstr("made.log:8: NCCL WARN Odd"));
}

TEST(HealthCheck, SocketsAreNoFaultOnOneNodeOrWhereTheScenarioHasThem) {
  const std::string sockets = info("node1", "Using network Socket");
  EXPECT_EQ(health_of_text(MadeLog{{"node1"}, 200, sockets, 8}.text())["healthy"], true);
  EXPECT_THAT(
      words_in(health_of_text(MadeLog{.messages = sockets}.text(), {"network.transport=tcp"})),
      Not(HasSubstr("sockets")));
}

TEST(HealthCheck, DoesNotJudgeOneGpuByAnother) {
  const Json health = health_of_text(MadeLog{.busbw = 20, .model = "NVIDIA H100 80GB HBM3"}.text());
  EXPECT_EQ(health["healthy"], false);
  EXPECT_THAT(words_in(health),
              AllOf(StartsWith("Inconclusive"), HasSubstr("host.preset=dgx-h100")));
}

TEST(HealthCheck, RemarksOnAGpuOfTheSameGeneration) {
  EXPECT_THAT(
      words_in(health_of_text(MadeLog{.model = "NVIDIA H200"}.text(), {"host.preset=dgx-h100"})),
      AllOf(StartsWith("Healthy"), HasSubstr("whose preset is dgx-h200")));
}

TEST(HealthCheck, JudgesARunThatWasGivenOneNicByThatNic) {
  const std::string command = "NCCL_IB_HCA=mlx5_3 NCCL_ALGO=Ring srun all_reduce_perf\n";
  EXPECT_EQ(health_of_text(command + MadeLog{.busbw = 23, .gpus = 8}.text())["healthy"], true);
  EXPECT_THAT(words_in(health_of_text(command + MadeLog{.busbw = 12, .gpus = 8}.text())),
              AllOf(StartsWith("Not healthy"), Not(HasSubstr("of the 8"))));
}

TEST(HealthCheck, TakesARingAtLineRateForHealthy) {
  // Four NICs of 100 Gb/s carry 50 GB/s. A tree on two nodes would have a higher bus bandwidth.
  const Overrides p4d{"host.preset=aws-p4d", "fabric.bandwidth=100Gbps", "network.transport=efa",
                      "fabric.routing=spray"};
  EXPECT_EQ(health_of_text(MadeLog{.busbw = 44, .gpus = 8}.text(), p4d)["healthy"], true);
  EXPECT_EQ(health_of_text(MadeLog{.busbw = 34, .gpus = 8}.text(), p4d)["healthy"], false);
}

TEST(HealthCheck, KnowsATestWithoutMpiHoweverItsProcessesPrint) {
  const MadeLog a{.hosts = {"a"}, .busbw = 200, .gpus = 4};
  const MadeLog b{.hosts = {"b"}, .busbw = 200, .gpus = 4};
  const std::string rows = a.row(1 << 29) + b.row(1 << 29) + a.row(1 << 30) + b.row(1 << 30);
  const MadeLog lone{.hosts = {"a"}, .gpus = 1};
  for (const Json& health :
       {health_of_text(a.start() + MadeLog::header() + b.start() + MadeLog::header() + rows),
        health_of_text(a.text() + b.text(), {"--nodes", "2"}),
        health_of_text(lone.text() + lone.text())}) {
    EXPECT_EQ(health["verdict"], "Inconclusive: the test was built without MPI.");
    EXPECT_EQ(health["runs"].size(), 2);
  }
  EXPECT_EQ(health_of_text(a.text() + b.text())["healthy"], true);
}

TEST(HealthCheck, ReadsAFolderWhoseBrokenLogsAreEvidence) {
  const TemporaryFolder folder;
  for (int a = 1; a <= 5; ++a) {
    for (int b = a + 1; b <= 5; ++b) {
      const MadeLog log{{fmt::format("gpu-{}", a), fmt::format("gpu-{}", b)}};
      // The host that never starts is in no list of devices.
      folder.write(fmt::format("pair_gpu-{}_gpu-{}.log", a, b), a == 3 || b == 3 ? "" : log.text());
      folder.write(fmt::format("pair_gpu-{}_gpu-{}.err", a, b), "");
    }
  }
  folder.write("README.md", "An error in these is a segmentation fault.\n");
  const Json health = health_json({a100_cluster, folder.path()});
  EXPECT_THAT(suspects_in(health), ElementsAre("gpu-3"));
  EXPECT_EQ(
      health_json({a100_cluster, folder.path("README.md"), folder.path("pair_gpu-1_gpu-2.err"),
                   folder.path("pair_gpu-1_gpu-2.log")})["healthy"],
      true);
  const Finished screen = run_collsim({"validate", a100_cluster, folder.path()});
  EXPECT_THAT(screen.out,
              AllOf(StartsWith("Not healthy"), HasSubstr("10 runs on 5 hosts: 6 ok, 4 failed")));
  EXPECT_LT(lines_of(screen.out).size(), 24);
  EXPECT_THAT(run_collsim({"import", folder.path()}).err, HasSubstr("4 runs did not finish"));
}

TEST(HealthCheck, SimulatesEachDistinctJobOnce) {
  const TemporaryFolder folder;
  for (int pair = 0; pair < 50; ++pair) {
    const MadeLog log{{fmt::format("a{}", pair), fmt::format("b{}", pair)}, 40.0 + pair};
    folder.write(fmt::format("{}.log", pair), log.text());
  }
  std::size_t simulations = 0;
  const Predictor predictor{1, [&](std::size_t /*done*/, std::size_t /*all*/) { ++simulations; }};
  const Measurements rows = read_campaign({folder.path()}, {}).measurements;
  EXPECT_EQ(predictor(cluster_of(load_scenario(a100_cluster)), rows).size(), 100);
  EXPECT_EQ(simulations, 2);
}

TEST(HealthCheck, TheTutorialShowsWhatItsExamplePrints) {
  const std::string printed =
      run_collsim({"validate", a100_cluster, "collsim:scenarios/logs/pairs"}).out;
  EXPECT_THAT(printed, HasSubstr("Suspect node3."));
  EXPECT_THAT(read_file(COLLSIM_SOURCE_DIR "/docs/tutorial.md"),
              HasSubstr(printed.substr(0, printed.find(" See "))));
}

TEST(HealthCheck, FindsTheSameInAnImportedTable) {
  const TemporaryFolder folder;
  const auto imported = [&](const std::string& name) {
    return folder.write(
        "table.csv", run_collsim({"import", COLLSIM_SOURCE_DIR "/tests/data/cases/" + name}).out);
  };
  EXPECT_THAT(suspects_in(health_json({a100_cluster, imported("one-slow-node.log")})),
              ElementsAre("node1"));
  EXPECT_EQ(
      health_json({a100_cluster, imported("split-shared-nics.log"), "host.nics=4"})["healthy"],
      true);
}

TEST(HealthCheck, TakesRacksFromTheFabricAndRailsFromTheGpus) {
  const TemporaryFolder folder;
  std::string racks;
  std::string rails;
  for (int a = 0; a < 9; ++a) {
    for (int b = a + 1; b < 9; ++b) {
      const std::vector hosts{fmt::format("n{}", a), fmt::format("n{}", b)};
      racks += MadeLog{hosts, a < 3 ? 30.0 : 46.0}.text();
      for (int gpu = 0; gpu < 2; ++gpu)
        rails += MadeLog{hosts, gpu == 1 ? 12.0 : 22.0, "", 1, gpu}.text();
    }
  }
  const std::string tree =
      folder.write("topology.conf",
                   "SwitchName=s0 Nodes=n[0-2]\nSwitchName=s1 Nodes=n[3-5]\nSwitchName=s2 "
                   "Nodes=n[6-8]\nSwitchName=top Switches=s[0-2]\n");
  const Json by_rack =
      health_of_text(racks, {"fabric.topology=file", "fabric.hosts=9", "fabric.file=" + tree});
  EXPECT_THAT(suspects_in(by_rack), ElementsAre("n0,n1,n2"));
  EXPECT_THAT(words_in(by_rack), HasSubstr("the rack under s0"));
  EXPECT_THAT(words_in(health_of_text(rails)), HasSubstr("Suspect the rail of GPU 0000:20:00."));
}

TEST(HealthCheck, RealHealthyClustersAreHealthy) {
  const char* root = std::getenv("COLLSIM_MEASUREMENTS");
  if (root == nullptr) GTEST_SKIP() << "COLLSIM_MEASUREMENTS is not set";
  const auto health_of = [&](const char* cluster, const char* logs) {
    return health_json({fmt::format("collsim:scenarios/clusters/{}.yaml", cluster),
                        fmt::format("{}/{}", root, logs), "--nodes", "2"});
  };
  const Json pairs = health_of("dgx-h100", "h100-pairs");
  EXPECT_EQ(pairs["runs"].size(), 180);
  EXPECT_THAT(words_in(pairs), HasSubstr("no fault: cnode3-002, cnode3-003, cnode3-009, by "));
  // The source names 008 too. With the other six hosts, its logs have 45.9 GB/s against their 46.1.
  EXPECT_THAT(words_in(pairs), HasSubstr("Next is cnode3-008, by 0."));
  for (const Json& health : {pairs, health_of("aws-p4d", "aws-efa/p4d_allreduce_n2_g8.log"),
                             health_of("aws-p4d", "aws-efa/p4de_allreduce_n2_g8.txt"),
                             health_of("aws-p5", "aws-efa/p5_allreduce_n2_g8.txt")}) {
    EXPECT_EQ(health["healthy"], true) << words_in(health);
    EXPECT_THAT(suspects_in(health), IsEmpty());
  }
}

}  // namespace
}  // namespace collsim
