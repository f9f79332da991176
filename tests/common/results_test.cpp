// The encodings and summaries of results.

#include <gmock/gmock.h>

#include "common/base/spool.hpp"
#include "common/results/csv.hpp"
#include "common/results/json.hpp"

namespace collsim {
namespace {

Summary summary_of(int finished, int aborted = 0) {
  Repeats repeats;
  for (int time = finished + aborted; time >= 1; --time) {
    Result result;
    result.row.status = time > finished ? status::aborted : status::ok;
    if (time <= finished) result.row.time_us = time;
    repeats.add(result);
  }
  return repeats.take();
}

TEST(Summaries, FollowTheBinomialTables) {
  // The median's 95% interval lies between these order statistics.
  for (const auto& [n, low, high] :
       {std::tuple(6, 1, 6), std::tuple(20, 6, 15), std::tuple(100, 40, 61)}) {
    EXPECT_EQ(summary_of(n).median_us, (n + 1) / 2.0);
    EXPECT_EQ(summary_of(n).ci_low_us, low);
    EXPECT_EQ(summary_of(n).ci_high_us, high);
  }
  EXPECT_FALSE(summary_of(5).ci_low_us);
  EXPECT_EQ(summary_of(20).p99_us, 20);
  EXPECT_EQ(summary_of(200).p99_us, 198);
  EXPECT_EQ(summary_of(3, 2).median_us, 3);
  EXPECT_FALSE(summary_of(3, 2).p99_us);
  EXPECT_FALSE(summary_of(2, 3).median_us);
}

TEST(Spools, ReadBackFromMemoryAndFile) {
  Spool spool;
  std::vector<Spool::Place> places(300);
  const auto text = [](int i) { return std::string(std::size_t{100} * i, static_cast<char>(i)); };
  for (int i = 0; i < 300; ++i) places[i] = spool.put(text(i));
  for (int i = 0; i < 300; ++i) EXPECT_TRUE(spool.get(places[i]) == text(i)) << i;
}

TEST(UsersText, StaysTextInCsv) {
  const Cells cells{{"=a", std::string("=1+1")}, {"b\"", std::string("@x,\"y\"")}, {"c", -1.5}};
  EXPECT_EQ(csv_header(cells), R"('=a,"b""",c)");
  EXPECT_EQ(csv_line(cells), R"('=1+1,"'@x,""y""",-1.5)");
}

TEST(EncodedResults, ReadBackExactly) {
  Result sent;
  sent.row.reason = "a \"b\" \\ c\nd \u00b5s";
  sent.row.time_us = 0.1 + 0.2;
  sent.row.algbw = 5e-324;
  sent.row.bytes_sent = (std::int64_t{1} << 62) + 1;
  sent.row.operations.push_back({"gradients", "allreduce", "ring", 3, 1.0 / 3, 2e20, 0});
  EXPECT_FALSE(decode_result(encode_result(sent)).explanation);
  sent.explanation = Explanation{{1.0 / 7, 2}, 0.5, "links", {{"a > b", 0.25, 9000, 0}, {"c", 1}}};

  const SweptValues point{{"seed", std::int64_t{3}}, {"fabric.file", std::string("}\"")}};
  const Result got = decode_result(with_point(encode_result(sent), point));
  EXPECT_EQ(got.row.point, point);
  EXPECT_EQ(cells_of(got.row), cells_of(sent.row));
  EXPECT_THAT(got.row.operations, testing::ElementsAre(testing::FieldsAre(
                                      "gradients", "allreduce", "ring", 3, 1.0 / 3, 2e20, 0)));
  EXPECT_EQ(cells_of(got.explanation), cells_of(sent.explanation));
  EXPECT_THAT(got.explanation.value_or(Explanation{}).links,
              testing::ElementsAre(testing::FieldsAre("a > b", 0.25, 9000, 0),
                                   testing::FieldsAre("c", 1, std::nullopt, std::nullopt)));
}

}  // namespace
}  // namespace collsim
