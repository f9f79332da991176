#include "validate/fit/calibration.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"
#include "topologies/topology.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/least_squares.hpp"
#include "validate/fit/ranges.hpp"
#include "validate/health/health.hpp"

namespace collsim {
namespace {

using testing::Contains;
using testing::HasSubstr;

Settings cluster(const Overrides& overrides) {
  return cluster_of(make_scenario(overrides));
}

/// What a cluster would measure, for every combination. Sizes grow by `factor` from 8 B to 2 GiB.
Measurements measure(const Settings& truth, const std::vector<std::string>& algorithms,
                     const std::vector<int>& node_counts, int per_node, int factor) {
  Measurements runs;
  for (const std::string& algorithm : algorithms) {
    for (const int nodes : node_counts) {
      for (std::int64_t size = 8; size <= std::int64_t{2} << 30; size *= factor) {
        runs.push_back({.algorithm = algorithm,
                        .nodes = nodes,
                        .ranks = nodes * per_node,
                        .size = {size},
                        .source = "made"});
      }
    }
  }
  const std::vector<Prediction> times = Predictor{2}(truth, runs);
  for (std::size_t i = 0; i < runs.size(); ++i) runs[i].time_us = times[i].time_us.value_or(0);
  return runs;
}

/// Normal noise of 5%, and every 25th point three times too slow.
Measurements noisy(Measurements runs) {
  Random random({7});
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const double radius = std::sqrt(random.exponential(2));
    runs[i].time_us *= (1 + (0.05 * radius * std::cos(2 * std::numbers::pi * random.uniform()))) *
                       (i % 25 == 11 ? 3 : 1);
  }
  return runs;
}

Calibration fit_to(const Overrides& rough, const Measurements& runs) {
  return calibrate(cluster(rough), runs, 2, [](const std::string& /*progress*/) {});
}

std::vector<Point> points_of(const Settings& settings, const Measurements& runs) {
  std::vector<std::string> warnings;
  return compare(runs, Predictor{2}(settings, runs), warnings);
}

double number_of(const Settings& settings, const std::string& key) {
  const Value value = settings.assignments().at(key).value;
  if (const auto* time = std::get_if<Time>(&value)) return time->us();
  if (const auto* rate = std::get_if<Rate>(&value)) return rate->bytes_per_second / 1e9;
  return std::get<double>(value);
}

std::string remedy_for(const Calibration& calibration, const std::string& key) {
  return std::ranges::find(calibration.findings, key, &Finding::key)->remedy;
}

TEST(PointToPoint, JobsGiveTheTimeOfOneTransfer) {
  const Overrides pair{"fabric.topology=star", "fabric.hosts=2", "fabric.bandwidth=1GB/s",
                       "network.header=0", "job.size=1kB"};
  // 2 us across the switch, and 1 us for the bytes.
  EXPECT_NEAR(time_us(pair + Overrides{"job.collective=pingpong"}), 3, 1e-6);
  EXPECT_NEAR(time_us(pair + Overrides{"job.collective=sendrecv", "fabric.hosts=5"}), 3, 1e-6);
  EXPECT_NEAR(time_us(pair + Overrides{"job.collective=bandwidth"}), (2 + 64 + 2) / 64.0, 1e-3);
  EXPECT_NEAR(time_us(pair + Overrides{"job.collective=pingpong", "host.nic_efficiency=25%"}), 6,
              1e-6);
}

TEST(Hosts, CachesSpeedUpTheShareOfAVectorThatTheyHold) {
  const Overrides node{"fabric.hosts=1", "host.ranks=2",         "host.link_bandwidth=1GB/s",
                       "host.cache=2MB", "host.cache_speedup=4", "job.collective=pingpong"};
  EXPECT_NEAR(time_us(node + Overrides{"job.size=1MB"}), 250, 1e-3);
  EXPECT_NEAR(time_us(node + Overrides{"job.size=3MB"}), 250 + 2000, 1e-3);
}

TEST(Hosts, AnNcclTreeCutsThroughInsideANode) {
  const Overrides chain{"fabric.hosts=1",  "host.ranks=8",
                        "host.gpu=hopper", "host.channel_bandwidth=8GB/s",
                        "job.size=16kB",   "job.algorithm=nccl-tree:protocol=ll:channels=1"};
  // LL moves 1 GB/s here. Of 14 hops the last waits for the whole chunk, the others for 256 B.
  EXPECT_NEAR(time_us(chain), 16 + (13 * 0.256), 1e-3);
  EXPECT_NEAR(time_us(chain + Overrides{"host.nccl.ll_speed=4", "host.nccl.tree_speed=0.5"}),
              time_us(chain) / 2, 1e-3);
}

TEST(Hosts, ANicWaitsForItsKernelAndATreeHasLatenciesOfItsOwn) {
  const Overrides pair{"fabric.topology=star",
                       "fabric.hosts=2",
                       "fabric.bandwidth=1GB/s",
                       "fabric.latency=0",
                       "network.header=0",
                       "host.gpu=hopper",
                       "host.channel_bandwidth=8GB/s",
                       "job.size=16kB",
                       "job.algorithm=nccl-tree:protocol=ll:channels=1"};
  // Up and down: 16 us in the kernel, then twice the bytes on the link.
  EXPECT_NEAR(time_us(pair), 2 * (16 + 32), 1e-3);
  EXPECT_NEAR(time_us(pair + Overrides{"host.proxy_hop=5us", "host.nccl.tree_proxy=3"}),
              2 * (16 + 32 + 15), 1e-3);
  const Overrides node{"fabric.hosts=1",      "host.ranks=4",         "host.gpu=hopper",
                       "host.kernel_hop=1us", "host.nccl.tree_hop=2", "job.size=4"};
  EXPECT_NEAR(time_us(node + Overrides{"job.algorithm=nccl-tree:protocol=ll"}), 6 * 2, 1e-3);
  EXPECT_NEAR(time_us(node + Overrides{"job.algorithm=nccl-ring:protocol=ll"}), 6, 1e-3);
}

TEST(Hosts, TheSlowestOfMoreNicsIsSlower) {
  const Overrides shift{"fabric.topology=star",    "fabric.hosts=16",  "fabric.bandwidth=1GB/s",
                        "fabric.latency=0",        "network.header=0", "host.nic_spread=10%",
                        "job.collective=sendrecv", "job.size=100kB"};
  EXPECT_NEAR(time_us(shift + Overrides{"job.ranks=2"}), 100, 1e-3);
  EXPECT_NEAR(time_us(shift), 130, 1e-3);
}

TEST(Predictions, AddTheTimingOverheadOnlyToSingleCallsOfMpi) {
  const Measurements runs{{.algorithm = "ring", .nodes = 2, .ranks = 2, .size = {8}},
                          {.algorithm = "nccl", .nodes = 2, .ranks = 2, .size = {8}},
                          {.collective = Collective::pingpong,
                           .algorithm = "mpi",
                           .nodes = 2,
                           .ranks = 2,
                           .size = {8}}};
  const std::vector<Point> plain = points_of(cluster({}), runs);
  const std::vector<Point> timed = points_of(cluster({"calibration.timing_overhead=7us"}), runs);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    EXPECT_NEAR(timed[i].predicted_us - plain[i].predicted_us, i == 0 ? 7 : 0, 1e-6);
  }
}

