// What each format of a fabric file gives, and what is refused.

#include "tests/topologies/files/fixture.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/placement.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Hostlist, ExpandsAsSlurmDoesAndCompressesBack) {
  EXPECT_THAT(expand_hostlist("n[08-10,12], login"),
              ElementsAre("n08", "n09", "n10", "n12", "login"));
  EXPECT_THAT(expand_hostlist("r[0-1]n[9-10]-ib"),
              ElementsAre("r0n9-ib", "r0n10-ib", "r1n9-ib", "r1n10-ib"));
  for (const char* text : {"n[08-10,12],login", "n[9-10,011,3],7,8,m1", "a,b"}) {
    EXPECT_EQ(compress_hostlist(expand_hostlist(text)), text);
  }
  for (const char* text :
       {"n[3-1]", "n[1-2", "n]1[", "n[a]", "n[]", "", "n[0-99999999999]", "a[0-9999]b[0-9999]"}) {
    EXPECT_THROW(expand_hostlist(text), InputError) << text;
  }
}

TEST_F(FabricFile, YamlGivesEachLinkItsRateAndLength) {
  EXPECT_THAT(cables_of(plan(two_racks, {"fabric.bandwidth=25G"}).build()),
              ElementsAre("a0-left 1x400", "a1-left 1x400", "a2-left 1x400", "b0-right 1x25",
                          "left-right 2x10"));
  // Three links of 2 us and 5 us of fibre. 1 MB takes 800 us on one cable and 400 us on both.
  const Overrides to_root =
      with(two_racks) + Overrides{"job={collective: gather, algorithm: direct, size: 2MB}",
                                  "job.placement=[a1, B0]", "network.header=0"};
  EXPECT_THAT(time_us(to_root), within(1e-6, 811));
  EXPECT_THAT(time_us(to_root + Overrides{"network.model=simgrid"}), within(1e-4, 811));
  EXPECT_THAT(time_us(to_root + Overrides{"fabric.routing=spray"}), within(1e-6, 411));
  EXPECT_THAT(time_us(to_root + Overrides{"fabric.routing=adaptive", "network.model=packet",
                                          "network.transport=infiniband"}),
              within(0.03, 411));
  EXPECT_THAT(time_us(to_root + Overrides{"fabric.routing=spray",
                                          "faults=[{link: right-left, cables: 2, bandwidth: 5G}]"}),
              within(1e-6, 811));
  EXPECT_THAT(time_us(to_root + Overrides{"fabric.routing=spray", "faults=[{link: left-right}]"}),
              within(1e-6, 811));
}

TEST_F(FabricFile, YamlPairsNodesInOrderOrAsAMesh) {
  EXPECT_THAT(cables_of(plan(R"({hosts: "h[0-3]", switches: [s0, "s[1-2]"], links: [
    {from: "h[0-3]", to: "s[0-1]", pairs: in-order}, {from: "s[0-2]", to: "s[0-2]"}]})")
                            .build()),
              ElementsAre("h0-s0 1x100", "h1-s0 1x100", "h2-s1 1x100", "h3-s1 1x100", "s0-s1 1x100",
                          "s0-s2 1x100", "s1-s2 1x100"));
}

TEST_F(FabricFile, HostsAreChosenByNameAndByTheirNics) {
  const std::string text = R"(hosts: gpu[0-2], login[0-3]
switches: s
links: [{from: "gpu[0-2]", to: s, cables: 4}, {from: "login[0-3]", to: s}])";
  EXPECT_EQ(plan(text).build().nics_per_host(), 4);
  EXPECT_THAT(plan(text).warnings, ElementsAre(HasSubstr("4 of 7: login[0-3]")));
  EXPECT_EQ(plan(text, {"host.nics=1"}).hosts, 7);
  EXPECT_THAT(plan(text, {"host.nics=1"}).warnings, ElementsAre(HasSubstr("unused on gpu[0-2]")));
  EXPECT_THAT(plan(text, {"fabric.include=GPU*"}).warnings, IsEmpty());
  EXPECT_EQ(plan(text, {"fabric.include=login[1-2]"}).hosts, 2);
  EXPECT_EQ(plan(text, {"fabric.hosts=2"}).hosts, 2);
  EXPECT_THAT(refusal(text, {"fabric.hosts=4"}), HasSubstr("only 3"));
  EXPECT_THAT(refusal(text, {"host.nics=8"}), HasSubstr("host.nics=4"));
  EXPECT_THAT(refusal(text, {"fabric.include=cpu*"}), HasSubstr("no host 'cpu*'"));
  EXPECT_THAT(plan(text, {"fabric.oversubscription=2"}).warnings, Contains(HasSubstr("no effect")));
  const Overrides misplaced = with(text) + Overrides{"job.placement=gpu[1,3]"};
  EXPECT_THAT(refusal_of([&] { Placement(make_scenario(misplaced).point(0), 3, 1); }),
              HasSubstr("no host 'gpu3'"));
}

