// Slurm's topology.yaml, and its blocks as NVLink domains.

#include "tests/topologies/files/fixture.hpp"

namespace collsim {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string tree_and_blocks = R"(---
- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - {block: b1, nodes: "n[1,3]"}
      - {block: b2, nodes: "n[2,4]"}
- topology: cables
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: n[1-2]
      - switch: s2
        nodes: n[3-4]
)";

TEST_F(FabricFile, SlurmsYamlIsTheSameTreeAsItsConf) {
  EXPECT_EQ(cables_of(plan(tree_and_blocks).build()),
            cables_of(plan("SwitchName=top Switches=s[1-2]\nSwitchName=s1 "
                           "Nodes=n[1-2]\nSwitchName=s2 Nodes=n[3-4]\n")
                          .build()));
  EXPECT_THAT(plan(tree_and_blocks).warnings, Contains(HasSubstr("no NVLink to each other")));
  EXPECT_EQ(plan(tree_and_blocks, {"host.preset=gb200-nvl72"}).build().host_name(1), "n3");
  EXPECT_THAT(refusal("- topology: a\n  flat: true\n"), HasSubstr("neither a tree nor blocks"));
  EXPECT_THAT(refusal("- topology: a\n  tree:\n    switches: 3\n"),
              HasSubstr(":3: Slurm's topology.yaml needs a list"));
  EXPECT_THAT(refusal("- topology: a\n  tree:\n    switches:\n    - {switch: a, node: b}\n"),
              HasSubstr(":4: unknown key 'node'"));
}

TEST_F(FabricFile, BlocksAreNvlinkDomains) {
  const std::string blocks =
      "BlockName=a Nodes=n[0-1]\nBlockName=drained Nodes=n9\nBlockName=b "
      "Nodes=n[2-3]\nBlockSizes=2,4\n";
  const FabricPlan racks = plan(blocks, {"host.preset=gb200-nvl72"});
  EXPECT_THAT(racks.summary,
              testing::AllOf(HasSubstr("4 hosts"), HasSubstr("NVLink domains of 2 hosts")));
  EXPECT_THAT(racks.warnings, Contains(HasSubstr("fill no NVLink domain of 2: n9")));
  const auto pingpong_us = [&](const std::string& hosts) {
    return time_us(with(blocks) + Overrides{"host.preset=gb200-nvl72", "host.ranks=1",
                                            "host.nics=1", "fabric.bandwidth=1GB/s",
                                            "host.link_bandwidth=10GB/s", "job.collective=pingpong",
                                            "job.algorithm=mpi", "job.size=100MB",
                                            "job.placement=" + hosts});
  };
  EXPECT_NEAR(pingpong_us("[n2, n3]"), 1e4, 200);
  EXPECT_NEAR(pingpong_us("[n1, n2]"), 1e5, 2000);
}

// The formats are those of _print_topo_record in Slurm's topology_block.c, before and since it
// prints the larger blocks too. A block without nodes has no Nodes=.
TEST_F(FabricFile, ScontrolsBlocksAreThoseOfTheirConf) {
  const Overrides racks{"host.preset=gb200-nvl72"};
  const FabricPlan conf =
      plan("BlockName=a Nodes=n[0-1]\nBlockName=b Nodes=n[2-3]\nBlockSizes=2,4\n", racks);
  for (const char* printed :
       {"BlockName=a BlockIndex=0 Nodes=n[0-1]\nBlockName=b BlockIndex=1 Nodes=n[2-3]\n",
        "BlockName=a BlockIndex=0 Nodes=n[0-1] BlockSize=2\n"
        "BlockName=b BlockIndex=1 Nodes=n[2-3] BlockSize=2\n"
        "BlockName=empty BlockIndex=2 BlockSize=2\n"
        "AggregatedBlock=a,b BlockIndex=3 Nodes=n[0-3] BlockSize=4\n"}) {
    const FabricPlan shown = plan(printed, racks);
    EXPECT_THAT(shown.summary, HasSubstr("NVLink domains of 2 hosts"));
    EXPECT_EQ(cables_of(shown.build()), cables_of(conf.build()));
  }
}

}  // namespace
}  // namespace collsim
