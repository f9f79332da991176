// The search for culprits, on campaigns whose faults are known.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numbers>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "validate/health/health.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using HostGroups = std::vector<std::vector<int>>;

HostGroups all_pairs_of(int hosts) {
  HostGroups pairs;
  for (int a = 0; a < hosts; ++a) {
    for (int b = a + 1; b < hosts; ++b) pairs.push_back({a, b});
  }
  return pairs;
}

HostGroups random_rounds(int hosts, int rounds, int size, Random& random) {
  HostGroups groups;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> order = random.order(hosts);
    for (auto at = order.begin(); at != order.end(); at += size) groups.emplace_back(at, at + size);
  }
  return groups;
}

/// A run goes at the pace of its slowest host, and its prediction is that of a sound one.
class MadeCampaign {
 public:
  explicit MadeCampaign(Random& random, double noise = 0.03) : random_(&random), noise_(noise) {}

  std::string name(int host) const {
    return hosts_per_rack == 0 ? fmt::format("node{}", host)
                               : fmt::format("rack{}-n{}", host / hosts_per_rack, host);
  }

  /// A speed of 0 is a crash.
  void add(const std::vector<int>& group, double speed, const std::string& rail = "") {
    BenchmarkRun run{.file = fmt::format("{}.log", runs_.size()), .rail = rail};
    for (const int host : group) run.hosts.push_back(name(host));
    std::ranges::sort(run.hosts);
    if (speed == 0) run.failure = {"it crashed"};
    runs_.push_back(std::make_shared<const BenchmarkRun>(run));
    if (speed == 0) return;
    const auto nodes = static_cast<int>(group.size());
    points_.push_back({{.algorithm = "nccl-ring",
                        .nodes = nodes,
                        .ranks = 8 * nodes,
                        .size = {1 << 30},
                        .time_us = 1e4 / noisy(speed),
                        .run = runs_.back()},
                       1e4});
  }

  /// Sizes from 32 MiB, out of place and in place. Of the first three rows' times, one in 200
  /// stalls.
  template <class Speed>
  void add_table(const std::vector<int>& group, int rows, Speed speed_at) {
    add(group, 1);
    Point point = points_.back();
    points_.pop_back();
    for (int row = 0; row < rows; ++row) {
      point.measured.size = {std::int64_t{32} << (20 + row)};
      point.predicted_us = 1e4 * point.measured.size.real() / (1 << 30);
      const auto time_us = [&](bool is_in_place) {
        const bool stalls = row < 3 && random_->below(200) == 0;
        return point.predicted_us / noisy(speed_at(row, is_in_place)) * (stalls ? 1.4 : 1);
      };
      point.measured.time_us = time_us(false);
      point.measured.in_place_us = time_us(true);
      points_.push_back(point);
    }
  }

  template <class Speed>
  MadeCampaign& add_all(const HostGroups& groups, Speed speed_of) {
    for (const std::vector<int>& group : groups) add(group, speed_of(group));
    return *this;
  }

  Health health() const {
    static const Settings dgx = cluster_of(make_scenario({"host.preset=dgx-a100"}));
    return judge_health(dgx, points_, runs_);
  }

  std::vector<std::string> suspects() const {
    std::vector<std::string> names;
    for (const Suspect& suspect : health().suspects) names.push_back(suspect.name);
    return names;
  }

  int hosts_per_rack = 0;

 private:
  double noisy(double speed) {
    const double normal =
        std::sqrt(random_->exponential(2)) * std::cos(2 * std::numbers::pi * random_->uniform());
    return speed * (1 + (noise_ * normal));
  }

  Random* random_;
  double noise_;
  std::vector<Point> points_;
  BenchmarkRuns runs_;
};

enum class Ailment : std::uint8_t { none, slow, crashing };

/// Whether the sick hosts lead the suspects, or a healthy campaign has none.
bool is_judged_rightly(Ailment ailment, int trial) {
  Random random(Seed{18}.child(static_cast<int>(ailment)).child(trial));
  const int hosts = 8 << (trial % 6);
  const bool has_groups = hosts > 32 && trial / 6 % 2 == 1;
  const HostGroups groups =
      hosts <= 16 ? all_pairs_of(hosts)
                  : random_rounds(hosts, has_groups ? 8 : 6, has_groups ? 4 : 2, random);
  std::vector<int> sick = random.order(hosts);
  sick.resize(ailment == Ailment::none ? 0 : 1 + (trial / 12 % 2));
  std::vector<double> speeds(groups.size(), 1);
  for (const int host : sick) {
    std::vector<std::size_t> own;
    for (const int run : random.order(static_cast<int>(groups.size()))) {
      if (std::ranges::count(groups[run], host) > 0) own.push_back(run);
    }
    if (ailment == Ailment::crashing) own.resize((own.size() + 1) / 2);
    // Half of the slow hosts are at the limit.
    const double pace = random.below(2) == 0 ? 0.85 : 0.85 - (0.5 * random.uniform());
    for (const std::size_t run : own)
      speeds[run] = std::min(speeds[run], ailment == Ailment::slow ? pace : 0);
  }
  MadeCampaign campaign(random);
  for (std::size_t run = 0; run < groups.size(); ++run) campaign.add(groups[run], speeds[run]);
  std::vector<std::string> named = campaign.suspects();
  if (sick.empty()) return named.empty();
  named.resize(sick.size());
  return std::ranges::all_of(
      sick, [&](int host) { return std::ranges::count(named, campaign.name(host)) == 1; });
}