TEST(LeastSquares, IgnoresAnOutlierAndKeepsToItsBounds) {
  const fit::Objective level{[](const fit::Vector& x) {
                               return fit::Vector{x[0] - 1, x[0] - 1, x[0] - 1,
                                                  x[0] - 1, x[0] - 9, x[1] - 5};
                             },
                             {0, 0, 3},
                             {100, 100, 0.5},
                             {-9, -9, -9},
                             {9, 2, 9}};
  const fit::Vector best = fit::minimise(level, {0, 0, 0}, 200);
  EXPECT_NEAR(best[0], 1, 0.05) << "the mean is 2.6";
  EXPECT_EQ(best[1], 2);
  EXPECT_NEAR(best[2], 3, 0.05);
  EXPECT_NEAR(std::sqrt(fit::covariance(level, best)[2][2]), 0.5, 1e-6)
      << "no measurement depends on it";
}

TEST(Calibration, RecoversAGpuClusterFromNoisyRunsWithOutliers) {
  const Overrides rough{"host.preset=dgx-a100", "host.ranks=4", "host.nics=4",
                        "fabric.bandwidth=200G", "fabric.topology=star"};
  const Settings truth =
      cluster(rough + Overrides{"host.nic_efficiency=0.6", "host.kernel_hop=0.9us",
                                "host.kernel_sync=9us", "host.proxy_hop=5us",
                                "host.link_bandwidth=150GB/s", "fabric.latency=0.5us"});
  const Calibration calibration =
      fit_to(rough, noisy(measure(truth, {"nccl-ring", "nccl-tree"}, {1, 2, 4}, 4, 4)));
  EXPECT_THAT(number_of(calibration.profile, "host.nic_efficiency"), within(0.05, 0.6));
  EXPECT_THAT(number_of(calibration.profile, "host.link_bandwidth"), within(0.1, 150));
  EXPECT_THAT(number_of(calibration.profile, "host.kernel_hop"), within(0.15, 0.9));
  EXPECT_THAT(number_of(calibration.profile, "host.kernel_sync"), within(0.15, 9));
  // On one switch only the sum of the hosts' and the links' latency shows.
  EXPECT_THAT(number_of(calibration.profile, "host.proxy_hop") +
                  (2 * number_of(calibration.profile, "fabric.latency")),
              within(0.15, 6));
  EXPECT_EQ(remedy_for(calibration, "host.nic_efficiency"), "");
  EXPECT_THAT(remedy_for(calibration, "fabric.latency"), HasSubstr("leaf switch"));
  EXPECT_LT(Errors(points_of(calibration.profile, measure(truth, {"nccl"}, {16}, 4, 16))).median,
            0.05);
}

