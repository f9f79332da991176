#include "tests/sim/workloads/small_fabric.hpp"
#include "tests/support/msccl_ring.hpp"

namespace collsim::small_fabric {
namespace {

class Msccl : public testing::Test {
 protected:
  std::string algorithm(const std::string& text) const {
    return "msccl:file=" + folder.write("mine.xml", text);
  }
  Finished check(const std::string& text, int ranks,
                 const std::string& collective = "allreduce") const {
    return run_collsim(
        {"check", algorithm(text), "--ranks", std::to_string(ranks), "--collective", collective});
  }
  static std::string changed(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
  }

  /// Two GPUs with one block each. In a step, such as "cpy i0 oA", A is the GPU's number and B the
  /// other's.
  static std::string pair(const std::string& heading, const std::vector<std::string>& steps) {
    std::string text = R"(<algo ngpus="2" nchunksperloop="2" )" + heading + ">\n";
    for (const char gpu : {'0', '1'}) {
      const char other = gpu == '0' ? '1' : '0';
      text += fmt::format(
          R"(<gpu id="{0}" s_chunks="1"><tb id="0" send="{1}" recv="{1}" chan="0">)", gpu, other);
      for (int number = 0; std::string step : steps) {
        std::ranges::replace(step, 'A', gpu);
        std::ranges::replace(step, 'B', other);
        const std::string places = step.substr(step.size() - 5);
        text += fmt::format(R"(<step s="{}" type="{}" srcbuf="{}" srcoff="{}" dstbuf="{}" )"
                            R"(dstoff="{}" cnt="1" depid="-1"/>)",
                            number++, step.substr(0, step.size() - 6), places[0], places[1],
                            places[3], places[4]);
      }
      text += "</tb></gpu>\n";
    }
    return text + "</algo>\n";
  }

  const std::string two_blocks = read_file(COLLSIM_SOURCE_DIR "/tests/fuzz/samples/msccl/pair.xml");
  TemporaryFolder folder;
};

TEST_F(Msccl, ARingTakesTheBuiltInRingsTime) {
  const std::string own = "job.algorithm=" + algorithm(msccl_ring(4));
  EXPECT_THAT(simulate(star(4) + Overrides{own, "job.size=4MB"}).time_us, near_us(ring_us));
  for (const std::string host : {"host={post: 1us, nic_latency: 2us, rendezvous: 8KiB}",
                                 "host={preset: dgx-h100, ranks: 1}", "network.model=packet"}) {
    const Overrides job = star(4) + Overrides{host, "job={size: 4MB, ranks: 4}"};
    EXPECT_THAT(time_us(job + Overrides{own}),
                within(0.01, time_us(job + Overrides{"job.algorithm=ring"})))
        << host;
  }
}

TEST_F(Msccl, CheckProvesEachCollectiveInPlaceAndNot) {
  EXPECT_THAT(check(msccl_ring(7), 7).out, HasSubstr("ok: "));
  EXPECT_THAT(check(two_blocks, 2).out, HasSubstr("ok: "));
  for (const auto& [collective, in_place, steps] :
       std::initializer_list<std::tuple<std::string, int, std::vector<std::string>>>{
           {"allgather", 1, {"s oA oA", "r oB oB"}},
           {"allgather", 0, {"s i0 oA", "cpy i0 oA", "r i0 oB"}},
           {"reduce_scatter", 1, {"s iB iB", "rrc iA o0"}},
           {"reducescatter", 0, {"s iB s0", "r iA s0", "re s0 iA", "cpy iA o0"}},
           {"alltoall", 0, {"s iB oA", "r iA oB", "cpy iA oA"}},
           // Each receives into the chunk that it is still sending.
           {"alltoall", 1, {"s iB iA", "r iA iB"}}}) {
    const Finished checked =
        check(pair(fmt::format(R"(coll="{}" inplace="{}")", collective, in_place), steps), 2,
              collective.starts_with("reduce") ? "reduce-scatter" : collective);
    EXPECT_THAT(checked.out, HasSubstr("ok: ")) << collective << in_place << checked.err;
  }
}

TEST_F(Msccl, CheckCatchesOneThatIsBroken) {
  const Finished wrong = check(changed(msccl_ring(4), "rrcs", "rcs"), 4);
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("nothing from rank 0"));
  EXPECT_THAT(check(changed(two_blocks, R"(depid="1")", R"(depid="-1")"), 2).err,
              HasSubstr(": race: "));
  EXPECT_THAT(check(pair(R"(coll="allgather")", {"r oB oB", "s i0 i0"}), 2).err,
              HasSubstr("deadlock: the steps form a cycle"));
  EXPECT_THAT(check(changed(msccl_ring(4), "rrs", "rrc"), 4).err,
              HasSubstr("gpu 0 has 5 sends for gpu 1, which has 6 receives"));
}

TEST_F(Msccl, ABadFileIsRefusedWithItsLine) {
  const std::string ring = msccl_ring(4);
  for (const auto& [text, error] : std::initializer_list<std::pair<std::string, std::string>>{
           {ring.substr(0, 300), "is the file cut off?"},
           {ring.substr(0, ring.find("<gpu id=\"3")) + "</algo>", "mine.xml:1: gpu 3 is missing"},
           {changed(ring, "srcoff=\"0", "srcoff=\"4"), "mine.xml:3: srcoff and cnt reach beyond"},
           {changed(ring, "rrs", "ra"), "mine.xml:4: type must be"}}) {
    const Finished run =
        run_with(star(4) + Overrides{"job.size=4MB", "job.algorithm=" + algorithm(text)});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(error));
  }
}

