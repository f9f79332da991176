#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

constexpr double link_bytes_per_us = 12'500;
constexpr double mib = 1 << 20;
const Overrides star{"fabric.topology=star", "fabric.hosts=8", "fabric.bandwidth=100Gbps",
                     "fabric.latency=1us", "network.header=0"};

class BothModels : public testing::TestWithParam<std::string> {
 protected:
  static double time_on(const Overrides& overrides) {
    return time_us(overrides + Overrides{"network.model=" + GetParam()});
  }
};
INSTANTIATE_TEST_SUITE_P(Flow, BothModels, testing::Values("flow", "simgrid"),
                         [](const auto& model) { return model.param; });

TEST_P(BothModels, MeetTheClosedFormsOnAStar) {
  const auto time = [](const std::string& algorithm) {
    return time_on(star + Overrides{"job.size=8MiB", "job.algorithm=" + algorithm});
  };
  const double whole = 8 * mib / link_bytes_per_us;
  EXPECT_NEAR(time("ring"), 14 * (2 + (whole / 8)), 0.01);
  EXPECT_NEAR(time("rabenseifner"), (6 * 2) + (2 * whole * 7 / 8), 0.01);
  EXPECT_NEAR(time("recursive-doubling"), 3 * (2 + whole), 0.01);
}