TEST(Calibration, RecoversACpuClusterAndNamesWhatNoRunUses) {
  const Overrides rough{"host.preset=cpu", "host.ranks=1", "host.nics=1", "fabric.topology=star"};
  const Settings truth =
      cluster(rough + Overrides{"host.nic_efficiency=0.5", "host.core_bandwidth=8GB/s",
                                "host.nic_latency=4us"});
  const Calibration calibration =
      fit_to(rough, noisy(measure(truth, {"ring", "recursive-doubling"}, {2, 8}, 1, 4)));
  EXPECT_THAT(number_of(calibration.profile, "host.nic_efficiency"), within(0.15, 0.5));
  EXPECT_THAT(number_of(calibration.profile, "host.core_bandwidth"), within(0.15, 8));
  EXPECT_THAT(remedy_for(calibration, "host.link_latency"), HasSubstr("inside a node"));
  EXPECT_LT(
      Errors(points_of(calibration.profile, measure(truth, {"rabenseifner"}, {64}, 1, 16))).median,
      0.05);
}

TEST(Calibration, FindsTheLeavesThatTheScenarioLeavesOpen) {
  const Overrides rough{"host.preset=cpu", "host.ranks=1", "host.nics=1",
                        "fabric.routing=adaptive"};
  const auto alltoalls = [](const Settings& truth) {
    Measurements runs = measure(truth, {"direct"}, {2, 4, 8, 16}, 1, 32);
    for (Measurement& run : runs) run.collective = Collective::alltoall;
    const std::vector<Prediction> times = Predictor{2}(truth, runs);
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i].time_us = times[i].time_us.value_or(0);
    return runs;
  };
  const Measurements runs =
      alltoalls(cluster(rough + Overrides{"fabric.hosts_per_leaf=4", "fabric.oversubscription=4"}));
  const Settings found = fit_to(rough, runs).profile;
  EXPECT_EQ(found.text_of("fabric.hosts_per_leaf"), "4");
  EXPECT_EQ(found[keys::oversubscription], 4);
  EXPECT_EQ(fit_to(rough + Overrides{"fabric.oversubscription=1"}, runs)
                .profile.text_of("fabric.hosts_per_leaf"),
            "16");
  EXPECT_FALSE(fit_to(rough, alltoalls(cluster(rough))).profile.given(keys::oversubscription));
}

TEST(Ranges, AddTheDoubtOfEachCostToTheNoiseOfTheRuns) {
  const Ranges ranges(
      cluster({"fabric.topology=star", "host.nic_efficiency=0.5", "calibration.max_nodes=2",
               "calibration.noise=0.1",
               "calibration.uncertainty=fabric.latency 0.3; host.nic_efficiency 0 0.02"}));
  const std::vector<double> factors =
      ranges.factors({{.algorithm = "ring", .nodes = 2, .ranks = 2, .size = {8}},
                      {.algorithm = "ring", .nodes = 2, .ranks = 2, .size = {1 << 30}}});
  // 80% of a normal distribution lies within 1.28 standard deviations. The manual adds 30%, and
  // 0.15.
  EXPECT_NEAR(std::log(factors[0]), std::hypot(1.3 * std::hypot(std::log(1.1), 1.28 * 0.3), 0.15),
              1e-3);
  EXPECT_NEAR(std::log(factors[1]), std::hypot(1.3 * std::hypot(std::log(1.1), 1.28 * 0.02), 0.15),
              1e-3);
  EXPECT_THROW(Ranges(cluster({"calibration.uncertainty=fabric.latency 1 2"})), InputError);
}

