// --explain, the lower bound, the hottest links and the trace.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <numeric>
#include <set>

#include "study/sweeps/sweep.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

using Json = nlohmann::json;

const Overrides eight_hosts{"fabric.topology=star", "fabric.hosts=8",   "fabric.bandwidth=100Gbps",
                            "fabric.latency=1us",   "network.header=0", "job.algorithm=ring",
                            "job.size=8MB"};
const Overrides leaves =
    eight_hosts +
    Overrides{"fabric.topology=leaf-spine", "fabric.hosts_per_leaf=4", "fabric.oversubscription=4"};
const Overrides incast =
    eight_hosts + Overrides{"network.model=packet", "network.header=62",     "network.pfc=false",
                            "network.buffer=64KiB", "job.collective=gather", "job.algorithm=direct",
                            "job.size=2MiB",        "job.warmup=0"};

std::vector<Result> explain_all(const Overrides& overrides) {
  std::vector<Result> results;
  Sweep(make_scenario(overrides)).run({.explain = true}, [&results](const Result& result) {
    results.push_back(result);
  });
  return results;
}

Explanation explain(const Overrides& overrides) {
  return explain_all(overrides).at(0).explanation.value_or(Explanation{});
}

double sum_of(const Explanation& explanation) {
  return std::reduce(explanation.parts_us.begin(), explanation.parts_us.end());
}

TEST(Explain, RingHasTheTextbookParts) {
  // 14 steps, each over two links, of 1 MB at 12.5 GB/s.
  const Explanation ring = explain(eight_hosts);
  EXPECT_NEAR(ring.parts_us[Explanation::latency], 14 * 2, 1e-3);
  EXPECT_NEAR(ring.parts_us[Explanation::serialisation], 14 * 80, 1e-3);
  EXPECT_NEAR(ring.lower_bound_us, (14 * 80) + 2, 1e-6);
  ASSERT_FALSE(ring.links.empty());
  EXPECT_NEAR(ring.links[0].load, 80.0 / 82, 1e-4);
}

TEST(Explain, NamesTheOneCause) {
  const Overrides small = eight_hosts + Overrides{"job.size=32"};
  const std::vector<std::pair<Explanation::Part, Overrides>> cases{
      {Explanation::late_ranks, small + Overrides{"job.arrival={pattern: first-late, skew: 10ms}"}},
      {Explanation::latency, small},
      {Explanation::serialisation, eight_hosts},
      {Explanation::queueing,
       leaves + Overrides{"fabric.oversubscription=40", "job.collective=alltoall",
                          "job.algorithm=direct"}},
      {Explanation::recovery, small + Overrides{"network.model=packet", "network.header=62",
                                                "network.loss=0.02", "network.timeout=10ms"}},
      {Explanation::reduction, eight_hosts + Overrides{"host.core_bandwidth=100MB/s"}},
      {Explanation::overhead, small + Overrides{"host.post=1ms"}}};
  for (const auto& [part, overrides] : cases) {
    const Explanation explanation = explain(overrides);
    EXPECT_GT(explanation.parts_us[part], 0.9 * sum_of(explanation))
        << Explanation::names[part].words;
  }
}

TEST(Explain, PartsAddUpAndTheBoundHolds) {
  const Overrides all{"job.algorithm=ring,direct,tree,multiradix,hierarchical,arrival-aware,nccl",
                      "job.size=1000004",
                      "job.collective=allreduce,reduce-scatter,allgather,alltoall,broadcast,reduce,"
                      "gather,barrier,permutation,pingpong"};
  const Overrides late{"job.arrival={pattern: random, skew: 50us}", "job.iterations=2"};
  int explained = 0;
  for (const Overrides& machine :
       {leaves + all + Overrides{"job.placement=scattered"},
        leaves + all + late + Overrides{"host.preset=dgx-a100", "job.ranks=16"},
        incast + late +
            Overrides{"job.average=mean", "job.size=512KiB", "background.load=0.2",
                      "network.transport=roce,tcp,uet"}}) {
    for (const auto& [row, explanation] : explain_all(machine)) {
      SCOPED_TRACE(row.collective + " by " + row.algorithm + " " + row.reason);
      ASSERT_EQ(explanation.has_value(), row.status == status::ok);
      if (!explanation || !row.time_us) continue;
      EXPECT_NEAR(sum_of(*explanation), *row.time_us, 2e-6);
      EXPECT_LE(explanation->lower_bound_us, *row.time_us + 1e-5);
      ++explained;
    }
  }
  EXPECT_GT(explained, 80);
}

TEST(Explain, TheBoundSeesUplinksAndLateRanks) {
  // Each leaf sends half of its four vectors through one uplink.
  const Explanation narrow =
      explain(leaves + Overrides{"job.collective=alltoall", "job.algorithm=direct"});
  EXPECT_NEAR(narrow.lower_bound_us, (2 * 640) + 2, 1e-6);
  EXPECT_EQ(narrow.bound_by, "the leaves' uplinks");
  EXPECT_THAT(narrow.links.at(0).name, testing::HasSubstr("spine0"));
  // The late rank's whole vector has yet to leave it.
  EXPECT_NEAR(explain(eight_hosts + Overrides{"job.arrival={pattern: last-late, skew: 5ms}"})
                  .lower_bound_us,
              5000 + 640 + 2, 1e-6);
}

