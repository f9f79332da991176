// What other simulators have got wrong, through the command that users run. Each test is one fault.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "algorithms/algorithm.hpp"
#include "tests/support/within.hpp"
#include "tests/support/words.hpp"

namespace collsim::peer_faults {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Rows = std::vector<std::map<std::string, std::string>>;

constexpr double bytes_per_us = 12'500;  // 100 Gb/s

const Overrides star{"fabric.topology=star", "fabric.hosts=8", "fabric.bandwidth=100G"};

Finished command(const Overrides& overrides) {
  return run_collsim(Overrides{"run", "/dev/null", "--format=csv"} + overrides);
}

Rows finished_rows(const Overrides& overrides, std::size_t count) {
  const Finished run = command(overrides);
  EXPECT_EQ(run.status, 0) << run.err;
  Rows rows = csv_records(run.out);
  EXPECT_EQ(rows.size(), count);
  for (auto& row : rows)
    EXPECT_EQ(row["status"], "ok") << row["algorithm"] << ": " << row["reason"];
  return rows;
}

double figure(const Rows& rows, std::size_t row, const std::string& field = "time_us") {
  return std::stod(rows.at(row).at(field));
}

// Each message is a last packet. The Recovery tests lose chosen packets and acknowledgements.
TEST(PeerFaults, LossIsRecovered) {
  const std::vector<std::string> transports =
      find_scenario_key("network.transport")->option_names();
  const Rows rows = finished_rows(
      star + Overrides{"network.model=packet", "network.loss=5%", "network.link_retry=false",
                       "network.retries=100", "job.size=8KiB", "job.algorithm=ring",
                       "network.transport=" + join(transports, ",")},
      transports.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    EXPECT_GT(figure(rows, row, "retransmitted_bytes"), 0) << transports[row];
    EXPECT_EQ(figure(rows, row, "messages"), 2 * 7 * 8);
  }
}

TEST(PeerFaults, AnUnfinishedRunNamesWhatIsBlockedAndExitsWithOne) {
  const TemporaryFolder folder;
  const std::string both_send_first = R"(num_ranks 2
rank 0 {
  a: send 1000000b to 1
  b: recv 1000000b from 1
  b requires a
}
rank 1 {
  a: send 1000000b to 0
  b: recv 1000000b from 0
  b requires a
})";
  const Finished run =
      command(star + Overrides{"host.rendezvous=1KiB",
                               "job.trace=" + folder.write("a.goal", both_send_first)});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("a.goal:3"), HasSubstr("waits for a receive")));
}

TEST(PeerFaults, EveryRankCountWorks) {
  const Rows rows =
      finished_rows({"fabric.hosts=13", "job.ranks={from: 2, to: 13, step: 1}", "job.size=1MB",
                     "job.algorithm=rabenseifner,recursive-doubling,tree,nccl-tree"},
                    std::size_t{12} * 4);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    // Each rank but one has to give its vector away, and to be given the sum.
    EXPECT_GE(figure(rows, row, "bytes_sent"), 2e6 * (figure(rows, row, "ranks") - 1));
  }
}

TEST(PeerFaults, DirectIsNoFasterThanTheLinks) {
  const Rows rows = finished_rows(
      star + Overrides{"network.header=0", "network.model=flow,packet,simgrid", "job.size=32MB",
                       "job.algorithm=ring,direct:throttle=1,direct:throttle=0"},
      9);
  const double at_link_rate = 2 * 7 * 4e6 / bytes_per_us;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    EXPECT_GE(figure(rows, row), at_link_rate) << row;
    EXPECT_LE(figure(rows, row), at_link_rate * 1.05) << row;
  }
}

TEST(PeerFaults, TimeStaysLinearBeyondTwoGigabytes) {
  const Overrides pair{"job.ranks=2",      "job.collective=broadcast", "job.algorithm=direct",
                       "network.header=0", "network.mtu=256KiB",       "network.buffer=64MiB"};
  const Rows rows = finished_rows(
      star + pair + Overrides{"network.model=flow,packet,simgrid", "job.size=2GB,3GB,5GB,40GB"},
      12);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double bytes = std::array{2e9, 3e9, 5e9, 40e9}.at(row % 4);
    EXPECT_EQ(figure(rows, row, "bytes_sent"), bytes);
    EXPECT_THAT(figure(rows, row), within(1e-3, bytes / bytes_per_us)) << row;
  }
}