TEST(Errors, AreThoseOfTheSortedPoints) {
  std::vector<Point> points;
  for (const double predicted : {100, 90, 120, 70, 200}) {
    points.push_back({{.algorithm = std::to_string(predicted), .time_us = 100}, predicted});
  }
  EXPECT_NEAR(Errors(points).median, 0.2, 1e-9);
  EXPECT_NEAR(Errors(points).p90, 0.3 + (0.6 * 0.7), 1e-9);
  const Winners winners(std::vector<Point>{{{.algorithm = "a", .time_us = 10}, 1},
                                           {{.algorithm = "b", .time_us = 30}, 2},
                                           {{.algorithm = "c", .time_us = 20}, 3},
                                           {{.algorithm = "d", .nodes = 2, .time_us = 1}, 9}});
  EXPECT_EQ(winners.pairs, 3);
  EXPECT_EQ(winners.right, 2);
  EXPECT_NEAR(winners.worst_loss, 0.5, 1e-9);
}

TEST(Health, SaysHowMuchOfItsNicsAClusterReaches) {
  const Overrides dgx{"host.preset=dgx-a100", "host.nics=4", "fabric.bandwidth=200G"};
  const auto health_of = [&](const Overrides& fault) {
    return judge_health(cluster(dgx), points_of(cluster(dgx), measure(cluster(dgx + fault),
                                                                      {"nccl"}, {1, 2}, 8, 128)));
  };
  EXPECT_TRUE(health_of({}).is_healthy);
  EXPECT_TRUE(health_of({}).is_conclusive);
  EXPECT_FALSE(health_of({"host.nics=8"}).is_conclusive);
  const Health one_nic = health_of({"host.nics=1"});
  EXPECT_FALSE(one_nic.is_healthy);
  EXPECT_THAT(one_nic.findings, Contains(AllOf(HasSubstr("a quarter"), HasSubstr("NICs allow"),
                                               HasSubstr("1.0 of the 4"))));
  EXPECT_THAT(health_of({"host.link_bandwidth=20GB/s"}).findings,
              Contains(HasSubstr("NVLink is down")));
  EXPECT_THAT(health_of({"host.proxy_hop=50us"}).findings, Contains(HasSubstr("in place of RDMA")));
}

TEST(Health, NamesTheNicsThatALogMissesThoughThePredictionFollowsIt) {
  const Overrides dgx{"host.preset=dgx-a100", "host.nics=4"};
  Measurements runs = measure(cluster(dgx + Overrides{"host.nics=2"}), {"nccl"}, {2}, 8, 16384);
  for (Measurement& run : runs) run.conditions["host.nics"] = std::int64_t{2};
  const std::vector<Point> points = points_of(cluster(dgx), runs);
  EXPECT_NEAR(Errors(points).p90, 0, 1e-9);
  const Health health = judge_health(cluster(dgx), points);
  EXPECT_FALSE(health.is_healthy);
  EXPECT_THAT(health.findings, Contains(HasSubstr("found 2 of a host's 4 NICs")));
}

TEST(Health, DoesNotVouchForNicsThatTheRunHardlyLoads) {
  const Settings dgx = cluster({"host.preset=dgx-h100", "fabric.bandwidth=400G"});
  EXPECT_THAT(judge_health(dgx, points_of(dgx, measure(dgx, {"nccl"}, {2}, 8, 16384))).findings,
              AllOf(Contains(HasSubstr("NCCL_ALGO=Ring")), Not(Contains(HasSubstr("NICs allow")))));
}

/// Pingpongs of a link with 10 us and 1 GB/s.
const std::string table = R"(collective,algorithm,nodes,ranks,size_bytes,time_us
pingpong,mpi,2,2,1,10
pingpong,mpi,2,2,10000,20
pingpong,mpi,2,2,1000000,1010
pingpong,mpi,2,2,100000000,100010
)";

