#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim {
namespace {

using testing::StartsWith;

/// Two ranks swap 1.25 MB, which takes 100 us on a link, and 2 us to cross the star.
const Overrides swap{"fabric.topology=star",
                     "fabric.hosts=2",
                     "network.header=0",
                     "job.collective=permutation",
                     "job.algorithm=direct:staging=false",
                     "job.size=1.25MB"};

class Hosts : public testing::TestWithParam<std::string> {
 protected:
  static Row run(const Overrides& overrides) {
    return simulate(swap + overrides + Overrides{"network.model=" + GetParam()});
  }
  static double time(const Overrides& overrides) { return run(overrides).time_us.value_or(0); }
  /// Packets are stored and forwarded, and acknowledged.
  static auto about(double us) { return within(GetParam() == "packet" ? 0.025 : 1e-3, us); }
};
INSTANTIATE_TEST_SUITE_P(Models, Hosts, testing::Values("flow", "simgrid", "packet"),
                         [](const auto& model) { return model.param; });

TEST_P(Hosts, AddPostingLatencyAndRendezvous) {
  EXPECT_THAT(time({"host.post=30us", "host.nic_latency=20us"}), about(30 + 22 + 100));
  EXPECT_THAT(time({"host.nic_latency=20us", "host.rendezvous=1MB"}), about((3 * 22) + 100));
  EXPECT_THAT(time({"host.nic_latency=20us", "host.rendezvous=1.25MB"}), about(22 + 100));
}

TEST_P(Hosts, StripeOverARanksNicsAndShareOneAmongRanks) {
  EXPECT_THAT(time({"host.nics=4", "job.size=4096kB"}), about(2 + 81.92));
  // Each of a host's two ranks sends a quarter of its vector to each of the other host's.
  const Overrides alltoall{"host.ranks=2", "job.collective=alltoall",
                           "job.algorithm=direct:throttle=0"};
  EXPECT_THAT(time(alltoall), about(102));
  EXPECT_THAT(time(alltoall + Overrides{"host.nics=2"}), about(52));
}

TEST_P(Hosts, AreHeldBackByPcie) {
  const Row row = run({"host.pcie_bandwidth=25Gbps"});
  EXPECT_THAT(row.time_us.value_or(0), about(402));
  EXPECT_THAT(row.bottleneck, StartsWith("PCIe bandwidth"));
}

TEST_P(Hosts, SendNoFasterThanTheNicsMessageRate) {
  const Row row = run({"fabric.hosts=9", "job.collective=alltoall", "job.size=36",
                       "job.algorithm=direct:throttle=0", "host.message_rate=1e5", "job.warmup=0"});
  EXPECT_THAT(row.time_us.value_or(0), about((7 * 10) + 2));
  EXPECT_THAT(row.bottleneck, StartsWith("overhead per message"));
}

TEST_P(Hosts, ShareLinksAndMemoryInside) {
  const Overrides one_host{"fabric.hosts=1", "host.ranks=4", "host.link_latency=3us",
                           "host.link_bandwidth=50GB/s"};
  EXPECT_THAT(time(one_host), about(3 + 25));
  // Four copies each read and write their bytes.
  EXPECT_THAT(time(one_host + Overrides{"host.memory_bandwidth=100GB/s"}), about(3 + 100));
  EXPECT_THAT(time(one_host + Overrides{"host.memory_bandwidth=100GB/s", "host.gpu=hopper"}),
              about(3 + 25));
}

TEST_P(Hosts, ChargeKernelsAndCopies) {
  const Overrides gpu{
      "host.gpu=ampere",        "job.collective=allreduce", "job.algorithm=recursive-doubling",
      "host.kernel_launch=7us", "host.kernel_sync=11us",    "host.gpu_bandwidth=125GB/s"};
  // The one reduction reads two vectors and writes one.
  EXPECT_THAT(time(gpu), about(102 + 7 + 30 + 11));
  EXPECT_THAT(time(gpu + Overrides{"job.algorithm=direct:staging=true", "host.copy_latency=9us",
                                   "host.pcie_bandwidth=25GB/s"}),
              about((2 * (9 + 50)) + (2 * 52)));
}

TEST(Presets, YieldToAKeyThatIsGiven) {
  const Overrides dgx{"fabric.hosts=2", "host.preset=dgx-h100", "job.size=8"};
  EXPECT_EQ(simulate(dgx).ranks, 16);
  EXPECT_EQ(simulate(dgx + Overrides{"host.ranks=2"}).ranks, 4);
}

}  // namespace
}  // namespace collsim
