// Routes inside hosts and NVLink domains, against times worked out by hand.

#include <gmock/gmock.h>

#include "common/scenario.hpp"
#include "models/flow/flow_network.hpp"
#include "models/hosts/interconnect.hpp"
#include "tests/common/refusal.hpp"
#include "tests/support/words.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

/// NVLink moves 300 MB in 1 ms, after 3 us. A NIC moves 10 MB in 1 ms, after 2 us.
const Overrides gpus{"fabric.topology=star",
                     "fabric.bandwidth=10GB/s",
                     "network.header=0",
                     "host.gpu=hopper",
                     "host.link_latency=3us",
                     "host.link_bandwidth=300GB/s",
                     "job.algorithm=direct:throttle=0:staging=false"};
constexpr double rounding_us = 1e-3;

TEST(NvlinkDomain, JoinsTheGpusOfTwoHosts) {
  const Overrides swap = gpus + Overrides{"fabric.hosts=4", "host.nvlink_domain=2",
                                          "job.collective=sendrecv", "job.size=30MB"};
  EXPECT_NEAR(time_us(swap + Overrides{"job.placement=[0, 1]"}), 3 + 100, rounding_us);
  EXPECT_NEAR(time_us(swap + Overrides{"job.placement=[1, 2]"}), 2 + 3000, rounding_us);
  EXPECT_NEAR(time_us(swap + Overrides{"job.placement=[0, 1]", "host.nvlink_domain=1"}), 2 + 3000,
              rounding_us);
}

TEST(NvlinkDomain, SharesEachGpusLinkAmongPeersOnAllItsHosts) {
  // Each of 4 GPUs sends 30 MB to each of the 3 others, 2 of which are on the other host.
  EXPECT_NEAR(time_us(gpus + Overrides{"fabric.hosts=2", "host.ranks=2", "host.nvlink_domain=2",
                                       "job.collective=alltoall", "job.size=120MB"}),
              3 + 300, rounding_us);
}

TEST(NvlinkDomain, RunsNcclAsOneLargeHostDoes) {
  for (const std::string collective : {"allreduce", "alltoall"}) {
    const Overrides job{"host.preset=dgx-h100", "job.size=64MiB", "job.collective=" + collective};
    const Overrides rack =
        job + Overrides{"fabric.hosts=4", "host.ranks=4", "host.nics=4", "host.nvlink_domain=4"};
    const double us = time_us(rack);
    EXPECT_NEAR(us, time_us(job + Overrides{"fabric.hosts=1", "host.ranks=16"}), rounding_us);
    const Finished explained =
        run_collsim(Overrides{"run", "/dev/null", "--explain", "--format=csv"} + rack);
    EXPECT_LE(std::stod(csv_records(explained.out).at(0).at("lower_bound_us")), us);
  }
}

TEST(PairwiseLinks, GiveEachOfThreePeersAThirdOfTheRate) {
  const Overrides four = gpus + Overrides{"fabric.hosts=1", "host.ranks=4"};
  const Overrides pairwise = four + Overrides{"host.link_topology=pairwise"};
  const Overrides to_one{"job.collective=sendrecv", "job.size=30MB"};
  const Overrides to_all{"job.collective=alltoall", "job.size=120MB"};
  EXPECT_NEAR(time_us(pairwise + to_one), 3 + 300, rounding_us);
  EXPECT_NEAR(time_us(four + to_one), 3 + 100, rounding_us);
  EXPECT_NEAR(time_us(pairwise + to_all), 3 + 300, rounding_us);
  EXPECT_NEAR(time_us(four + to_all), 3 + 300, rounding_us);
  EXPECT_THAT(refusal_of([&] { simulate(pairwise + to_one + Overrides{"host.nvlink_domain=2"}); }),
              HasSubstr("no NVLink to other hosts"));
}

class Arrivals final : public NetworkClient {
 public:
  explicit Arrivals(const Scheduler& scheduler) : scheduler_(&scheduler) {}
  void delivered(std::uint32_t /*id*/, const Delivery& /*delivery*/) override {
    last_us = scheduler_->now().us();
  }
  void aborted(std::uint32_t /*id*/, const std::string& reason) override { FAIL() << reason; }

  double last_us = 0;

 private:
  const Scheduler* scheduler_;
};

/// On two hosts of two GPUs, both GPUs of the first send 10 MB through the NIC of rail 1, to a GPU
/// each. The NICs are fast, and PCIe takes 1 ms for one such message.
double rail_one_us(bool relays, const std::string& nvlink) {
  const Settings settings =
      make_scenario(gpus + Overrides{"fabric.hosts=2", "fabric.bandwidth=1000GB/s", "host.ranks=2",
                                     "host.nics=2", "host.pcie_bandwidth=10GB/s",
                                     "host.link_bandwidth=" + nvlink})
          .point(0);
  const Fabric fabric = plan_fabric(settings).build();
  LiveFabric live(fabric, Routing::ecmp, {});
  Scheduler scheduler;
  const NetworkContext context{&settings, &scheduler, &live, {}};
  FlowNetwork network(context);
  const HostSpec host(settings);
  DeviceLinks links(scheduler, host.layout(2), 2);
  Interconnect interconnect(context, network, links, host, {0, 1}, 4);
  Arrivals arrivals(scheduler);
  interconnect.deliver_to(arrivals);
  const Protocol protocol{
      .kernel = KernelTransport{.rail = 1, .relays = relays, .relay_latency = Time::from_us(3)}};
  for (const int rank : {0, 1}) interconnect.ship({rank, rank + 2, 0, {10'000'000}, &protocol});
  scheduler.run_until(Time::never());
  return arrivals.last_us;
}

TEST(ChangingRail, TakesNvlinkAndTheOtherGpusPcieLink) {
  EXPECT_NEAR(rail_one_us(false, "300GB/s"), 1000 + 2, rounding_us);
  EXPECT_NEAR(rail_one_us(true, "300GB/s"), 2000 + 2 + 3, rounding_us);
  EXPECT_NEAR(rail_one_us(true, "2GB/s"), 5000 + 2 + 3, rounding_us);
}

TEST(HostDrawing, ShowsTheDevicesOfADomainAndTheirLeaves) {
  const TemporaryFolder folder;
  const std::string file = folder.path("host.dot");
  const Overrides command{"fabric", "/dev/null", "fabric.hosts=4", "host.preset=gh200",
                          "--draw", file};
  const auto count = [&file](const std::string& text) {
    return std::ranges::count_if(lines_of(read_file(file)), [&text](const std::string& line) {
      return line.find(text) != std::string::npos;
    });
  };
  const Overrides domain{"--inside=host3", "host={nvlink_domain: 2, link_topology: switch}"};
  ASSERT_EQ(run_collsim(command + domain).status, 0);
  EXPECT_EQ(count("\"GPU "), 8);
  EXPECT_EQ(count("-- nvswitch"), 8);
  EXPECT_EQ(count("\"NIC host2."), 4);
  EXPECT_EQ(count("200Gbps"), 8);
  ASSERT_EQ(run_collsim(command + Overrides{"--inside=0", "host.link_topology=pairwise"}).status,
            0);
  EXPECT_EQ(count("nvswitch"), 0);
  EXPECT_EQ(count("constraint=false"), 6);
  EXPECT_EQ(count("each pair of GPUs: 123.6 GB/s"), 1);
  EXPECT_THAT(run_collsim(command + Overrides{"--inside=4"}).err, HasSubstr("no host '4'"));
}

}  // namespace
}  // namespace collsim
