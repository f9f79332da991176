// Whole jobs under the packet model: rows, counters, tenants, faults and refusals.

#include <gmock/gmock.h>

#include "common/error.hpp"
#include "tests/models/packet/rig.hpp"
#include "tests/support/process.hpp"

namespace collsim::packet {
namespace {

using testing::HasSubstr;

/// Two leaves of four hosts, and four spines.
Overrides small_job(const Overrides& more) {
  return Overrides{"network.model=packet", "fabric.hosts=8", "fabric.hosts_per_leaf=4",
                   "job.size=1MiB", "job.algorithm=ring"} +
         more;
}

Finished run(const Overrides& overrides) {
  return run_collsim(Overrides{"run", "/dev/null"} + overrides);
}

TEST(PacketJobs, CountersAreThoseOfOneTimedCall) {
  const Row row = simulate(small_job({"job.warmup=2", "job.iterations=3"}));
  EXPECT_EQ(row.packets, 2 * 7 * 256);
  for (const auto counter :
       {&Row::drops, &Row::retransmitted_bytes, &Row::timeouts, &Row::ecn_marks, &Row::pauses}) {
    EXPECT_EQ(row.*counter, 0);
  }
  EXPECT_EQ(simulate(small_job({"network.model=flow"})).packets, std::nullopt);
}

TEST(PacketJobs, PacketsIncludeThoseSentAgain) {
  for (const Overrides& transport : every_transport()) {
    const Row row = simulate(small_job(
        transport + Overrides{"network.loss=1e-3", "network.link_retry=false", "job.warmup=0"}));
    EXPECT_GT(row.retransmitted_bytes, 0);
    EXPECT_EQ(row.packets.value_or(0) * 4096,
              row.bytes_sent.value_or(0) + row.retransmitted_bytes.value_or(0));
  }
}

TEST(PacketJobs, AGatherIsAnIncast) {
  const Row row = simulate(small_job({"job.collective=gather", "job.algorithm=direct",
                                      "job.size=8MiB", "network.buffer=1MiB", "job.warmup=0"}));
  EXPECT_GT(row.pauses, 0);
  EXPECT_GT(row.ecn_marks, 0);
  EXPECT_EQ(row.drops, 0);
}

TEST(PacketJobs, WarmTcpConnectionsSkipSlowStart) {
  // Each of two steps sends 128 packets: in four flights when cold, and in one when warm.
  const Overrides job = small_job({"network.transport=tcp", "network.congestion_control=reno",
                                   "job.ranks=2", "fabric.latency=500us"});
  EXPECT_NEAR(time_us(job + Overrides{"job.warmup=2"}), 2 * 1040, 20);
  EXPECT_GT(time_us(job + Overrides{"job.warmup=0"}), 8000);
  EXPECT_EQ(time_us(job), time_us(job + Overrides{"job.warmup=1"}));
}

TEST(PacketJobs, TheSeedDecidesEverything) {
  const Overrides job =
      small_job({"network.loss=1e-3", "background.load=0.3", "network.transport=uet"});
  EXPECT_EQ(time_us(job), time_us(job));
  EXPECT_NE(time_us(job), time_us(job + Overrides{"seed=2"}));
}

TEST(PacketJobs, TenantsReachTheirLoadAndSlowTheJob) {
  for (const Overrides& transport : every_transport()) {
    const Overrides job = small_job(transport + Overrides{"job.size=8MiB", "network.timeout=1ms",
                                                          "background.flow_size=128KiB"});
    const Row row = simulate(job + Overrides{"background.load=0.3"});
    EXPECT_NEAR(row.background_load.value_or(0), 0.3, 0.06) << join(transport);
    EXPECT_GT(row.time_us, 1.2 * time_us(job));
    EXPECT_THAT(row.bottleneck, HasSubstr("other tenants"));
  }
}

TEST(PacketJobs, ADeadSpineLinkCostsTheWaitForRouting) {
  for (const Overrides& transport : every_transport()) {
    const Row row = simulate(
        small_job(transport + Overrides{"fabric.routing=static", "fabric.reroute_delay=2ms",
                                        "network.timeout=1ms", "faults.0.link=leaf0-spine0",
                                        "faults.0.at=50us"}));
    EXPECT_THAT(row.time_us.value_or(0), testing::AllOf(testing::Gt(2050), testing::Lt(5000)));
    EXPECT_GT(row.timeouts, 0);
    EXPECT_THAT(row.bottleneck, testing::StartsWith("recovery"));
  }
}

TEST(PacketJobs, ADeadHostLinkAbortsTheJobEvenAmongTenants) {
  for (const Overrides& transport : every_transport()) {
    for (const std::string load : {"0", "0.1"}) {
      const Row row =
          simulate(small_job(transport + Overrides{"faults.0.link=host3", "faults.0.at=50us",
                                                   "background.load=" + load}));
      EXPECT_EQ(row.status, status::aborted);
      EXPECT_THAT(row.reason,
                  testing::AllOf(HasSubstr("host3"), HasSubstr("down"), HasSubstr("retries")));
    }
  }
}

TEST(PacketJobs, MemoryDoesNotFollowTheMessageSize) {
  if (is_sanitized) GTEST_SKIP() << "the sanitizer holds on to freed memory";
  for (const std::string transport : {"roce", "tcp", "uet"}) {
    const auto megabytes = [&](const std::string& size) {
      const Finished finished =
          run(small_job({"network.transport=" + transport, "job.ranks=2", "job.collective=gather",
                         "job.algorithm=direct", "job.size=" + size}));
      EXPECT_EQ(finished.status, 0) << finished.err;
      return finished.peak_megabytes;
    };
    EXPECT_LT(megabytes("10GiB"), megabytes("1MiB") + 3);
  }
}

TEST(PacketKeys, DrawOneWarningUnderFlow) {
  const Overrides job = small_job({"network.buffer=64KiB", "network.ack_every=4"});
  EXPECT_EQ(run(job).err, "");
  EXPECT_EQ(
      run(job + Overrides{"network.model=flow"}).err,
      "warning: network.ack_every, network.buffer have no effect while network.model is flow\n");
}

TEST(PacketKeys, GoBackNOnSeveralPathsDrawsAWarning) {
  EXPECT_THAT(run(small_job({"fabric.routing=spray", "network.recovery=go-back-n"})).err,
              HasSubstr("network.recovery=selective"));
  EXPECT_EQ(run(small_job({"fabric.routing=spray"})).err, "");
}

TEST(PacketKeys, ContradictionsAreRefusedWithTheFix) {
  const std::vector<std::pair<Overrides, std::string>> cases{
      {{"network.model=flow", "network.loss=1e-4"}, "set network.model=packet"},
      {{"network.congestion_control=reno"}, "use connectx or dcqcn or none"},
      {{"network.transport=tcp", "network.recovery=go-back-n"}, "use selective"},
      {{"network.transport=infiniband", "network.pfc=true"}, "credits make it lossless"},
      {{"network.trimming=true"}, "no use for trimmed packets"},
      {{"network.buffer=4KiB"}, "use at least 4158B"},
      {{"network.window=1KiB"}, "use at least 4KiB"},
      {{"network.ecn_min=64KiB", "network.ecn_max=8KiB"}, "use at least 64KiB"},
      {{"network.ecn_min=4MiB"}, "nothing would be marked"},
      {{"network.buffer=1MiB", "network.shared_buffer=8MiB"}, "keep one of them"},
      {{"network.transport=infiniband", "network.shared_buffer=8MiB"}, "use network.buffer"}};
  for (const auto& [overrides, fix] : cases) {
    const Overrides job = small_job(overrides);
    EXPECT_THAT([&] { simulate(job); }, testing::ThrowsMessage<InputError>(HasSubstr(fix)));
  }
}

}  // namespace
}  // namespace collsim::packet
