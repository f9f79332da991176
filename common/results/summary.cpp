#include "common/results/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace collsim {
namespace {

constexpr std::size_t most_examples = 1000;

Row::Real if_finite(double value) {
  return std::isfinite(value) ? Row::Real(value) : std::nullopt;
}

/// The largest k for which the k-th smallest of n samples lies above the median with a chance of
/// at most 2.5%. The number of samples below the median is binomial, whatever their distribution.
std::size_t confident_rank(std::size_t samples) {
  const auto n = static_cast<double>(samples);
  double tail = 0;
  for (std::size_t rank = 0;; ++rank) {
    const auto k = static_cast<double>(rank);
    tail += std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) -
                     (n * std::numbers::ln2));
    if (tail > 0.025) return rank;
  }
}

std::optional<Value> cell(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<Value>(text);
}
template <class Number>
std::optional<Value> cell(const std::optional<Number>& number) {
  return number ? std::optional<Value>(*number) : std::nullopt;
}

}  // namespace

void Repeats::add(const Result& result) {
  const Row& row = result.row;
  ++counts_.repeats;
  if (row.status == status::ok && row.time_us) {
    ++counts_.ok;
    times_.push_back(*row.time_us);
    if (examples_.size() < most_examples) examples_.push_back(result);
    return;
  }
  if (!setback_) setback_ = result;
  if (row.status == status::failed) ++counts_.failed;
  if (row.status == status::aborted) {
    ++counts_.aborted;
    times_.push_back(INFINITY);
  }
}

Summary Repeats::take() {
  Repeats all = std::exchange(*this, {});
  Summary& summary = all.counts_;
  std::vector<double>& times = all.times_;
  if (all.setback_) summary.typical = *all.setback_;
  if (times.empty()) return summary;
  std::ranges::sort(times);
  const std::size_t n = times.size();
  const double median = (times[(n - 1) / 2] + times[n / 2]) / 2;
  summary.median_us = if_finite(median);
  summary.p99_us = if_finite(times[((99 * n + 99) / 100) - 1]);
  summary.min_us = if_finite(times.front());
  summary.max_us = if_finite(times.back());
  if (const std::size_t rank = confident_rank(n); rank > 0) {
    summary.ci_low_us = if_finite(times[rank - 1]);
    summary.ci_high_us = if_finite(times[n - rank]);
  }
  if (!summary.median_us) return summary;
  summary.typical = std::ranges::min(all.examples_, {}, [median](const Result& each) {
    return std::abs(each.row.time_us.value_or(0) - median);
  });
  const Row& row = summary.typical.row;
  const double scale = median > 0 ? row.time_us.value_or(0) / median : 1;
  if (row.algbw) summary.algbw = *row.algbw * scale;
  if (row.busbw) summary.busbw = *row.busbw * scale;
  return summary;
}

bool has_repeats(const Scenario& scenario) {
  return scenario.fixed()[keys::repeats] > 1 ||
         std::ranges::count(scenario.axes(), keys::repeats.key, &Axis::key) > 0;
}

bool is_last_repeat(const Scenario& scenario, const Row& row) {
  std::int64_t repeats = scenario.fixed()[keys::repeats];
  for (const auto& [key, value] : row.point) {
    if (key == keys::repeats.key) repeats = std::get<std::int64_t>(value);
  }
  return row.repeat == repeats - 1;
}

Cells cells_of(const Row& row) {
  Cells cells;
  for (const RowField& field : row_fields()) {
    cells.emplace_back(field.name,
                       std::visit([&row](auto member) { return cell(row.*member); }, field.member));
  }
  return cells;
}

std::string number_field_of(const std::string& key) {
  const Declaration* declaration = find_scenario_key(key);
  switch (declaration == nullptr ? Kind::text : declaration->kind) {
    case Kind::size:
      return key + "_bytes";
    case Kind::rate:
      return key + "_bps";
    case Kind::time:
      return key + "_us";
    default:
      return "";
  }
}

Cells numbers_of(const Row& row) {
  Cells cells;
  for (const auto& [key, stored] : row.point) {
    const std::string name = number_field_of(key);
    if (name.empty()) continue;
    // A stored row has the value as text.
    const Value value = find_scenario_key(key)->parse(to_text(stored));
    if (const auto* size = std::get_if<Bytes>(&value)) cells.emplace_back(name, size->count);
    if (const auto* rate = std::get_if<Rate>(&value))
      cells.emplace_back(name, 8 * rate->bytes_per_second);
    if (const auto* time = std::get_if<Time>(&value)) cells.emplace_back(name, time->us());
  }
  return cells;
}

Cells cells_of(const Summary& summary) {
  const Row& row = summary.typical.row;
  return {{"collective", cell(row.collective)},
          {"algorithm", cell(row.algorithm)},
          {"nodes", cell(row.nodes)},
          {"ranks", cell(row.ranks)},
          {"size_bytes", cell(row.size_bytes)},
          {"repeats", summary.repeats},
          {"ok", summary.ok},
          {"aborted", summary.aborted},
          {"failed", summary.failed},
          {"median_us", cell(summary.median_us)},
          {"p99_us", cell(summary.p99_us)},
          {"ci95_low_us", cell(summary.ci_low_us)},
          {"ci95_high_us", cell(summary.ci_high_us)},
          {"min_us", cell(summary.min_us)},
          {"max_us", cell(summary.max_us)},
          {"algbw_GBps", cell(summary.algbw)},
          {"busbw_GBps", cell(summary.busbw)},
          {"typical_repeat", cell(row.repeat)},
          {"bottleneck", cell(row.bottleneck)},
          {"reason", cell(row.reason)},
          {"compute_us", cell(row.compute_us)},
          {"exposed_us", cell(row.exposed_us)},
          {"waiting_us", cell(row.waiting_us)},
          {"shares", cell(row.shares)},
          {"slowdown", cell(row.slowdown)},
          {"drops", cell(row.drops)},
          {"pauses", cell(row.pauses)},
          {"ecn_marks", cell(row.ecn_marks)},
          {"doubt_us", cell(row.doubt_us)}};
}

Cells cells_of(const std::optional<Explanation>& explanation) {
  const Explanation given = explanation.value_or(Explanation{});
  Cells cells;
  for (std::size_t part = 0; part < Explanation::names.size(); ++part) {
    cells.emplace_back(Explanation::names[part].field, given.parts_us[part]);
  }
  cells.emplace_back("lower_bound_us", given.lower_bound_us);
  cells.emplace_back("bound_by", given.bound_by);
  for (auto& [name, value] : cells) {
    if (!explanation) value.reset();
  }
  return cells;
}

}  // namespace collsim