TEST(Culprits, LeadTheSuspectsIn99Of100CampaignsAndHealthyOnesHaveNone) {
  constexpr int trials = 600;
  for (const auto& [ailment, name] : {std::pair(Ailment::none, "healthy"),
                                      {Ailment::slow, "slow"},
                                      {Ailment::crashing, "crashing"}}) {
    int right = 0;
    for (int trial = 0; trial < trials; ++trial) right += is_judged_rightly(ailment, trial) ? 1 : 0;
    fmt::print("{}: right in {} of {} campaigns\n", name, right, trials);
    EXPECT_GE(right, trials * 99 / 100) << name;
  }
}

enum class SlowRows : std::uint8_t {
  none,
  all_of_shorter,
  all_of_longer,
  all_but_last,
  one,
  in_place
};

/// Whether a host that is 20% slow in these rows is the only suspect.
bool is_found_in(SlowRows slow, int trial) {
  using enum SlowRows;
  Random random(Seed{19}.child(static_cast<int>(slow)).child(trial));
  const int hosts = 8 << (trial % 3);
  const int sick = random.below(hosts);
  MadeCampaign campaign(random);
  for (const auto& pair : hosts == 8 ? all_pairs_of(8) : random_rounds(hosts, 6, 2, random)) {
    const bool has_it = std::ranges::count(pair, sick) > 0;
    const int more_rows = (slow == all_of_longer ? 1 : 0) - (slow == all_of_shorter ? 1 : 0);
    campaign.add_table(pair, has_it ? 5 + more_rows : 5, [&](int row, bool is_in_place) {
      const bool is_slow = more_rows != 0 || (slow == all_but_last && row < 4) ||
                           (slow == one && row == 3) || (slow == in_place && is_in_place);
      return has_it && is_slow ? 0.8 : 1;
    });
  }
  if (slow == none) return campaign.health().is_healthy;
  return campaign.suspects() == std::vector{campaign.name(sick)};
}

TEST(Culprits, AreFoundWhicheverRowsAreSlowAndAStallIsNone) {
  using enum SlowRows;
  for (const SlowRows slow : {none, all_of_shorter, all_of_longer, all_but_last, one, in_place}) {
    const int trials = slow == none ? 300 : 100;
    int right = 0;
    for (int trial = 0; trial < trials; ++trial) right += is_found_in(slow, trial) ? 1 : 0;
    fmt::print("slow rows {}: right in {} of {} campaigns\n", static_cast<int>(slow), right,
               trials);
    EXPECT_GE(right, trials * 99 / 100) << static_cast<int>(slow);
  }
}

class Campaigns : public testing::Test {
 protected:
  Random random{Seed{7}};
  MadeCampaign campaign{random, 0.01};
};

TEST_F(Campaigns, NameTheSlowHostsWhereMostPairsAreSlow) {
  campaign.add_all(all_pairs_of(10), [](auto& pair) { return pair[0] < 6 ? 0.8 : 1; });
  EXPECT_THAT(campaign.suspects(),
              UnorderedElementsAre("node0", "node1", "node2", "node3", "node4", "node5"));
}

TEST_F(Campaigns, PutTheWorstFirstAndOnlyRemarkOnASmallLoss) {
  const std::array pace{1.0, 0.8, 0.93, 0.5, 1.0, 1.0, 1.0, 1.0};
  campaign.add_all(all_pairs_of(8),
                   [&](auto& pair) { return std::min(pace.at(pair[0]), pace.at(pair[1])); });
  EXPECT_THAT(campaign.suspects(), ElementsAre("node3", "node1"));
  EXPECT_THAT(campaign.health().findings, Contains(HasSubstr("no fault: node2, by ")));
}

TEST_F(Campaigns, SetTheThresholdByTheirOwnScatter) {
  const auto one_slow_pair = [](auto& pair) { return pair == std::vector{2, 5} ? 0.8 : 1; };
  EXPECT_THAT(campaign.add_all(all_pairs_of(12), one_slow_pair).suspects(),
              ElementsAre("node2 with node5"));
  EXPECT_THAT(campaign.health().suspects[0].reason, HasSubstr("run them together again"));
  EXPECT_THAT(MadeCampaign(random, 0.09).add_all(all_pairs_of(12), one_slow_pair).suspects(),
              IsEmpty());
}

TEST_F(Campaigns, SayWhichRunWouldTellTwoSuspectsApart) {
  campaign.add_all({{0, 1}, {2, 3}, {4, 5}, {6, 7}},
                   [](auto& pair) { return pair[0] == 2 ? 0.6 : 1; });
  ASSERT_THAT(campaign.suspects(), ElementsAre("node2 or node3"));
  EXPECT_THAT(campaign.health().suspects[0].reason,
              HasSubstr("run node2 with node0, and then node3"));
  campaign.add({0, 2}, 1);
  EXPECT_THAT(campaign.suspects(), ElementsAre("node3"));
}