const std::string slurm_tree = R"(# two racks
SwitchName=s0 Nodes=n[0-3]
switchname = s1  NODES="n[4-5],\
   n9" \
   LinkSpeed=900  # the small rack
SwitchName=top[0-1] Switches=s[0-1]
)";

TEST_F(FabricFile, SlurmsCablesFollowFromTheScenario) {
  const std::string tree = slurm_tree.substr(0, slurm_tree.rfind("SwitchName")) +
                           "SwitchName=t0 Switches=s[0-1]\nSwitchName=t1 Switches=s0,s1\n";
  const auto cables = [&](const Overrides& more) { return cables_of(plan(tree, more).build()); };
  EXPECT_THAT(cables({}),
              AllOf(testing::SizeIs(7 + 4), Contains("n9-s1 1x100"), Contains("s1-t1 2x100")));
  EXPECT_THAT(plan(tree).warnings, ElementsAre(HasSubstr("LinkSpeed"), HasSubstr("non-blocking")));
  EXPECT_THAT(cables({"fabric.oversubscription=2"}), Contains("s0-t0 1x100"));
  EXPECT_THAT(cables({"fabric.oversubscription=3"}), Contains("s0-t0 1x66.67"));
  EXPECT_THAT(cables({"host.nics=8", "fabric.bandwidth=400G"}),
              AllOf(Contains("n0.7-s0 1x400"), Contains("s0-t0 16x400")));
  EXPECT_THAT(cables({"fabric.cables=3"}), Contains("s0-t0 3x100"));
  EXPECT_THAT(refusal(tree, {"fabric.cables=3", "fabric.oversubscription=2"}),
              HasSubstr("keep one"));

  std::string from_windows = "\xef\xbb\xbf";
  for (const std::string& line : lines_of(tree)) from_windows += "\t" + line + "\r\n";
  EXPECT_EQ(cables_of(plan(from_windows).build()), cables({}));
}

TEST_F(FabricFile, SlurmsNodesMayLieOnRailsAndComeFromScontrol) {
  EXPECT_THAT(cables_of(plan("SwitchName=r0 Level=0 LinkSpeed=1 Nodes=n[0-1]\n"
                             "SwitchName=r1 Level=0 LinkSpeed=1 Nodes=n[0-1]\n"
                             "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[0-1] Switches=r[0-1]\n")
                            .build()),
              ElementsAre("n0.0-r0 1x100", "n0.1-r1 1x100", "n1.0-r0 1x100", "n1.1-r1 1x100",
                          "r0-top 2x100", "r1-top 2x100"));
}

const std::string ib_dump = R"(# Topology file
vendid=0x2c9
switchguid=0xa(a)
Switch	41 "S-0a"		# "MF0;ib-leaf-1:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1]	"H-01"[1](1) 		# "n10 mlx5_10" lid 5 4xHDR
[2]	"H-03"[1](3) 		# "n9 mlx5_2" lid 6 2xHDR
[7][ext 3]	"S-0b"[7]		# "Quantum Mellanox Technologies" lid 2 4xNDR s=1 w=2 v=4
[8]	"S-0b"[8]		# "Quantum Mellanox Technologies" lid 2 4xFDR
[41]	"H-09"[1](9) 		# "Mellanox Technologies Aggregation Node" lid 9 4xHDR

Switch	40 "S-0b"		# "Quantum Mellanox Technologies" base port 0 lid 2 lmc 0
[1]	"H-02"[1](2) 		# "n10 mlx5_2" lid 7 4xEDR
[2]	"H-04"[1](4)
[3]	"H-05"[1](5) 		# "MT4123 ConnectX6 Mellanox Technologies" lid 3 4xHDR
[7]	"S-0a"[7][ext 3]		# "MF0;ib-leaf-1:MQM8700/U1" lid 1 4xNDR
[8]	"S-0a"[8]		# "MF0;ib-leaf-1:MQM8700/U1" lid 1 4xFDR
ibwarn: [77] mad_rpc: _do_madrpc failed
Ca	1 "H-01"		# "n10 mlx5_10"
[1](1) 	"S-0a"[1]		# lid 5 lmc 0 "MF0;ib-leaf-1:MQM8700/U1" lid 1 4xHDR
Ca	1 "H-02"		# "n10 mlx5_2"
[1](2) 	"S-0b"[1]		# lid 7 lmc 0 "Quantum Mellanox Technologies" lid 2 4xEDR
Ca	1 "H-03"		# "n9 mlx5_2"
[1](3) 	"S-0a"[2]		# lid 6 lmc 0 "MF0;ib-leaf-1:MQM8700/U1" lid 1 2xHDR
Ca	1 "H-04"		# "n9 mlx5_10"
[1](4) 	"S-0b"[2]
Ca	1 "H-05"		# "MT4123 ConnectX6 Mellanox Technologies"
[1](5) 	"S-0b"[3]		# lid 3 lmc 0 "Quantum Mellanox Technologies" lid 2 4xHDR
Ca	1 "H-09"		# "Mellanox Technologies Aggregation Node"
[1](9) 	"S-0a"[41]		# lid 9 lmc 0 "MF0;ib-leaf-1:MQM8700/U1" lid 1 4xHDR
)";

