// Units, declared parameters, random streams, containers and the times of a row.

#include <gmock/gmock.h>

#include <map>

#include "common/base/flat_map.hpp"
#include "common/base/quantity_text.hpp"
#include "common/job/arrival.hpp"
#include "common/row.hpp"
#include "common/scenario.hpp"
#include "tests/common/refusal.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

template <class Parse>
void expect_refusals(Parse parse, const std::map<std::string, std::string>& causes) {
  for (const auto& each : causes) {
    const std::string message = refusal_of([&] { parse(each.first); });
    EXPECT_THAT(message, HasSubstr(each.second)) << each.first;
    EXPECT_THAT(message, HasSubstr("; write for example")) << each.first;
  }
}

TEST(Units, Sizes) {
  const std::map<std::string, std::int64_t> sizes{{"1M", 1 << 20},    {"1MiB", 1 << 20},
                                                  {"1m", 1 << 20},    {"1 mib", 1 << 20},
                                                  {"1Mi", 1 << 20},   {"1MB", 1'000'000},
                                                  {"1mb", 1'000'000}, {"4096", 4096},
                                                  {"62B", 62},        {"1e3", 1000},
                                                  {"1.5K", 1536},     {"1kB", 1000},
                                                  {"0", 0},           {"12.9GB", 12'900'000'000},
                                                  {"8G", 8LL << 30},  {"4TiB", 1LL << 42},
                                                  {"8\u00a0bytes", 8}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size(text).count, bytes) << text;
  expect_refusals(parse_size, {{"", "not a number"},
                               {"nan", "not a number"},
                               {"-1M", "negative"},
                               {"1Gb", "bits"},
                               {"1Gbps", "no unit of size"},
                               {"1.5", "whole number"},
                               {"1,5M", "separator"},
                               {"1e30", "too large"}});
}

TEST(Units, Rates) {
  for (const char* text : {"400G", "400Gbps", "400 Gb/s", "50GB/s", "400gbps", "0.4Tbps", "50GBps",
                           "400000 Mbit/s", "4e11bps"}) {
    EXPECT_DOUBLE_EQ(parse_rate(text).bytes_per_second, 50e9) << text;
  }
  EXPECT_EQ(parse_rate("1GiB/s").bytes_per_second, 1 << 30);
  EXPECT_EQ(parse_rate("0"), Rate{});
  expect_refusals(parse_rate, {{"400", "no unit"},
                               {"400GB", "not clearly"},
                               {"400GBPS", "not clearly"},
                               {"-1G", "negative"},
                               {"inf", "not a number"},
                               {"1e308T", "too large"}});
}

TEST(Units, Times) {
  for (const char* text : {"1500ns", "1.5us", "1.5\u00b5s", "1.5\u03bcs", "0.0015 ms", "1.5e-6s"}) {
    EXPECT_EQ(parse_time(text).ps, 1'500'000) << text;
  }
  EXPECT_EQ(parse_time("0"), Time{});
  expect_refusals(
      parse_time,
      {{"5", "no unit"}, {"5m", "no unit of time"}, {"-1us", "negative"}, {"1e9s", "26 days"}});
}

TEST(Units, SharesRatiosFlagsAndWholeNumbers) {
  EXPECT_EQ(parse_share("0.3"), 0.3);
  EXPECT_EQ(parse_share("30%"), 0.3);
  EXPECT_EQ(parse_share("1e-4"), 1e-4);
  EXPECT_EQ(parse_ratio("2"), 2);
  EXPECT_EQ(parse_ratio("2:1"), 2);
  EXPECT_EQ(parse_ratio("3 : 2"), 1.5);
  EXPECT_TRUE(parse_flag("True"));
  EXPECT_FALSE(parse_flag("off"));
  EXPECT_EQ(parse_integer("1e3"), 1000);
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  expect_refusals(parse_share, {{"3x", "not a share"}, {"-1%", "negative"}});
  expect_refusals(parse_ratio, {{"2:0", "positive"}, {"2/1", "not a ratio"}});
  expect_refusals(parse_flag, {{"maybe", "neither"}});
  expect_refusals(parse_integer, {{"1.5", "whole"}, {"1k", "whole"}, {"1e30", "too large"}});
}

TEST(Units, TextReadsBackAsTheSameValue) {
  EXPECT_EQ(to_text(Bytes{64 << 20}), "64MiB");
  EXPECT_EQ(to_text(Bytes{3'000'000}), "3MB");
  EXPECT_EQ(to_text(Rate{50e9}), "400Gbps");
  EXPECT_EQ(to_text(Time{1'500'000}), "1.5us");
  Random random(Seed{1});
  for (int i = 0; i < 2000; ++i) {
    const std::int64_t number = std::int64_t{random.below(1 << 20)} << random.below(30);
    ASSERT_EQ(parse_size(to_text(Bytes{number})).count, number);
    ASSERT_EQ(parse_time(to_text(Time{number})).ps, number);
    const Rate rate{Bytes{number / 8}.real()};
    ASSERT_DOUBLE_EQ(parse_rate(to_text(rate)).bytes_per_second, rate.bytes_per_second);
  }
}

TEST(Units, TransferTimesAreExactAndCannotOverflow) {
  // 80 ps a byte at 100 Gb/s.
  EXPECT_EQ((Bytes{12'900'000'001} / Rate::from_gbps(100)).ps, 80 * 12'900'000'001);
  EXPECT_THROW(Bytes{1LL << 42} / Rate{125}, RunError);
}

void expect_implied_values(const Declaration& chooser, const Option& option) {
  Settings settings;
  settings.set(chooser.key, {option.name, "test"});
  for (const auto& [key, text] : option.implies) {
    const Declaration* implied = find_scenario_key(key);
    ASSERT_NE(implied, nullptr) << key;
    settings.add_implied();
    EXPECT_EQ(settings.value_of(*implied), implied->parse(text)) << key;
    EXPECT_FALSE(settings.given(*implied)) << key;
  }
}

TEST(Keys, EveryDeclarationIsConsistent) {
  for (const Declaration* key : scenario_keys()) {
    SCOPED_TRACE(key->key);
    EXPECT_EQ(find_scenario_key(key->key), key) << "declared twice";
    EXPECT_FALSE(key->help.empty());
    EXPECT_NE(key->fallback.empty(), key->when_absent.empty());
    for (const std::string& text : {key->fallback, key->min, key->max}) {
      if (text.empty()) continue;
      EXPECT_EQ(key->parse(to_text(key->parse(text))), key->parse(text));
    }
    for (const Condition& condition : key->only_with) {
      const Declaration* other = find_scenario_key(condition.key);
      ASSERT_NE(other, nullptr) << condition.key;
      for (const std::string& value : condition.values())
        EXPECT_EQ(to_text(other->parse(value)), value);
    }
    if (key->kind != Kind::name) continue;
    for (const Option& option : key->options()) expect_implied_values(*key, option);
  }
}

TEST(Random, IsSplitMix64) {
  // The published generator's first outputs from state 0.
  Random random(Seed{0});
  EXPECT_EQ(random.bits(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.bits(), 0x6e789e6aa1b965f4);
}

TEST(Random, NamedStreamsDiffer) {
  const Seed seed{1};
  const std::set<std::uint64_t> values{seed.value,
                                       seed.child("ab").value,
                                       seed.child("ba").value,
                                       seed.child(0).value,
                                       seed.child(0).child(1).value,
                                       seed.child(1).child(0).value,
                                       Seed{2}.child("ab").value};
  EXPECT_EQ(values.size(), 7);
}

TEST(Random, DrawsFollowTheirDistributions) {
  constexpr int draws = 18'000;
  Random random(Seed{1});
  double uniform_sum = 0;
  int above_mean = 0;
  std::map<std::vector<int>, int> orders;
  std::map<std::vector<int>, int> derangements;
  for (int i = 0; i < draws; ++i) {
    uniform_sum += random.uniform();
    above_mean += random.exponential(3) > 3 ? 1 : 0;
    ++orders[random.order(3)];
    ++derangements[random.derangement(4)];
  }
  // Each tolerance is four standard deviations.
  EXPECT_NEAR(uniform_sum / draws, 0.5, 4 / std::sqrt(12.0 * draws));
  EXPECT_NEAR(above_mean, draws * std::exp(-1), 260);
  EXPECT_EQ(orders.size(), 6);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, draws / 6.0, 200);
  EXPECT_EQ(derangements.size(), 9);
  for (const auto& [order, count] : derangements) EXPECT_NEAR(count, draws / 9.0, 170);
}

TEST(FlatMap, AgreesWithTheStandardMap) {
  using Reference = std::map<std::tuple<int, int, std::uint32_t>, int>;
  for (const int span : {2, 5, 30}) {
    FlatMap<int> map;
    Reference expected;
    Random random(Seed{1}.child(span));
    for (int step = 0; step < 20'000; ++step) {
      const PairKey key{random.below(span), random.below(span),
                        static_cast<std::uint32_t>(random.below(3))};
      const std::tuple same{key.from, key.to, key.label};
      auto* found = map.find(key);
      ASSERT_EQ(found != nullptr, expected.contains(same));
      if (found != nullptr && random.below(2) == 0) {
        map.erase(found);
        expected.erase(same);
        continue;
      }
      const auto [entry, fresh] = map.insert(key);
      ASSERT_EQ(fresh, !expected.contains(same));
      ASSERT_EQ(entry->value += step, expected[same] += step);
    }
    Reference held;
    map.for_each(
        [&held](const PairKey& key, int value) { held[{key.from, key.to, key.label}] = value; });
    EXPECT_EQ(held, expected);
    EXPECT_EQ(map.size(), expected.size());
  }
}

std::vector<double> delays_us(const std::vector<std::string>& overrides) {
  std::vector<double> result;
  const ArrivalPattern pattern(make_scenario(overrides).point(0));
  for (const Time delay : pattern.delays(3, Time::from_us(5), Seed{1}))
    result.push_back(delay.us());
  return result;
}

TEST(Arrival, PatternsSpanTheSkew) {
  const std::map<std::string, std::vector<double>> patterns{{"none", {0, 0, 0}},
                                                            {"first-late", {8, 0, 0}},
                                                            {"last-late", {0, 0, 8}},
                                                            {"ascending", {0, 4, 8}},
                                                            {"descending", {8, 4, 0}}};
  for (const auto& [name, expected] : patterns) {
    EXPECT_EQ(delays_us({"job.arrival={pattern: " + name + ", skew: 8us}"}), expected) << name;
  }
  EXPECT_THAT(delays_us({"job.arrival={pattern: random, imbalance: 4}"}),
              testing::ElementsAre(0, testing::AllOf(testing::Gt(0), testing::Lt(20)), 20));
  EXPECT_THAT(refusal_of([] { delays_us({"job.arrival={skew: 1us, imbalance: 4}"}); }),
              HasSubstr("one of the two"));
}

TEST(Row, TimesOfOneCall) {
  const std::vector arrivals{Time::from_us(10), Time::from_us(40)};
  const std::vector exits{Time::from_us(110), Time::from_us(90)};
  const CallTimes times = call_times(arrivals, exits);
  EXPECT_EQ(times.total.us(), 100);
  EXPECT_EQ(times.after_last_arrival.us(), 70);
  EXPECT_EQ(times.mean_rank.us(), 75);
}

TEST(Row, GivesMediansAndNcclTestsBandwidths) {
  const Job job = make_job(Settings{}, Bytes{1'000'003});
  EXPECT_EQ(job.size().count, 1'000'000);
  std::vector<CallTimes> calls;
  for (const int us : {900, 100, 40}) {
    calls.push_back({Time::from_us(us), Time::from_us(us - 10), Time::from_us(us / 2), {}});
  }
  Row row;
  EXPECT_EQ(record_times(row, job, 8, calls), 1);
  EXPECT_EQ(row.time_us, 100);
  EXPECT_EQ(row.after_last_arrival_us, 90);
  EXPECT_EQ(row.mean_rank_us, 50);
  EXPECT_EQ(row.algbw, 10);
  EXPECT_EQ(row.busbw, 10 * 2 * 7 / 8.0);
  calls.pop_back();
  EXPECT_EQ(record_times(row, job, 8, calls), 1);
  EXPECT_EQ(row.time_us, 500);
}

}  // namespace
}  // namespace collsim