TEST_P(BothModels, ChargeAHeaderForEachPacket) {
  // 10,000 bytes are three packets.
  EXPECT_NEAR(time_on(star + Overrides{"job.collective=permutation", "job.size=10000",
                                       "network.header=100B"}),
              2 + (10'300 / link_bytes_per_us), 1e-4);
}

TEST_P(BothModels, TimeTwelveGigabytesRightly) {
  EXPECT_THAT(time_on(star + Overrides{"job.size=12.9GB", "job.algorithm=ring"}),
              within(1e-6, 14 * (2 + (12.9e9 / 8 / link_bytes_per_us))));
}

TEST_P(BothModels, ShareATrunkEqually) {
  // The last step sends four whole vectors each way through the one uplink.
  const double whole = mib / link_bytes_per_us;
  EXPECT_NEAR(time_on(star + Overrides{"fabric.topology=leaf-spine", "fabric.hosts_per_leaf=4",
                                       "fabric.oversubscription=4", "job.size=1MiB",
                                       "job.algorithm=recursive-doubling"}),
              (2 * (2 + whole)) + 4 + (4 * whole), 0.01);
}

TEST(Flow, AScatteredRingPaysTheOversubscription) {
  const Overrides fabric{"fabric.hosts=64", "fabric.oversubscription=4:1", "fabric.routing=spray",
                         "job.size=1GiB", "job.algorithm=ring"};
  const Row scattered = simulate(fabric + Overrides{"job.placement=scattered"});
  EXPECT_THAT(scattered.time_us.value_or(0) / time_us(fabric), within(0.01, 4));
  EXPECT_THAT(scattered.bottleneck, HasSubstr("congestion on leaf-spine links"));
}

TEST(Flow, ARowCountsMessagesAndBandwidthsAsNcclTestsDoes) {
  const Row row = simulate(star + Overrides{"job.size=8388611", "job.algorithm=ring"});
  EXPECT_EQ(row.size_bytes, 8 << 20);
  EXPECT_EQ(row.messages, 8 * 14);
  EXPECT_EQ(row.bytes_sent, 8 * 14 << 20);
  EXPECT_THAT(row.algbw.value_or(0), within(1e-4, 8 * mib / 1202.4e3));
  EXPECT_THAT(row.busbw.value_or(0), within(1e-4, 8 * mib / 1202.4e3 * 14 / 8));
  EXPECT_THAT(row.bottleneck, testing::StartsWith("host link bandwidth (98%)"));
}

TEST(Arrival, ALateRankDelaysTheEndByItsSkew) {
  const Overrides job = star + Overrides{"job.size=8MiB", "job.algorithm=ring"};
  for (const std::string pattern :
       {"first-late", "last-late", "ascending", "descending", "random"}) {
    const Row row =
        simulate(job + Overrides{"job.arrival.skew=5ms", "job.arrival.pattern=" + pattern});
    EXPECT_NEAR(row.time_us.value_or(0), 5000 + 1202.4, 0.1) << pattern;
    EXPECT_NEAR(row.after_last_arrival_us.value_or(0), 1202.4, 0.1) << pattern;
    EXPECT_THAT(row.bottleneck, testing::StartsWith("waiting for late ranks"));
  }
  const double one_message = 2 + (8 * mib / link_bytes_per_us);
  EXPECT_NEAR(time_us(job + Overrides{"job.arrival.imbalance=3"}), (3 * one_message) + 1202.4, 0.1);
}

Overrides random_scenario(int seed) {
  Random random(Seed{}.child(seed));
  const auto one_of = [&random](const char* key, std::vector<const char*> values) {
    return fmt::format("{}={}", key, values[random.below(static_cast<int>(values.size()))]);
  };
  const int hosts = 2 + random.below(39);
  return {fmt::format("seed={}", seed),
          fmt::format("fabric.hosts={}", hosts),
          fmt::format("job.ranks={}", 2 + random.below(hosts - 1)),
          fmt::format("job.size={}", 4 << random.below(24)),
          one_of("fabric.topology", {"star", "leaf-spine", "fat-tree"}),
          one_of("fabric.hosts_per_leaf", {"3", "4", "8"}),
          one_of("fabric.oversubscription", {"1", "2", "4"}),
          one_of("fabric.routing", {"static", "ecmp"}),
          one_of("fabric.bandwidth", {"10G", "100G", "400G"}),
          one_of("fabric.latency", {"0", "300ns", "5us"}),
          one_of("job.placement", {"packed", "scattered", "random"}),
          one_of("job.algorithm", {"ring", "rabenseifner", "recursive-doubling"}),
          one_of("job.arrival.pattern", {"random", "ascending", "first-late"}),
          one_of("job.arrival.skew", {"0", "30us"})};
}

TEST(Flow, AgreesWithSimGridOnRandomFabricsAndJobs) {
  for (int seed = 0; seed < 120; ++seed) {
    const Overrides scenario = random_scenario(seed);
    EXPECT_THAT(time_us(scenario),
                within(0.01, time_us(scenario + Overrides{"network.model=simgrid"})))
        << testing::PrintToString(scenario);
  }
}

TEST(Flow, NeverBeatsTheHostLinks) {
  for (int seed = 0; seed < 60; ++seed) {
    const Row row = simulate(random_scenario(seed) + Overrides{"fabric.bandwidth=100G"});
    EXPECT_LE(static_cast<double>(row.bytes_sent.value_or(INT64_MAX)) /
                  static_cast<double>(row.ranks.value_or(1)),
              row.time_us.value_or(0) * link_bytes_per_us)
        << seed;
  }
}

TEST(Flow, ItsToleranceCostsUnderOnePercentOnCrowdedLinks) {
  const Overrides fabric{"fabric.topology=fat-tree", "fabric.hosts=64", "fabric.oversubscription=4",
                         "job.placement=random", "job.size=16MiB"};
  int inexact = 0;
  for (const Overrides& job : {Overrides{"job.algorithm=direct:throttle=8"},
                               {"job.algorithm=direct:throttle=0", "job.collective=alltoall"},
                               {"job.algorithm=rabenseifner", "network.queue_pairs=8"}}) {
    for (const std::string seed : {"seed=1", "seed=2"}) {
      const Overrides scenario = fabric + job + Overrides{seed};
      const double exact = time_us(scenario + Overrides{"network.tolerance=0"});
      const double quick = time_us(scenario);
      EXPECT_THAT(quick, within(0.01, exact)) << testing::PrintToString(scenario);
      if (quick != exact) ++inexact;
    }
  }
  EXPECT_GT(inexact, 0) << "no link was crowded";
}

const Overrides long_ring = star + Overrides{"job.size=256MiB", "job.algorithm=ring"};

TEST(Tenants, AchieveTheLoadThatTheyOffer) {
  for (const std::string pattern : {"uniform", "permutation", "incast"}) {
    const Row row =
        simulate(long_ring + Overrides{"job.size=4GiB", "background.load=0.3",
                                       "background.fan_in=2", "background.pattern=" + pattern});
    EXPECT_NEAR(row.background_load.value_or(0), 0.3, 0.015) << pattern;
    EXPECT_THAT(row.bottleneck, HasSubstr("other tenants on host links"));
  }
}

TEST(Tenants, AgreeBetweenTheModels) {
  const Overrides busy = long_ring + Overrides{"job.size=16MiB", "background.load=0.4",
                                               "network.tolerance=0", "network.queueing=false"};
  EXPECT_THAT(time_us(busy), within(0.01, time_us(busy + Overrides{"network.model=simgrid"})));
}

TEST(Tenants, KeepTheirPathsWhenTheirTimingShifts) {
  const Overrides crowded{"fabric.hosts=32",
                          "fabric.hosts_per_leaf=8",
                          "fabric.oversubscription=4",
                          "background.load=0.8",
                          "job.algorithm=rabenseifner",
                          "job.size=8MiB",
                          "network.queueing=false",
                          "repeats=3"};
  const std::vector<Row> exact = simulate_all(crowded + Overrides{"network.tolerance=0"});
  const std::vector<Row> quick = simulate_all(crowded);
  for (std::size_t repeat = 0; repeat < exact.size(); ++repeat) {
    EXPECT_THAT(quick[repeat].time_us.value_or(0), within(0.01, exact[repeat].time_us.value_or(0)));
  }
}

TEST(Tenants, AreInSteadyStateWhenEvenTheShortestJobStarts) {
  // Each host link is a processor-sharing queue, which is busy for the offered share of the time.
  const std::vector<Row> rows = simulate_all(
      {"fabric.topology=star", "fabric.hosts=256", "job.ranks=2", "job.size=4", "repeats=8",
       "background.pattern=permutation", "background.load=0.6", "background.flow_size=64MiB"});
  double mean = 0;
  for (const Row& row : rows) mean += row.background_load.value_or(0) / 8;
  EXPECT_NEAR(mean, 0.6, 0.04);
}

TEST(Tenants, AreBackWhenAJobHasWaitedOutATimeout) {
  const Overrides quiet = long_ring + Overrides{"network.transport=infiniband"};
  const Overrides busy = quiet + Overrides{"background={load: 0.4, flow_size: 32KiB}"};
  const Row row = simulate(busy + Overrides{"faults.0={link: host0, at: 10us, duration: 10ms}"});
  // NCCL_IB_TIMEOUT=20, and then nearly all of the job.
  const double after_timeout = row.time_us.value_or(0) - (4.096 * (1 << 20));
  EXPECT_THAT(after_timeout, within(0.1, time_us(busy)));
  EXPECT_GT(after_timeout, 1.3 * time_us(quiet));
  EXPECT_NEAR(row.background_load.value_or(0), 0.4, 0.03);
}

TEST(Tenants, FillAnOverloadedFabricAndNoMore) {
  // 48 of a host's 63 peers are behind the uplinks, which carry an eighth of the host links' rate.
  const Overrides overloaded{"fabric.hosts=64", "fabric.oversubscription=8", "fabric.routing=spray",
                             "background.load=0.9", "job.algorithm=rabenseifner"};
  const Row row = simulate(overloaded + Overrides{"job.size=16MiB"});
  EXPECT_THAT(row.background_load.value_or(0), within(0.1, 63.0 / 48 / 8));
  // A backlog that grew for ever would slow a longer job more than in proportion.
  EXPECT_THAT(time_us(overloaded + Overrides{"job.size=64MiB"}) / row.time_us.value_or(0),
              within(0.15, 4));
}

const Overrides one_flow =
    star + Overrides{"fabric.hosts=2", "job.collective=permutation", "job.size=12.5MB"};

TEST(Faults, ASlowOrDeadLinkCostsTheBytesThatItMissesAndTheWaitForARetry) {
  const Overrides fault = one_flow + Overrides{"faults.0.link=host1", "faults.0.at=100us"};
  EXPECT_NEAR(time_us(one_flow + Overrides{"faults.0.link=host1", "faults.0.bandwidth=25G"}), 4002,
              0.01);
  EXPECT_NEAR(time_us(fault + Overrides{"faults.0.bandwidth=50G", "faults.0.duration=400us"}), 1202,
              0.01);
  // The sender tries again after 1 ms, and after 2 ms more.
  EXPECT_NEAR(time_us(fault + Overrides{"faults.0.duration=2ms", "fabric.reroute_delay=1s"}), 4002,
              0.01);
  EXPECT_NEAR(time_us(fault + Overrides{"faults.0.duration=50us", "faults.0.period=200us",
                                        "faults.0.count=3"}),
              1152, 0.01);
}

TEST(Faults, FlowsWaitForRoutingToAvoidADeadUplink) {
  const Overrides two_spines =
      one_flow + Overrides{"fabric.topology=leaf-spine", "fabric.hosts=4",
                           "fabric.hosts_per_leaf=2",    "fabric.routing=static",
                           "job.placement=[0, 2]",       "fabric.reroute_delay=3ms",
                           "faults.0.link=leaf0-spine0", "faults.0.at=500us",
                           "network.first_timeout=1.1ms"};
  const Row row = simulate(two_spines);
  EXPECT_NEAR(row.time_us.value_or(0), 1000 + 1100 + 2200 + 4, 0.01);
  EXPECT_THAT(row.bottleneck, testing::StartsWith("recovery from loss or faults"));
}

TEST(Faults, AFlappingLinkCostsOnlyItsOutagesWhateverRoutingsDelay) {
  const Overrides flapping =
      one_flow + Overrides{"faults.0.at=100us", "faults.0.duration=50us", "faults.0.period=200us"};
  const Overrides trunk{"fabric.topology=leaf-spine", "fabric.hosts_per_leaf=1",
                        "faults.0.link=leaf0-spine0"};
  // 992 us of sending need the first 100 us and six stretches of 150, each after an outage.
  for (const std::string delay : {"190us", "200us", "400us", "410us"}) {
    const Overrides routed =
        flapping + Overrides{"fabric.reroute_delay=" + delay, "job.size=12.4MB"};
    EXPECT_NEAR(time_us(routed + Overrides{"faults.0.link=host1"}), 992 + 300 + 2, 0.01) << delay;
    EXPECT_NEAR(time_us(routed + trunk), 992 + 300 + 4, 0.01) << delay;
  }
  EXPECT_NEAR(time_us(one_flow + Overrides{"faults.0.link=host1", "faults.0.at=100us",
                                           "faults.0.duration=11ms"}),
              1002 + 1000 + 2000 + 4000 + 8000, 0.01);
}

TEST(Faults, ANicKeepsItsEfficiencyOnASlowLink) {
  const Overrides slow_nics =
      one_flow + Overrides{"host.nic_efficiency=0.5", "faults.0.link=host1"};
  EXPECT_NEAR(time_us(slow_nics + Overrides{"faults.0.bandwidth=100G"}), 2002, 0.01);
  EXPECT_NEAR(time_us(slow_nics + Overrides{"faults.0.bandwidth=50G"}), 4002, 0.01);
}

TEST(Faults, AHostThatIsCutOffAbortsTheJob) {
  const Row row = simulate(one_flow + Overrides{"faults.0.link=host1", "faults.0.at=100us"});
  EXPECT_EQ(row.status, status::aborted);
  EXPECT_THAT(row.reason, HasSubstr("no path is left"));
}

}  // namespace
}  // namespace collsim