TEST_F(FabricFile, IbnetdiscoverGivesHostsTheirAdaptersInOrder) {
  const FabricPlan read = plan(ib_dump, {"fabric.bandwidth=7G"});
  const std::string other = "Quantum-Mellanox-Technologies";
  EXPECT_THAT(
      cables_of(read.build()),
      testing::UnorderedElementsAre("n9.0-ib-leaf-1 1x100", "n9.1-" + other + " 1x7",
                                    "n10.0-" + other + " 1x100", "n10.1-ib-leaf-1 1x200",
                                    other + "-ib-leaf-1 1x400", other + "-ib-leaf-1 1x54.55"));
  EXPECT_EQ(read.build().host_name(0), "n9");
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("line 17"), HasSubstr("1 adapter"),
                                         HasSubstr("no rate"), HasSubstr("1 of 3: H-05")));
  const Row cut =
      simulate(with(ib_dump) + Overrides{"job.size=1MB", "faults=[{link: n9.0-ib-leaf-1}]"});
  EXPECT_THAT(cut.reason, HasSubstr("n9.0"));
}

TEST_F(FabricFile, BadFilesAreRefusedWithLineAndCause) {
  const std::string head = "hosts: a, b\nswitches: s, t\nlinks:\n- {from: a, to: s}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {head + "- {from: b, to: t}\n", ":5: host b is unreachable"},
      {head, ":1: host b has no cable"},
      {head + "- {from: b, to: a}\n", ":5: hosts b and a"},
      {head + "- {from: s, to: s}\n", ":5: s is cabled to itself"},
      {head + "- {from: b, to: ss}\n", ":5: 'ss' is not among"},
      {head + "- {from: b, to: s, bandwith: 1G}\n", ":5: unknown key 'bandwith'"},
      {head + "- {from: b, to: s, bandwidth: 100}\n", ":5: bandwidth:"},
      {head + "- {from: b, to: s, length: 3}\n", ":5: length:"},
      {head + "- {from: b, to: s, cables: 0}\n", ":5: cables:"},
      {head + "- {from: b}\n", ":5: 'to' is missing"},
      {head + "- b s\n", ":5: write each link"},
      {head + "- {from: b[0-1], to: s}\n", "needs quotes"},
      {"hosts: a, A\n", ":1: 'A' is already"},
      {"hosts: $(reboot)\n", ":1: '$(reboot)' is no name"},
      {"hosts: h[0-63]\nswitches: s\nlinks: [{from: \"h[0-63]\", to: s, cables: 65536}]",
       ":3: this makes more than"},
      {"", "this is no fabric"},
      {"SwitchName=a Nodes=n[0-3]\n\nSwitchName=b Nodes=m[1-2]\n", ":3: host m1 is unreachable"},
      {"SwitchName=a Nodes=n0\nSwitchName=b Switches=a,c\n", ":2: switch 'c' is not defined"},
      {"SwitchName=a Nodes=n0\nSwitchName=b Switches=a,c\nSwitchName=c Switches=b",
       "lies below itself"},
      {"SwitchName=a Nodes=n0 Switches=b\n", ":1: a switch has either"},
      {"SwitchName=a Nodes=n[3-1]\n", ":1: '3-1' is no number"},
      {"SwitchName=a Node=n0\n", ":1: unknown key 'node'"},
      {"#\nRingName=a Nodes=n0\n", ":2: rings"},
      {slurm_tree, ":6: 'top[0-1]' is no name"},
      {ib_dump.substr(0, ib_dump.find("Ca\t1 \"H-03")),
       ":6: this port leads to H-03, which has no record"},
      {ib_dump + ib_dump, ":33: S-0a has a record already"},
      {ib_dump + "[2] \"S-0b\"[1]\n", "does not lead back"},
      {ib_dump + "Switch 8 \"S-0c\"\n[1] \"H-0c\"[1]\n[2] \"H-0c\"[2]\nCa 2 \"H-0c\" # \"far "
                 "mlx5_0\"\n[1] \"S-0c\"[1]\n[2] \"S-0c\"[2]\n",
       ":34: host far is unreachable"},
      {"CA    44  1 0x0002c9 4x EDR - SW    2 11 0x0002c8 ( 'a' - 'b' )\n",
       ":1: this is a list of ports"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace collsim
