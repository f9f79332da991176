// Which layouts are simulated, how often and with how much care. Their times are given.

#include "study/layouts/layout_ranking.hpp"

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace collsim::layout_ranking_test {
namespace {

using testing::ElementsAre;

const Overrides job{"fabric.hosts=2", "host.preset=dgx-h100",
                    "workload={batch: 32, model: {layers: 8, hidden: 4096}}"};

/// Layouts 1, 2, 3 and so on, whose runs have the given times.
class Ranking : public testing::Test {
 protected:
  struct Layout {
    double estimate_us;
    /// By repeat. With more than one, they rest on ECMP's hashes, or with overrides on the
    /// placement.
    std::vector<double> times_us;
    /// With a doubt of a tenth, unless the run may take more messages than this.
    double rough_us = 0;
    std::int64_t messages = 0;
  };

  static LayoutRanking rank(const std::vector<Layout>& layouts, std::size_t top,
                            const Overrides& more = {}) {
    LayoutSearch search{.scenario = make_scenario(job + more)};
    for (std::int64_t number = 0; const Layout& layout : layouts) {
      search.candidates.push_back({.point = {{"workload.prefetch", ++number}},
                                   .estimated_seconds = layout.estimate_us / 1e6,
                                   .rests_on_placement = !more.empty()});
    }
    return rank_layouts(search, top, [&](const Sweep& sweep) {
      std::vector<Result> results;
      for (std::size_t point = 0; point < sweep.scenario().point_count(); ++point) {
        const Settings settings = sweep.scenario().point(point);
        const Layout& layout = layouts.at(settings.get<std::int64_t>("workload.prefetch") - 1);
        const bool is_rough =
            layout.messages > settings.get<std::int64_t>("workload.most_messages");
        for (int repeat = 0; repeat < settings.get<std::int64_t>("repeats"); ++repeat) {
          const double time_us = layout.times_us[repeat % layout.times_us.size()];
          Row& row = results.emplace_back().row;
          row.point = sweep.scenario().swept_values(point);
          row.status = status::ok;
          if (layout.times_us.size() > 1 && more.empty()) row.ecmp_draw = 1;
          row.time_us = is_rough ? layout.rough_us : time_us;
          if (is_rough) row.messages_to_settle = layout.messages;
          row.doubt_us = is_rough ? layout.rough_us / 10 : 0;
        }
      }
      return results;
    });
  }

  static std::vector<double> times_of(const LayoutRanking& ranking) {
    std::vector<double> times;
    std::ranges::transform(ranking.ranked, std::back_inserter(times), &RankedLayout::time_us);
    return times;
  }
};

TEST_F(Ranking, GoesOnWhileAnEstimateBeatsTheFastest) {
  const LayoutRanking ranking = rank({{100, {150}}, {110, {140}}, {120, {125}}, {130, {131}}}, 1);
  EXPECT_THAT(times_of(ranking), ElementsAre(125, 140, 150));
  EXPECT_EQ(ranking.promising(), 0);
  EXPECT_EQ(rank(std::vector<Layout>(11, {100, {200}}), 2).promising(), 3);
}

TEST_F(Ranking, GoesByTheMeanOfRepeats) {
  EXPECT_THAT(times_of(rank({{90, {100, 200}}, {95, {120, 130}}}, 2, {"repeats=2"})),
              ElementsAre(125, 150));
}

TEST_F(Ranking, DrawsAgainForTheFirstAndItsRivals) {
  const Layout lucky{90, {100, 130, 130, 130, 110}};
  const Layout unlucky{91, {125, 100, 100, 100, 100}};
  const Layout hopeless{92, {200, 190}};
  const Layout ruled_out{121, {126, 122}};
  const std::vector<Layout> layouts{lucky, unlucky, hopeless, ruled_out};
  EXPECT_THAT(times_of(rank(layouts, 4)), ElementsAre(105, 120, 126, 200));
  EXPECT_THAT(times_of(rank(layouts, 4, {"job.placement=random"})),
              ElementsAre(105, 120, 126, 200));
  EXPECT_THAT(times_of(rank(layouts, 4, {"job.placement=random", "repeats=1"})),
              ElementsAre(100, 125, 126, 200));
}

TEST_F(Ranking, EndsWithAFirstThatHasHadItsDraws) {
  std::vector<Layout> layouts;
  layouts.reserve(8);
  for (int place = 0; place < 8; ++place)
    layouts.push_back({90, {100.0 + place, 200.0 - (4 * place), 200, 200, 200}});
  // The last has (107 + 172 + 600) / 5.
  EXPECT_DOUBLE_EQ(rank(layouts, 8).ranked.front().time_us(), 175.8);
}

TEST_F(Ranking, LooksAgainAtThoseThatMayBeFirst) {
  constexpr std::int64_t costly = 10'000'000;
  const LayoutRanking ranking = rank({{90, {108}, 100, costly},
                                      {91, {102}, 110, costly},
                                      {92, {135}, 140, costly},
                                      {93, {99}, 112, 1000 * costly}},
                                     4);
  EXPECT_THAT(times_of(ranking), ElementsAre(102, 108, 112, 140));
  EXPECT_THAT(ranking.unsettled(), ElementsAre(&ranking.ranked[2]));
  const LayoutRanking hopeless = rank({{90, {108}, 100, 1000 * costly}}, 1);
  EXPECT_EQ(hopeless.scenario.fixed().get<std::int64_t>("workload.most_messages"), 1'000'000);
}

TEST_F(Ranking, DrawsOftenWhereFiveDrawsLeaveTheOrderOpen) {
  const Layout steady{90, {110}};
  // A mean of 114 at first, with a standard error of 9.8. Ten draws have a mean of 102.
  const Layout two_moods{91, {90, 130, 130, 130, 90, 90, 90, 90, 90, 90}};
  const Layout narrow{92, {111, 113}};
  const LayoutRanking ranking = rank({steady, two_moods, narrow}, 3);
  EXPECT_THAT(times_of(ranking), ElementsAre(102, 110, ((3 * 111) + (2 * 113)) / 5.0));
  EXPECT_EQ(ranking.ranked[0].repeats.size(), 20);

  // The first five placements are kind to all, so the third must meet the others too.
  const LayoutRanking fair = rank({{90, {90, 110, 90, 110, 90, 130, 130, 130, 130, 130}},
                                   {91, {110, 90, 110, 90, 100, 130, 130, 130, 130, 130}},
                                   {92, {92, 112, 92, 112, 92, 140, 140, 140, 140, 140}}},
                                  3);
  EXPECT_THAT(times_of(fair), ElementsAre(114, 115, 120));

  // The same placements are bad for both, so five are enough.
  const LayoutRanking paired = rank({{90, {100, 140}}, {91, {98, 146}}}, 2);
  EXPECT_EQ(paired.ranked[0].repeats.size(), 5);
  EXPECT_EQ(paired.ranked[1].repeats.size(), 5);
}

}  // namespace
}  // namespace collsim::layout_ranking_test
