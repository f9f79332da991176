#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric::chakra_test {
namespace {

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}
std::string number(int field, std::uint64_t value) {
  return varint(field << 3) + varint(value);
}
std::string bytes(int field, const std::string& value) {
  return varint((field << 3) | 2) + varint(value.size()) + value;
}
std::string attribute(const std::string& name, std::uint64_t value) {
  return bytes(10, bytes(1, name) + number(9, value));
}
std::string in_group(const std::string& name) {
  return bytes(10, bytes(1, "pg_name") + bytes(29, name));
}

std::string node(int id, int type, const std::vector<int>& needs, const std::string& more) {
  std::string packed;
  for (const int need : needs) packed += varint(need);
  const std::string message = number(1, id) + number(3, type) + bytes(5, packed) + more;
  return varint(message.size()) + message;
}
std::string compute(int id, const std::vector<int>& needs, int us, bool on_cpu = false) {
  return node(id, 4, needs, number(7, us) + attribute("is_cpu_op", on_cpu ? 1 : 0));
}
std::string call(int id, const std::vector<int>& needs, int type = 0, int size = 4'000'000,
                 const std::string& more = "") {
  return node(id, 7, needs, attribute("comm_type", type) + attribute("comm_size", size) + more);
}

class Chakra : public testing::Test {
 protected:
  Overrides replay(const std::vector<std::string>& ranks) const {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      folder.write(fmt::format("step.{}.et", rank), varint(0) + ranks[rank]);
    }
    return star(4) + Overrides{"job.algorithm=ring", "job.trace=" + folder.path("step")};
  }
  Overrides on_all(const std::string& nodes) const { return replay({nodes, nodes, nodes, nodes}); }

  TemporaryFolder folder;
};

TEST_F(Chakra, ACollectiveTakesTheTimeOfTheBuiltInOne) {
  for (const auto& [type, name, size] : {std::tuple(0, "allreduce", "1MiB"),
                                         {2, "allgather", "4MiB"},
                                         {6, "alltoall", "1MiB"},
                                         {7, "reduce-scatter", "1MiB"},
                                         {5, "broadcast", "1MiB"},
                                         {1, "reduce", "1MiB"}}) {
    const Overrides common{"job.algorithm=auto", "host={post: 1us, nic_latency: 2us}"};
    EXPECT_THAT(
        simulate(on_all(call(0, {}, type, 1 << 20)) + common).time_us,
        near_us(time_us(star(4) + common +
                        Overrides{fmt::format("job={{collective: {}, size: {}}}", name, size)})))
        << name;
  }
}

TEST_F(Chakra, TheCpuTheGpuAndCommunicationEachDoOneThingAtATime) {
  EXPECT_THAT(simulate(on_all(compute(1, {}, 300) + compute(2, {}, 400) +
                              compute(3, {}, 600, true) + call(4, {})))
                  .time_us,
              near_us(700));
  EXPECT_THAT(simulate(on_all(call(1, {}) + call(2, {}, 7))).time_us, near_us(1.5 * ring_us));
  EXPECT_THAT(simulate(on_all(call(1, {2}) + compute(2, {}, 100))).time_us, near_us(100 + ring_us));
}

TEST_F(Chakra, GroupsComeFromMetadataOrFromAFile) {
  const auto listing = [](const std::string& ranks) {
    return node(9, 1, {}, bytes(8, bytes(1, R"(['[{"pg_name": "3", "ranks": )" + ranks + "}]']")));
  };
  const std::string pair = call(1, {}, 0, 2'000'000, in_group("3"));
  const std::string even = listing("[0, 2]") + pair;
  const std::string odd = listing("[1, 3]") + pair;
  EXPECT_THAT(simulate(replay({even, odd, even, odd})).time_us, near_us(2 * 82));

  const std::string other = call(1, {}, 0, 4'000'000, in_group("4"));
  const Overrides job = replay({pair, pair, other, other});
  EXPECT_THAT(refusal_with(job),
              HasSubstr("step.0.et: node 1: nothing lists the ranks of its group '3'"));
  const std::string groups = folder.write("groups.json", R"({"3": [0, 1], "4": [2, 3]})");
  EXPECT_THAT(simulate(job + Overrides{"job.trace_groups=" + groups}).time_us, near_us(2 * 162));
}

TEST_F(Chakra, SendsMeetTheirReceives) {
  const std::string size = attribute("comm_size", 1'000'000);
  const std::string send = node(1, 5, {}, size + attribute("comm_dst", 1));
  const std::string receive = node(1, 6, {}, size + attribute("comm_src", 0));
  EXPECT_THAT(simulate(replay({send, receive + compute(2, {1}, 10)})).time_us, near_us(92));
  EXPECT_THAT(refusal_with(replay({send, compute(2, {}, 10)})),
              HasSubstr("step.0.et: node 1: unmatched send: rank 1"));
}

TEST_F(Chakra, ASendDoesNotWaitForALateReceive) {
  const std::string size = attribute("comm_size", 1'000'000);
  const auto exchange_with = [&](int peer) {
    return node(1, 5, {}, size + attribute("comm_dst", peer)) + compute(2, {1}, 10) +
           node(3, 6, {2}, size + attribute("comm_src", peer)) + compute(4, {3}, 5);
  };
  // The rendezvous adds a round trip of 4 us.
  EXPECT_THAT(
      simulate(replay({exchange_with(1), exchange_with(0)}) + Overrides{"host.rendezvous=8KiB"})
          .time_us,
      near_us(4 + 82 + 10 + 5));
}

TEST_F(Chakra, AFileOfAnotherKindIsNamed) {
  const std::string file = folder.write("ring.xml", "<algo name='ring'><gpu id='0'/></algo>");
  EXPECT_THAT(refusal_with(star(4) + Overrides{"job.trace=" + file}),
              HasSubstr("this is an MSCCL algorithm, not a trace"));
}

TEST_F(Chakra, AMissingRankIsNamed) {
  const Overrides job = on_all(call(1, {}));
  std::filesystem::remove(folder.path("step.2.et"));
  EXPECT_THAT(run_with(job).err, HasSubstr("no file for rank 2,"));
  EXPECT_THAT(simulate(job).time_us, near_us(ring_us));
}

TEST_F(Chakra, ACycleOrAFileThatIsCutOffIsNamed) {
  EXPECT_THAT(refusal_with(on_all(compute(1, {2}, 5) + compute(2, {1}, 5))),
              AllOf(HasSubstr("cycle"), HasSubstr("1 waits for 2")));
  const std::string whole = call(1, {}) + call(2, {1});
  EXPECT_THAT(refusal_with(replay({whole, whole, whole.substr(0, whole.size() - 3), whole})),
              HasSubstr("step.2.et: it is cut off or damaged in record 3"));
  EXPECT_THAT(refusal_with(replay({whole, whole, call(1, {}), whole})),
              HasSubstr("but missing on rank 2"));

  const auto in_turn = [](const std::string& first, const std::string& second) {
    return call(1, {}, 0, 8, in_group(first)) + call(2, {1}, 0, 8, in_group(second));
  };
  const std::string groups = folder.write("groups.json", R"({"1": []})");
  EXPECT_THAT(refusal_with(replay({in_turn("0", "1"), in_turn("1", "0"), in_turn("0", "1"),
                                   in_turn("0", "1")}) +
                           Overrides{"job.trace_groups=" + groups}),
              HasSubstr("the ranks wait for each other in a cycle: rank 0 waits"));
}

}  // namespace
}  // namespace collsim::small_fabric::chakra_test