TEST(Commands, CalibrateWritesAProfileThatValidatesAndRuns) {
  const TemporaryFolder folder;
  const std::string rough = folder.write(
      "rough.yaml",
      "fabric: {bandwidth: 10G}\njob: {algorithm: [ring, 'direct:throttle=2'], size: 1MiB}");
  const std::string log = folder.write("small.csv", table);
  const std::string profile = folder.path("profile.yaml");
  EXPECT_EQ(run_collsim({"validate", rough, log, "--tolerance", "5%"}).status, 1);
  EXPECT_EQ(run_collsim({"calibrate", rough, log, "--output", log}).status, 2);
  EXPECT_EQ(
      run_collsim({"calibrate", rough, log, "fabric.latency=1us,2us", "--output", profile}).status,
      2);

  const Finished calibrated =
      run_collsim({"calibrate", rough, log, "--output", profile, "-j", "1"});
  ASSERT_EQ(calibrated.status, 0) << calibrated.err;
  EXPECT_THAT(calibrated.err, HasSubstr("round 1 of"));
  const std::string text = read_file(profile);
  EXPECT_THAT(text, AllOf(HasSubstr("sources: small.csv"), HasSubstr("median_error: ")));
  run_collsim({"calibrate", rough, log, "--output", profile, "-j", "3"});
  EXPECT_EQ(read_file(profile), text);

  const Finished validated =
      run_collsim({"validate", profile, log, "--tolerance", "5%", "--format", "json"});
  EXPECT_EQ(validated.status, 0) << validated.out;
  EXPECT_THAT(validated.out, AllOf(HasSubstr("\"p90_error\""), HasSubstr("\"measured_us\": 1010"),
                                   HasSubstr("\"extrapolation\": []")));
  const std::string more = folder.write("large.csv", table + "allreduce,ring,40,40,8,900\n");
  EXPECT_THAT(run_collsim({"validate", profile, more}).out,
              AllOf(HasSubstr("Extrapolating for 1 of 5"), HasSubstr("more nodes than 2")));
  EXPECT_THAT(run_collsim({"validate", profile, more, "--shard", "1/2"}).out,
              HasSubstr("over 2 points"));
  EXPECT_THAT(validated.out, AllOf(HasSubstr("\"low_us\""), HasSubstr("\"in_range\"")));
  EXPECT_THAT(run_collsim({"run", profile}).out,
              AllOf(HasSubstr("direct:throttle=2"), HasSubstr("80% of real runs")));
}

TEST(Commands, AProfileKeepsAnySourceAndSaysWhenItIsStretched) {
  const TemporaryFolder folder;
  const std::string profile = folder.path("profile.yaml");
  run_collsim({"calibrate", "/dev/null", folder.write("null", table), "fabric.topology=star",
               "--output", profile});
  EXPECT_EQ(load_scenario(profile).fixed().text_of("calibration.sources"), "null");
  const Overrides fitted{"run", profile, "job.collective=pingpong", "job.algorithm=mpi",
                         "job.size=1MB"};
  EXPECT_EQ(run_collsim(fitted).err, "");
  EXPECT_THAT(run_collsim(fitted + Overrides{"job.size=1GB"}).err,
              HasSubstr("not fitted to sizes above"));
  EXPECT_THAT(run_collsim(fitted + Overrides{"host.preset=dgx-h100"}).err,
              HasSubstr("still apply"));
}

TEST(Predictions, SizeAnyTopologyToTheMeasurement) {
  for (const std::string topology : {"star", "fat-tree", "dragonfly"}) {
    for (const int nodes : {3, 20}) {
      const Settings sized = sized_for(cluster({"fabric.k=4", "fabric.topology=" + topology}),
                                       {.nodes = nodes, .ranks = nodes});
      EXPECT_GE(plan_fabric(sized).hosts, nodes) << topology;
    }
  }
}

TEST(Commands, AToleranceIsNotMetByLeavingMeasurementsOut) {
  const TemporaryFolder folder;
  // Two steps, each of 2 us and 500 kB at 12.5 GB/s.
  const std::string log = folder.write("log.csv",
                                       "collective,algorithm,nodes,ranks,size_bytes,time_us\n"
                                       "allreduce,ring,2,2,1000000,84\nalltoall,ring,2,2,8,4\n");
  const Finished run =
      run_collsim({"validate", "/dev/null", log, "job.size=1GiB", "--tolerance=5%"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("only 1 of 2"), HasSubstr("job.size does not apply")));
}

TEST(Commands, ImportPrintsWhatItReadsBack) {
  const TemporaryFolder folder;
  const std::string osu = folder.write(
      "osu", "# OSU MPI Allreduce Latency Test v7.4\n# Size  Avg Latency(us)\n4  2.50\n");
  EXPECT_EQ(run_collsim({"import", osu}).status, 2);
  const std::string printed =
      run_collsim({"import", osu, "--nodes", "2", "--ranks", "8", "--algorithm", "ring"}).out;
  EXPECT_EQ(printed,
            "collective,algorithm,nodes,ranks,size_bytes,time_us,statistic,memory,wrong\nallreduce,"
            "ring,2,8,4,2.5,mean,host,0\n");
  EXPECT_EQ(run_collsim({"import", folder.write("table.csv", printed)}).out, printed);
}

}  // namespace
}  // namespace collsim