TEST(Explain, TheBoundAllowsForSwitchesThatReduce) {
  // The vector leaves each host once, over 8 NICs of 50 GB/s.
  const Explanation why = explain({"host.preset=dgx-h100", "fabric.hosts=4", "fabric.sharp=true",
                                   "network.header=0", "job.size=1GB"});
  EXPECT_NEAR(why.lower_bound_us, 2500, 100);
}

TEST(Explain, FindsTheDropsAndChangesNoResult) {
  const Result watched = explain_all(incast).at(0);
  const Row plain = simulate(incast);
  for (const RowField& field : row_fields())
    EXPECT_EQ(field.text_in(watched.row), field.text_in(plain));
  const LinkUse hottest = explain(incast).links.at(0);
  EXPECT_THAT(hottest.name, testing::EndsWith("> host0"));
  EXPECT_GT(plain.drops, 0);
  EXPECT_EQ(hottest.drops, plain.drops);
  EXPECT_THAT(hottest.peak_queue_bytes.value_or(0),
              testing::AllOf(testing::Gt(56 << 10), testing::Le(64 << 10)));
}

using Slice = std::pair<std::int64_t, std::int64_t>;

/// On one thread, two slices are apart or one holds the other. Returns how many lie inside another.
int expect_nesting(std::vector<Slice> slices) {
  std::ranges::sort(slices, {},
                    [](const Slice& slice) { return Slice(slice.first, -slice.second); });
  std::vector<std::int64_t> open_ends;
  int nested = 0;
  for (const auto& [start, end] : slices) {
    while (!open_ends.empty() && open_ends.back() <= start) open_ends.pop_back();
    EXPECT_LE(start, end);
    if (!open_ends.empty()) {
      EXPECT_LE(end, open_ends.back());
      ++nested;
    }
    open_ends.push_back(end);
  }
  return nested;
}

/// Holds a timeline to Chrome's "Trace Event Format", and counts its events by category.
std::map<std::string, int> check_trace(const Overrides& overrides) {
  const TemporaryFolder folder;
  const Finished run =
      run_collsim(Overrides{"run", "/dev/null", "--trace", folder.path("trace.json")} + overrides);
  EXPECT_EQ(run.status, 0) << run.err;
  const Json trace = Json::parse(read_file(folder.path("trace.json")));
  const auto ns = [](const Json& us) { return std::llround(us.get<double>() * 1000); };
  std::map<std::string, int> counts;
  std::map<std::pair<int, int>, std::vector<Slice>> slices;
  std::map<std::pair<int, int>, std::vector<std::int64_t>> begun;
  std::set<int> named;
  for (const Json& event : trace.at("traceEvents")) {
    const std::string phase = event.at("ph");
    const std::pair<int, int> thread(event.at("pid"), event.at("tid"));
    const std::int64_t time = ns(event.at("ts"));
    EXPECT_TRUE(event.at("name").is_string());
    if (phase == "M") {
      EXPECT_TRUE(event.at("args").at("name").is_string());
      if (event["name"] == "process_name") named.insert(thread.first);
      continue;
    }
    EXPECT_TRUE(named.contains(thread.first));
    counts[event.at("cat")] += phase == "E" ? 0 : 1;
    if (phase == "X") {
      slices[thread].emplace_back(time, time + ns(event.at("dur")));
    } else if (phase == "B") {
      begun[thread].push_back(time);
    } else if (phase == "E") {
      slices[thread].emplace_back(begun[thread].at(begun[thread].size() - 1), time);
      begun[thread].pop_back();
    } else {
      EXPECT_TRUE(phase == "C" ? event.at("args").at("bytes").is_number()
                               : phase == "i" && event.at("s") == "t");
    }
  }
  for (const auto& [thread, open] : begun) EXPECT_TRUE(open.empty());
  for (const auto& [thread, all] : slices) counts["nested"] += expect_nesting(all);
  return counts;
}

TEST(Timeline, NestsWaitsInCallsAndKeepsTransfersApart) {
  auto counts = check_trace(leaves + Overrides{"host.preset=dgx-a100", "job.ranks=16",
                                               "job.algorithm=direct:staging=false", "job.warmup=1",
                                               "job.arrival={pattern: random, skew: 33.3333us}"});
  EXPECT_EQ(counts["call"], 2 * 16);
  EXPECT_EQ(counts["transfer"], 2 * 2 * 16 * 15);
  EXPECT_GT(counts["wait"], 2 * 16);
  EXPECT_EQ(counts["nested"], counts["wait"]);
}

TEST(Timeline, ShowsQueuesAndEveryDrop) {
  auto counts = check_trace(incast);
  EXPECT_EQ(counts["drop"], simulate(incast).drops);
  EXPECT_GT(counts["queue"], 10);
}

TEST(Timeline, ClosesTheCallsOfAnAbortedJob) {
  EXPECT_EQ(check_trace(eight_hosts + Overrides{"faults=[{link: host3, at: 100us}]"})["call"], 8);
}

TEST(Timeline, NeedsOneRow) {
  const TemporaryFolder folder;
  const Overrides two = eight_hosts + Overrides{"job.algorithm=ring,recursive-doubling"};
  EXPECT_EQ(
      run_collsim(Overrides{"run", "/dev/null", "--trace", folder.path("trace")} + two).status, 2);
  EXPECT_EQ(check_trace(two + Overrides{"--trace-row=1"})["transfer"], 8 * 3);
}

}  // namespace
}  // namespace collsim
