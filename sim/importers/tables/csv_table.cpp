#include "sim/importers/tables/csv_table.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

#include "common/base/text.hpp"
#include "common/error.hpp"

namespace collsim {
namespace {

std::vector<CsvRecord> csv_records(const std::string& text, char separator) {
  struct State {
    std::vector<CsvRecord> records;
    CsvRecord open;
  } state;
  const auto end_cell = [](void* start, std::size_t length, void* data) {
    const std::string_view cell(static_cast<const char*>(start), length);
    static_cast<State*>(data)->open.cells.emplace_back(trim(cell));
  };
  const auto end_record = [](int /*ending*/, void* data) {
    auto& [records, open] = *static_cast<State*>(data);
    records.push_back({open.line, std::exchange(open.cells, {})});
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    ++state.open.line;
    line += '\n';
    if (!line.starts_with('#'))
      csv_parse(&parser, line.data(), line.size(), end_cell, end_record, &state);
  }
  csv_fini(&parser, end_cell, end_record, &state);
  csv_free(&parser);
  return state.records;
}

}  // namespace

std::vector<std::string> CsvRecord::names() const {
  std::vector<std::string> names = cells;
  for (std::string& name : names) {
    std::erase_if(name, [](char letter) { return letter == '(' || letter == ')'; });
    std::ranges::replace(name, ' ', '_');
    name = canonical_key(name);
  }
  return names;
}

std::size_t CsvRecord::filled_cells() const {
  return cells.size() - std::ranges::count(cells, "");
}

std::optional<CsvTable> CsvTable::find(const std::string& text,
                                       bool (*is_header)(const CsvRecord& record)) {
  const auto from_header = [&](const std::string& part, char separator) {
    std::vector<CsvRecord> records = csv_records(part, separator);
    records.erase(records.begin(), std::ranges::find_if(records, [&](const CsvRecord& record) {
                    return record.cells.size() > 1 && is_header(record);
                  }));
    return records;
  };
  const std::string start = text.substr(0, 1 << 20);
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvTable table{separator, from_header(start, separator)};
    if (table.records.empty()) continue;
    if (start.size() < text.size()) table.records = from_header(text, separator);
    if (!table.records.empty()) return table;
  }
  return std::nullopt;
}

char CsvTable::decimal_mark(const CsvHeader& header, std::string_view column) const {
  if (separator == ',') return '.';
  bool has_doubt = false;
  for (const CsvRecord& record : records) {
    const std::string cell = header.cell(record, column);
    const std::size_t at = cell.find_last_of(",.");
    if (at == std::string::npos || !is_numeral(cell.substr(at + 1))) continue;
    const bool may_part_thousands = at > 0 && at <= 3 && cell[0] != '0' && cell.size() - at == 4;
    if (!may_part_thousands) return cell[at];
    // Semicolons part the cells where a point parts thousands.
    has_doubt = has_doubt || cell[at] == ',' || separator == ';';
  }
  return has_doubt ? '\0' : '.';
}

bool is_missing(std::string_view cell) {
  static const std::set<std::string> words{"",     "-",   "--",   "\u2013", "\u2014",
                                           "?",    "n/a", "n.a.", "na",     "#n/a",
                                           "<na>", "nan", "-nan", "null",   "none"};
  return words.contains(lower_case(cell));
}

std::string with_decimal_point(std::string cell, char decimal_mark) {
  for (char& letter : cell) {
    if (letter == ',' || letter == '.') letter = letter == decimal_mark ? '.' : ',';
  }
  return cell;
}

std::int64_t whole_number(std::string_view cell, long double value, double most,
                          Thousands thousands) {
  const std::size_t mark = cell.find_first_of(",.");
  const bool is_ambiguous =
      thousands == Thousands::possible && mark != std::string::npos && cell.size() - mark == 4;
  if (value < 0 || value > most || value != std::floor(value) || is_ambiguous) {
    throw InputError(
        fmt::format("'{}' is not a whole number from 0 to {:.0f}; write plain digits", cell, most));
  }
  return static_cast<std::int64_t>(value);
}

CsvHeader::CsvHeader(std::string file, const CsvRecord& header)
    : file_(std::move(file)), names_(header.names()) {
  std::set<std::string_view> seen;
  for (const std::string& name : names_) {
    if (name.empty() || seen.insert(name).second) continue;
    throw InputError(fmt::format("{}:{}", file_, header.line),
                     fmt::format("the column {} is there twice; remove one", name));
  }
}

bool CsvHeader::has(std::string_view name) const {
  return std::ranges::count(names_, name) > 0;
}

std::string CsvHeader::cell(const CsvRecord& record, std::string_view name) const {
  for (std::size_t at = 0; at < std::min(names_.size(), record.cells.size()); ++at) {
    if (names_[at] == name) return record.cells[at];
  }
  return "";
}

void CsvHeader::refuse_surplus_cells(const CsvRecord& record) const {
  for (std::size_t at = names_.size(); at < record.cells.size(); ++at) {
    if (record.cells[at].empty()) continue;
    throw InputError(fmt::format("{}:{}", file_, record.line),
                     "the row has more cells than the header; write decimals with a point");
  }
}

}  // namespace collsim
