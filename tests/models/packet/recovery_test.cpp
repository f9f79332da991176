// Whatever is lost, each message is delivered once or aborted with a reason, and the run ends.

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/models/packet/rig.hpp"

namespace collsim::packet {
namespace {

using testing::HasSubstr;

/// Eight packets leave host0 by 2.7 us, and reach the switch from 10.33 to 12.67 us. Answers are
/// on host0's cable from 30 to 43 us.
PacketCounters expect_recovery(const Overrides& transport, const Overrides& outages) {
  SCOPED_TRACE(join(transport));
  Rig rig(star(2, transport + outages + Overrides{"fabric.latency=10us", "network.timeout=1ms"}));
  rig.send(0, 1, 32'768);
  EXPECT_TRUE(rig.run_to_end());
  EXPECT_EQ(rig.messages()[0].deliveries, 1);
  EXPECT_LT(rig.messages()[0].us(), 2500);
  EXPECT_EQ(rig.network().census().accepted, 32'768);
  EXPECT_GT(rig.counters().retransmitted_bytes, 0);
  return rig.counters();
}

TEST(Recovery, OfTheLastPacket) {
  for (const Overrides& transport : every_transport()) {
    EXPECT_EQ(expect_recovery(transport, outage(0, "host0", 12.5, 12.8)).drops, 1);
  }
}

TEST(Recovery, OfEveryAcknowledgement) {
  for (const Overrides& transport : every_transport()) {
    EXPECT_GE(expect_recovery(transport, outage(0, "host0", 25, 60)).drops, 1);
  }
}

TEST(Recovery, OfAGapNeedsNoTimeoutUnlessItsReportIsLostToo) {
  const Overrides third_packet = outage(0, "host0", 10.9, 11.1);
  for (const Overrides& transport : every_transport()) {
    const PacketCounters reported = expect_recovery(transport, third_packet);
    EXPECT_EQ(reported.drops, 1);
    EXPECT_EQ(reported.timeouts, 0);
    EXPECT_GE(expect_recovery(transport, third_packet + outage(1, "host0", 25, 60)).drops, 2);
  }
}

TEST(Recovery, OfTheAnswersToTrimmedPackets) {
  Rig rig(
      star(9, Overrides{"network.transport=uet", "network.buffer=8320B", "fabric.latency=10us"} +
                  outage(0, "host0", 25, 35)));
  for (NicId from = 1; from <= 8; ++from) rig.send(from, 0, 32'768);
  EXPECT_TRUE(rig.run_to_end());
  EXPECT_THAT(rig.messages(), testing::Each(testing::Field(&Rig::Message::deliveries, 1)));
  EXPECT_EQ(rig.network().census().accepted, 8 * 32'768);
  EXPECT_GT(rig.counters().timeouts, 0);
}

TEST(Recovery, RetriesRunOutAfterSoManyTimeoutsWithNoWorkBetweenThem) {
  Rig rig(star(2, {"faults.0.link=host1", "faults.0.at=0", "fabric.reroute_delay=80000s",
                   "network.timeout=1000s", "network.first_timeout=1000s", "network.retries=3"}));
  rig.send(0, 1, 4096);
  EXPECT_TRUE(rig.run_to_end());
  EXPECT_DOUBLE_EQ(rig.messages()[0].us(), 4000e6);
  EXPECT_THAT(rig.messages()[0].reason, HasSubstr("from host0 to host1 ran out of retries (3)"));
  EXPECT_THAT(rig.messages()[0].reason, HasSubstr("down"));
  EXPECT_EQ(rig.network().census().sent, 4);
}

/// Five switches in a ring, where each host sends to the second next.
std::string reason_on_a_ring(const Overrides& transport) {
  Fabric ring(5, 1);
  const VertexId first = ring.add_switches("switch", 5);
  for (int i = 0; i < 5; ++i) {
    ring.attach(i, first + i, Rate::from_gbps(100), Time::from_us(1));
    ring.connect(first + i, first + ((i + 1) % 5), Rate::from_gbps(100), Time::from_us(1), 0);
  }
  Rig rig(Overrides{"network.congestion_control=none", "network.buffer=16KiB"} + transport,
          std::move(ring));
  for (int i = 0; i < 5; ++i) rig.send(i, (i + 2) % 5, 16 << 20);
  EXPECT_TRUE(rig.run_to_end());
  EXPECT_LT(rig.messages()[0].us(), 67e3) << "it is found before the first timeout";
  return rig.messages()[0].reason;
}

TEST(Deadlock, IsNamedWithItsCycle) {
  const auto cycle = HasSubstr("switch2 > switch3 > switch4");
  EXPECT_THAT(reason_on_a_ring({}), testing::AllOf(HasSubstr("PFC pause deadlock"), cycle));
  EXPECT_THAT(reason_on_a_ring({"network.pfc_threshold=1KiB", "network.buffer=1MiB"}), cycle);
  EXPECT_THAT(reason_on_a_ring({"network.transport=infiniband"}),
              testing::AllOf(HasSubstr("credit deadlock"), cycle));
  EXPECT_EQ(reason_on_a_ring({"network.pfc=false", "network.recovery=selective",
                              "network.timeout=100us", "network.retries=100"}),
            "");
}

/// A network of 16 hosts, drawn from a seed.
struct Draw {
  explicit Draw(int seed) : random(Seed{static_cast<std::uint64_t>(seed)}) {
    const std::vector<Overrides> transports = every_transport();
    const Overrides& transport = transports[random.below(static_cast<int>(transports.size()))];
    const std::string topology = one_of({"star", "leaf-spine", "fat-tree", "dragonfly"});
    const std::string loss = one_of({"0", "0", "0.1%", "1%", "5%"});
    overrides = transport + Overrides{fmt::format("seed={}", seed), "fabric.hosts=16",
                                      "fabric.hosts_per_leaf=4",    "fabric.topology=" + topology,
                                      "network.mtu=1KiB",           "network.loss=" + loss};
    add("fabric.routing", {"static", "ecmp", "spray", "adaptive"});
    add("fabric.latency", {"0", "100ns", "1us", "20us"});
    add("network.buffer", {"1090B", "2500B", "8KiB", "64KiB"});
    add("network.window", {"", "", "1KiB", "5KiB"});
    add("network.ack_every", {"", "", "1", "64"});
    add("network.timeout", {"", "5us", "1ms"});
    add("network.retries", {"", "", "0", "100"});
    if (overflow_of(make_scenario(transport).point(0)) != Overflow::credits) {
      add("network.pfc", {"", "true", "false"});
    }
    add("network.pfc_threshold", {"", "64B", "4KiB"});
    add("fabric.reroute_delay", {"0", "30us", "10ms"});
    const int faults = random.below(2) * random.below(4);
    for (int i = 0; i < faults; ++i) add_fault(fmt::format("faults.{}.", i), topology);
    is_faultless = faults == 0 && loss == "0";
  }

  std::string one_of(const std::vector<std::string>& values) {
    return values[random.below(static_cast<int>(values.size()))];
  }
  /// An empty value leaves the key out.
  void add(const std::string& key, const std::vector<std::string>& values) {
    if (const std::string value = one_of(values); !value.empty()) {
      overrides.push_back(key + "=" + value);
    }
  }
  void add_fault(const std::string& entry, const std::string& topology) {
    const Fabric fabric = plan_fabric(make_scenario({"fabric.hosts=16", "fabric.hosts_per_leaf=4",
                                                     "fabric.topology=" + topology})
                                          .point(0))
                              .build();
    const Link& link = fabric.link(random.below(static_cast<int>(fabric.links().size())));
    add(entry + "link", {fabric.name(link.from) + "-" + fabric.name(link.to)});
    add(entry + "bandwidth", {"0", "0", "1Gbps"});
    add(entry + "at", {"", "3us", "40us"});
    if (random.below(3) == 0) return;
    add(entry + "duration", {"2us", "50us"});
    if (random.below(2) == 0) return;
    add(entry + "period", {"70us"});
    add(entry + "count", {"5"});
  }

  Random random;
  Overrides overrides;
  bool is_faultless = false;
};

void expect_balance(const Rig& rig) {
  const Census census = rig.network().census();
  EXPECT_EQ(census.sent, census.received + census.lost + census.in_flight);
  EXPECT_GE(rig.counters().drops, census.lost);
}

/// Returns the reasons of the aborted messages, run together.
std::string expect_each_message_ends_once(const Rig& rig) {
  std::int64_t offered = 0;
  std::int64_t delivered = 0;
  std::string reasons;
  std::map<std::tuple<NicId, NicId, std::uint32_t>, Time> last_ends;
  for (const Rig::Message& message : rig.messages()) {
    const Transfer& transfer = message.transfer;
    EXPECT_EQ(message.deliveries + message.aborts, 1);
    EXPECT_EQ(message.reason.empty(), message.aborts == 0);
    EXPECT_GE(message.ended,
              message.started + (transfer.size / Rate::from_gbps(100) * message.deliveries));
    Time& last_end = last_ends[{transfer.source, transfer.destination, transfer.connection}];
    EXPECT_GE(message.ended, std::exchange(last_end, message.ended)) << "out of order";
    offered += transfer.size.count;
    delivered += transfer.size.count * message.deliveries;
    reasons += message.reason;
  }
  EXPECT_GE(rig.network().census().accepted, delivered);
  EXPECT_LE(rig.network().census().accepted, offered);
  return reasons;
}

TEST(Properties, HoldUnderLossTinyBuffersAndFaults) {
  const char* const more = std::getenv("COLLSIM_PROPERTY_SEEDS");
  const int seeds = more == nullptr ? 600 : std::stoi(more);
  int finished = 0;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Draw draw(seed);
    SCOPED_TRACE(join(draw.overrides, " "));
    Rig rig(draw.overrides);
    for (int i = 0; i < 40; ++i) {
      const NicId to = draw.random.below(draw.random.below(2) == 0 ? 2 : 16);
      const NicId from = (to + 1 + draw.random.below(15)) % 16;
      const int packets = draw.random.below(1 << draw.random.below(9));
      rig.send(from, to, (packets * 1024) + (draw.random.below(2) * draw.random.below(1024)));
      if (draw.random.below(4) == 0) rig.run_for(draw.random.exponential(10));
      expect_balance(rig);
    }
    ASSERT_TRUE(rig.run_to_end());
    expect_balance(rig);
    const std::string reasons = expect_each_message_ends_once(rig);
    if (reasons.empty()) ++finished;

    const Settings settings = make_scenario(draw.overrides).point(0);
    const bool is_patient = !settings.given(*find_scenario_key("network.timeout")) &&
                            settings.text_of("network.retries") != "0";
    if (draw.is_faultless && is_patient) {
      EXPECT_THAT(reasons, testing::AnyOf("", HasSubstr("deadlock")));
    }
    const Overflow overflow = overflow_of(settings);
    if (overflow != Overflow::pause && overflow != Overflow::credits) {
      EXPECT_EQ(rig.network().census().in_flight, 0);
    } else if (draw.is_faultless) {
      EXPECT_EQ(rig.counters().drops, 0);
    }
  }
  EXPECT_THAT(finished, testing::AllOf(testing::Gt(seeds / 2), testing::Lt(seeds)));
}

TEST(PacketSet, AgreesWithAPlainSet) {
  Random random(Seed{1});
  PacketSet packets;
  std::set<Sequence> plain;
  Sequence first_missing = 0;
  for (int i = 0; i < 5000; ++i) {
    const Sequence sequence =
        std::max<Sequence>(first_missing - 2 + random.below(4 << random.below(8)), 0);
    ASSERT_EQ(packets.insert(sequence), plain.insert(sequence).second);
    while (plain.contains(first_missing)) ++first_missing;
    ASSERT_EQ(packets.first_missing(), first_missing);
    const int bit = random.below(64);
    ASSERT_EQ(((packets.bits_from(sequence) >> bit) & 1) == 1, plain.contains(sequence + bit));
  }
}

TEST(EventFifos, GiveEventsInOrderOfTimeAndRefuseEarlyOnes) {
  EventFifos fifos;
  for (int time = 0; time < 1000; ++time) {
    const auto kind = time % 3 == 0 ? EventFifos::other_sent : EventFifos::other_arrival;
    ASSERT_TRUE(fifos.can_take(kind, Time{time}));
    fifos.push(kind, Time{time}, time);
    if (time % 4 == 3) {
      ASSERT_EQ(fifos.pop(fifos.earliest().kind()), time / 4);
    }
  }
  EXPECT_FALSE(fifos.can_take(EventFifos::other_sent, Time{998}));
  for (int time = 250; time < 1000; ++time) {
    ASSERT_EQ(fifos.earliest().when(), Time{time});
    ASSERT_EQ(fifos.pop(fifos.earliest().kind()), time);
  }
  EXPECT_TRUE(fifos.earliest().is_none());
}

}  // namespace
}  // namespace collsim::packet
