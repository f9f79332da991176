#include "sim/importers/tables/measured_arrivals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "common/base/text.hpp"
#include "common/input/text_file.hpp"
#include "common/job/keys.hpp"
#include "sim/importers/read_once.hpp"
#include "sim/importers/tables/csv_table.hpp"

namespace collsim {
namespace {

constexpr std::size_t most_arrival_mib = 64;
constexpr std::array<std::pair<std::string_view, long double>, 4> arrival_columns{
    {{"arrival_ns", 1e-9L}, {"arrival_us", 1e-6L}, {"arrival_ms", 1e-3L}, {"arrival_s", 1}}};

bool is_arrival_header(const CsvRecord& record) {
  return std::ranges::count(record.names(), "rank") > 0;
}

class ArrivalTable {
 public:
  ArrivalTable(const std::string& file, const CsvTable& csv)
      : file_(file), header_(file, csv.records.front()) {
    const CsvRecord& header = csv.records.front();
    for (const auto& [name, seconds] : arrival_columns) {
      if (!header_.has(name)) continue;
      if (!time_column_.empty()) {
        refuse(header.line,
               fmt::format("{} and {} both give the times; keep one", time_column_, name));
      }
      std::tie(time_column_, seconds_) = std::pair(name, seconds);
    }
    decimal_mark_ = csv.decimal_mark(header_, time_column_);
    if (!time_column_.empty()) return;
    refuse(header.line,
           "no column gives the times with their unit; name one arrival_us, or arrival_ns, "
           "arrival_ms or arrival_s");
  }

  void add(const CsvRecord& record) {
    if (record.filled_cells() == 0 || record.names() == header_.names()) return;
    header_.refuse_surplus_cells(record);
    const auto lacks = [&](std::string_view column) {
      return header_.has(column) && is_missing(header_.cell(record, column));
    };
    if (lacks("step") || lacks("rank") || lacks(time_column_)) {
      if (first_gap_ == 0) first_gap_ = record.line;
      if (!lacks("rank")) ranks_.insert(whole(record, "rank"));
      if (!lacks("step")) steps_with_gaps_.insert(header_.has("step") ? whole(record, "step") : 0);
      has_gap_of_no_step_ = has_gap_of_no_step_ || lacks("step");
      return;
    }
    const std::int64_t step = header_.has("step") ? whole(record, "step") : 0;
    const std::int64_t rank = whole(record, "rank");
    const auto [first, is_new] =
        steps_[step].try_emplace(rank, number(record, time_column_), record.line);
    if (!is_new) {
      refuse(record.line, fmt::format("rank {} has an arrival in this step already (line {}); "
                                      "tell the calls apart in a column `step`",
                                      rank, first->second.second));
    }
    ranks_.insert(rank);
  }

  MeasuredArrivals finish() const {
    if (steps_.empty() && first_gap_ == 0)
      throw InputError(file_, "the table has a header but no row; add the arrivals");
    MeasuredArrivals result{static_cast<int>(ranks_.size()), {}, {}};
    std::set<std::int64_t> left_out = steps_with_gaps_;
    for (const auto& [step, arrivals] : steps_) {
      // A step needs every rank, so a row with a gap takes its step with it.
      if (arrivals.size() < ranks_.size() && (has_gap_of_no_step_ || left_out.contains(step))) {
        left_out.insert(step);
        continue;
      }
      left_out.erase(step);
      for (const std::int64_t rank : ranks_) {
        if (arrivals.contains(rank)) continue;
        refuse(arrivals.begin()->second.second,
               fmt::format("step {} has no arrival of rank {}; add it, or remove the step", step,
                           rank));
      }
      long double earliest = arrivals.begin()->second.first;
      for (const auto& [rank, arrival] : arrivals) earliest = std::min(earliest, arrival.first);
      std::vector<Time>& delays = result.steps.emplace_back(step).delays;
      for (const auto& [rank, arrival] : arrivals) {
        const auto seconds = static_cast<double>((arrival.first - earliest) * seconds_);
        if (seconds > 3600) {
          refuse(arrival.second, fmt::format("rank {} is over an hour late; is {} the right unit?",
                                             rank, time_column_));
        }
        delays.push_back(Time::from_seconds(seconds));
      }
    }
    if (result.steps.empty()) {
      refuse(first_gap_, "a cell is empty or n/a, and no step has the arrivals of all ranks");
    }
    if (first_gap_ > 0) {
      result.warnings.push_back(fmt::format(
          "{}:{}: rows with an empty or n/a cell are left out, and with them {} of {} steps", file_,
          first_gap_, left_out.size(), left_out.size() + result.steps.size()));
    }
    return result;
  }

 private:
  [[noreturn]] void refuse(int line, const std::string& cause) const {
    throw InputError(fmt::format("{}:{}", file_, line), cause);
  }

  /// Long, because a clock's reading since 1970 has more digits than a double.
  long double number(const CsvRecord& record, std::string_view column) const {
    const std::string cell = header_.cell(record, column);
    const std::string plain = with_decimal_point(cell, decimal_mark_);
    char* end = nullptr;
    const long double value = std::strtold(plain.c_str(), &end);
    if (plain.empty() || *end != '\0' || !(std::abs(value) < 1e30L)) {
      refuse(record.line, fmt::format("{}: '{}' is not a plain number; write it as in 1234.5, with "
                                      "nothing between thousands",
                                      column, cell));
    }
    return value;
  }

  std::int64_t whole(const CsvRecord& record, std::string_view column) const {
    const long double value = number(record, column);
    try {
      return whole_number(header_.cell(record, column), value, 1e15, Thousands::impossible);
    } catch (const InputError& error) {
      refuse(record.line, fmt::format("{}: {}", column, error.what()));
    }
  }

  std::string file_;
  CsvHeader header_;
  char decimal_mark_ = '.';
  std::string_view time_column_;
  long double seconds_ = 0;
  /// By step and rank: the time and its line.
  std::map<std::int64_t, std::map<std::int64_t, std::pair<long double, int>>> steps_;
  std::set<std::int64_t> ranks_;
  int first_gap_ = 0;  ///< the first line with a missing cell
  std::set<std::int64_t> steps_with_gaps_;
  bool has_gap_of_no_step_ = false;
};

MeasuredArrivals read_arrivals(const std::string& file) {
  const std::optional<CsvTable> csv =
      CsvTable::find(InputFile{file, most_arrival_mib}.text(), is_arrival_header);
  if (!csv) {
    throw InputError(file,
                     "it has no header with a column `rank`; start it with step,rank,arrival_us");
  }
  ArrivalTable table(file, *csv);
  for (const CsvRecord& record : csv->records) table.add(record);
  return table.finish();
}

}  // namespace

std::shared_ptr<const MeasuredArrivals> MeasuredArrivals::named_in(const Settings& settings) {
  const std::optional<std::string> file = settings.find(keys::arrival_file);
  if (!file) return nullptr;
  return read_once<MeasuredArrivals>(*file, [&file] { return read_arrivals(*file); });
}

std::vector<std::size_t> MeasuredArrivals::chosen_steps(const Settings& settings) const {
  if (const std::optional<std::int64_t> number = settings.find(keys::arrival_step)) {
    const auto found = std::ranges::find(steps, *number, &Step::number);
    if (found != steps.end()) return {static_cast<std::size_t>(found - steps.begin())};
    settings.refuse(keys::arrival_step,
                    fmt::format("the file has no step {}; its steps run from {} to {}", *number,
                                steps.front().number, steps.back().number));
  }
  std::vector<std::size_t> all(steps.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace collsim