TEST_F(Msccl, OtherCallsThanTheFilesAreInapplicable) {
  const std::string own = "job.algorithm=" + algorithm(msccl_ring(4));
  EXPECT_EQ(simulate(star(5) + Overrides{own, "job.size=4MB"}).reason,
            "its file is for allreduce on 4 ranks");
  EXPECT_EQ(simulate(star(4) + Overrides{own, "job.size=20B"}).reason,
            "its file needs a multiple of 4 elements");
}

TEST_F(Msccl, ItsFileLiesBesideTheScenarioAndCountsInStoredResults) {
  algorithm(msccl_ring(4));
  const std::string scenario =
      folder.write("job.yaml", "job: {algorithm: 'msccl:file=mine.xml', size: 4MB}");
  const Overrides command = Overrides{"run", scenario, "--output", folder.path("out")} + star(4);
  EXPECT_THAT(run_collsim(command).out, HasSubstr("492.00"));
  algorithm(msccl_ring(2));
  EXPECT_THAT(run_collsim(command).status, 2);
  EXPECT_THAT(run_collsim({"run", folder.path("out/scenario.json")}).out, HasSubstr("492.00"));
}

TEST_F(Msccl, RowsShowItsFileByNameUnlessTwoHaveOne) {
  const std::string mine = algorithm(msccl_ring(4));
  const auto printed = [&](const std::string& algorithms, const Overrides& flags) {
    return run_collsim(
               Overrides{"run", "/dev/null", "job.algorithm=" + algorithms, "job.size=4MB"} +
               star(4) + flags)
        .out;
  };
  EXPECT_THAT(printed(mine, {"--output", folder.path("out")}), HasSubstr(" msccl:file=mine.xml "));
  EXPECT_THAT(read_file(folder.path("out/results.csv")), HasSubstr(",msccl:file=mine.xml,"));
  EXPECT_THAT(run_collsim({"gather", folder.path("out")}).out, HasSubstr(" msccl:file=mine.xml "));
  const TemporaryFolder elsewhere;
  const std::string other = "msccl:file=" + elsewhere.write("mine.xml", msccl_ring(4));
  EXPECT_THAT(printed(mine + "," + other, {"--format=csv"}),
              AllOf(HasSubstr(mine), HasSubstr(other)));
}

}  // namespace
}  // namespace collsim::small_fabric