TEST_F(Campaigns, DoubtTheHostThatEverySlowPairHas) {
  campaign.add_all({{0, 1}, {0, 2}, {0, 3}}, [](auto& /*pair*/) { return 0.5; });
  ASSERT_THAT(campaign.suspects(), ElementsAre("node0"));
  EXPECT_THAT(campaign.health().suspects[0].reason,
              HasSubstr("a like run on other hosts would tell"));
}

TEST_F(Campaigns, FollowABisection) {
  campaign.add_all(
      {{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3}, {4, 5, 6, 7}, {4, 5}, {6, 7}, {4, 6}, {5, 7}},
      [](auto& group) { return std::ranges::count(group, 6) > 0 ? 0.5 : 1; });
  EXPECT_THAT(campaign.suspects(), ElementsAre("node6"));
}

TEST_F(Campaigns, BlameNoHostWhereOnlyLargerJobsAreSlow) {
  campaign.add_all({{0, 1}, {2, 3, 4}, {5, 6, 7, 8}, {2, 3, 4, 5, 6, 7}},
                   [](auto& group) { return group.size() > 2 ? 0.5 : 1; });
  EXPECT_FALSE(campaign.health().is_healthy);
  EXPECT_THAT(campaign.suspects(), IsEmpty());
}

TEST_F(Campaigns, NameAHostThatIsSlowOnlyAtTimes) {
  campaign.add_all(all_pairs_of(12),
                   [](auto& pair) { return pair[0] == 0 && pair[1] % 2 == 0 ? 0.6 : 1; });
  ASSERT_THAT(campaign.suspects(), ElementsAre("node0"));
  EXPECT_THAT(campaign.health().suspects[0].reason, HasSubstr("5 of its 11 runs"));
}

TEST_F(Campaigns, DoNotClearAHostThatRanOnlyWithASuspect) {
  campaign.add_all({{0, 1}, {0, 2}, {0, 4}, {1, 2}, {2, 3}},
                   [](auto& pair) { return pair[0] == 0 ? 0.5 : 1; });
  EXPECT_THAT(campaign.suspects(), ElementsAre("node0"));
  EXPECT_THAT(campaign.health().findings, Contains(HasSubstr("only with suspects: node4")));
}

TEST_F(Campaigns, NameARackOrItsUplinks) {
  const auto leaves_rack = [](auto& pair) {
    return (pair[0] / 4 == 1) != (pair[1] / 4 == 1) ? 0.6 : 1;
  };
  campaign.hosts_per_rack = 4;
  MadeCampaign uplinks = campaign;
  EXPECT_THAT(
      campaign
          .add_all(all_pairs_of(16),
                   [](auto& pair) { return pair[0] / 4 == 1 || pair[1] / 4 == 1 ? 0.6 : 1; })
          .suspects(),
      ElementsAre("the rack rack1 (rack1-n[4-7])"));
  EXPECT_THAT(uplinks.add_all(all_pairs_of(16), leaves_rack).suspects(),
              ElementsAre("the links from rack1-n[4-7] to other racks"));
  // The same, where no name gives the racks away.
  EXPECT_THAT(MadeCampaign(random).add_all(all_pairs_of(16), leaves_rack).suspects(),
              ElementsAre("the links from node[4-7] to other racks"));
}

TEST_F(Campaigns, NameARailOrOneNicOnIt) {
  for (int rail = 0; rail < 4; ++rail) {
    for (const std::vector<int>& pair : all_pairs_of(6)) {
      const bool is_slow = rail == 1 || (rail == 3 && std::ranges::count(pair, 4) > 0);
      campaign.add(pair, is_slow ? 0.6 : 1, fmt::format("NIC mlx5_{}", rail));
    }
  }
  EXPECT_THAT(campaign.suspects(),
              UnorderedElementsAre("the rail of NIC mlx5_1", "NIC mlx5_3 of node4"));
}

TEST_F(Campaigns, BlameNobodyForWhatAllSuffer) {
  MadeCampaign crashes = campaign;
  MadeCampaign all_crash = campaign;
  campaign.add_all(all_pairs_of(8), [](auto& /*pair*/) { return 0.5; });
  crashes.add_all(all_pairs_of(24), [&](auto& /*pair*/) { return random.below(3) == 0 ? 0 : 1; });
  all_crash.add_all(all_pairs_of(8), [](auto& /*pair*/) { return 0; });
  for (const MadeCampaign* each : {&campaign, &crashes, &all_crash}) {
    EXPECT_FALSE(each->health().is_healthy);
    EXPECT_THAT(each->suspects(), IsEmpty());
  }
  EXPECT_THAT(crashes.health().findings, Contains(HasSubstr("no host, rack or rail in common")));
}

}  // namespace
}  // namespace collsim
