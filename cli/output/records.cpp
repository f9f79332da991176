#include "cli/output/records.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/results/csv.hpp"

namespace collsim {
namespace {

using Texts = std::vector<std::string>;

std::string table_cell(const std::optional<Value>& value) {
  if (!value) return "-";
  const auto* real = std::get_if<double>(&*value);
  return real == nullptr ? to_text(*value) : fmt::format("{:.2f}", *real);
}

void print_table(const std::vector<Record>& records) {
  std::vector<Texts> rows(1);
  for (const Record& record : records) {
    rows.emplace_back();
    for (const auto& [name, value] : record) {
      if (rows.size() == 2) rows.front().emplace_back(name);
      rows.back().push_back(table_cell(value));
    }
  }
  std::vector<std::size_t> widths(rows.front().size());
  for (const Texts& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Texts& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("  {:>{}}", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace

void print_records(const std::string& format, const Record& summary, const std::string& name,
                   const std::vector<Record>& records, const Remarks& remarks) {
  if (format == "table") {
    print_table(records);
  } else if (format == "csv") {
    if (!records.empty()) fmt::print("{}\n", csv_header(records.front()));
    for (const Record& record : records) fmt::print("{}\n", csv_line(record));
  } else {
    fmt::print("{}\n", records_text(summary, name, records, remarks));
  }
}

}  // namespace collsim