TEST(PeerFaults, TheSeedAndStartTimesCount) {
  const Overrides ring =
      star + Overrides{"network.model=packet", "job.size=256KiB", "job.algorithm=ring"};
  const Overrides lossy = ring + Overrides{"network.loss=1%"};
  EXPECT_EQ(command(lossy).out, command(lossy).out);
  EXPECT_NE(command(lossy).out, command(lossy + Overrides{"seed=2"}).out);
  // The late rank's own block still has to go round the ring twice.
  const Rows rows = finished_rows(ring + Overrides{"job.arrival.skew=0,5ms"}, 2);
  EXPECT_THAT(figure(rows, 1) - figure(rows, 0), within(0.01, 5000));
}

TEST(PeerFaults, WhatIsAskedForRuns) {
  const Overrides job = star + Overrides{"job.size=8MB"};
  const Rows rows =
      finished_rows(job + Overrides{"job.algorithm=ring,tree:shape=binomial:segments=1"}, 2);
  EXPECT_EQ(figure(rows, 0, "messages"), 2 * 7 * 8);
  EXPECT_EQ(figure(rows, 1, "messages"), 2 * 7);
  const Rows unfit =
      csv_records(command(job + Overrides{"job.algorithm=stragglar", "job.ranks=6"}).out);
  EXPECT_EQ(unfit.at(0).at("status"), "inapplicable");
  EXPECT_EQ(unfit.at(0).at("time_us"), "");
}

TEST(PeerFaults, HalfTheBandwidthIsTwiceTheTime) {
  const Rows rows =
      finished_rows({"fabric.topology=star,leaf-spine,fat-tree,rail,dragonfly", "fabric.hosts=32",
                     "fabric.bandwidth=100G,50G", "job.size=4GiB", "job.algorithm=ring"},
                    10);
  for (std::size_t row = 0; row < rows.size(); row += 2) {
    EXPECT_THAT(figure(rows, row + 1) / figure(rows, row), within(0.002, 2)) << row;
  }
}

TEST(PeerFaults, RacksMayDifferInSize) {
  const TemporaryFolder folder;
  const std::string racks = folder.write("racks.yaml", R"(hosts: h[0-8]
switches: small, middle, large
links:
  - {from: h0, to: small}
  - {from: "h[1-3]", to: middle}
  - {from: "h[4-8]", to: large}
  - {from: middle, to: [small, large], bandwidth: 10G})");
  const Rows rows =
      finished_rows({"fabric.topology=file", "fabric.file=" + racks, "network.header=0",
                     "job.collective=gather", "job.algorithm=direct", "job.size=9MB",
                     "network.model=flow,packet,simgrid", "network.transport=infiniband"},
                    3);
  // Eight blocks share the 10 Gb/s into the small rack.
  for (std::size_t row = 0; row < rows.size(); ++row) {
    EXPECT_THAT(figure(rows, row), within(0.01, 8e6 / (bytes_per_us / 10))) << row;
  }
}

TEST(PeerFaults, OverlappingSubGroupsFinish) {
  const Rows rows = finished_rows(
      star + Overrides{"workload.operations=[{collective: reduce, size: 1MB, ranks: [4-7]},"
                       " {collective: gather, size: 8MB, ranks: [0-7]}]",
                       "job.algorithm=direct", "network.model=flow,packet,simgrid"},
      3);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    EXPECT_EQ(figure(rows, row, "bytes_sent"), 3e6 + 7e6);
  }
}

TEST(PeerFaults, EveryNumberHasAUnit) {
  const std::string counts_and_ratios =
      "nodes|ranks|repeat|messages|packets|drops|timeouts|ecn_marks|pauses|wrong|background_load|"
      "slowdown|ecmp_draw|simulated_messages|messages_to_settle|mfu";
  for (const RowField& field : row_fields()) {
    if (std::holds_alternative<std::string Row::*>(field.member)) continue;
    EXPECT_THAT(std::string(field.name),
                testing::MatchesRegex(".*_us|.*_GBps|.*_per_s|.*bytes.*|" + counts_and_ratios));
  }
  EXPECT_THAT(run_collsim(Overrides{"run", "/dev/null", "job.size=1M"} + star).out,
              AllOf(HasSubstr("(B)"), HasSubstr("(us)"), HasSubstr("(GB/s)")));
}

}  // namespace
}  // namespace collsim::peer_faults
