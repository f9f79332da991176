// A measurement table: CSV, as `collsim import` and `collsim-native run` print it or a spreadsheet
// saves it.

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "common/base/shipped_files.hpp"
#include "common/base/text.hpp"
#include "common/config/file_key.hpp"
#include "sim/importers/tables/csv_table.hpp"
#include "validate/logs/conditions.hpp"
#include "validate/logs/nccl_table.hpp"

namespace collsim::logs {
namespace {

bool is_header(const CsvRecord& record) {
  const Words columns = record.names();
  return std::ranges::count(columns, "size_bytes") + std::ranges::count(columns, "time_us") > 0;
}

/// A record under its header.
class TableRow {
 public:
  TableRow(const CsvHeader& header, const CsvRecord& record, char decimal_mark, Log& log)
      : header_(&header), record_(&record), decimal_mark_(decimal_mark), log_(&log) {}

  /// Empty for a missing value, however it is written.
  std::string text(std::string_view column) const {
    const std::string cell = header_->cell(*record_, column);
    return is_missing(cell) ? "" : cell;
  }
  bool lacks(std::string_view column) const { return header_->has(column) && text(column).empty(); }

  /// Refuses by line and column what `parse` throws on.
  template <class Parse>
  auto read(std::string_view column, Parse parse) const {
    try {
      return parse(text(column));
    } catch (const InputError& error) {
      log_->refuse(record_->line, fmt::format("{}: {}", column, error.what()));
    }
  }

  /// What the columns that are named like scenario keys say of the conditions.
  Conditions conditions() const {
    Conditions stated;
    for (const std::string& column : header_->names()) {
      const Declaration* key = find_scenario_key(column);
      if (key == nullptr || !describes_a_run(column)) continue;
      // `none` is a value of some keys.
      const std::string cell = header_->cell(*record_, column);
      if (is_missing(cell) && std::ranges::count(key->option_names(), cell) == 0) continue;
      stated[column] = read(column, [&](const std::string& /*unused*/) {
        if (names_a_file(*key)) {
          return Value(locate(cell, std::filesystem::path(log_->file()).parent_path()).string());
        }
        return key->parse(decimal_mark_ == ',' ? with_decimal_point(cell, ',') : cell);
      });
    }
    add_published_conditions(stated);
    return stated;
  }

  /// The columns in which studies of congestion and of late ranks give theirs.
  void add_published_conditions(Conditions& stated) const {
    const auto state = [&](const char* column, const char* key, const std::string& value) {
      if (value.empty()) return;
      stated.try_emplace(key, read(column, [&](const std::string& /*cell*/) {
                           return find_scenario_key(key)->parse(value);
                         }));
    };
    const auto number_and = [&](const char* column, const char* unit) {
      return text(column).empty() ? "" : fmt::format("{}{}", number(column), unit);
    };
    if (!text("mif").empty() && number("mif") > 0) {
      state("mif", "job.arrival.imbalance", number_and("mif", ""));
      state("mif", "job.arrival.pattern", "random");
    }
    if (text("background_nodes").empty() || number("background_nodes") == 0) return;
    std::string pattern = lower_case(text("condition"));
    for (const std::string_view manner : {"-bursty", "-direct", "-mpi"}) {
      if (pattern.ends_with(manner)) pattern.resize(pattern.size() - manner.size());
    }
    if (pattern.empty() || pattern == "none") return;
    state("condition", "neighbour.collective", pattern);
    state("background_nodes", "neighbour.hosts", number_and("background_nodes", ""));
    state("burst_us", "neighbour.burst", number_and("burst_us", "us"));
    state("pause_us", "neighbour.pause", number_and("pause_us", "us"));
    const std::string placement = lower_case(text("placement"));
    const std::map<std::string, std::string> aliases{{"linear", "apart"}, {"reshuffled", "random"}};
    state("placement", "neighbour.placement",
          aliases.contains(placement) ? aliases.at(placement) : placement);
  }

  double number(std::string_view column) const {
    return read(column, [this](const std::string& cell) {
      const std::optional<double> value = number_in(with_decimal_point(cell, decimal_mark_));
      if (!value)
        throw InputError(fmt::format(
            "'{}' is not a plain number; write it as in 1234.5, with nothing between thousands",
            cell));
      return *value;
    });
  }

  std::optional<std::int64_t> whole(std::string_view column, double most) const {
    if (text(column).empty()) return std::nullopt;
    const double value = number(column);
    return read(column, [&](const std::string& cell) {
      return whole_number(cell, value, most, Thousands::possible);
    });
  }

  std::optional<int> count(std::string_view column) const {
    const std::optional<std::int64_t> value = whole(column, max_ranks);
    return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
  }

  std::string one_of(std::string_view column, const Words& names) const {
    return read(column, [&](const std::string& cell) {
      std::string name = canonical_name(cell);
      if (!name.empty() && std::ranges::count(names, name) == 0)
        throw InputError(unknown_name("value", cell, names));
      return name;
    });
  }

  std::string algorithm(std::string_view column) const {
    return read(column, [](const std::string& cell) {
      return cell.empty() ? "" : Choice::parse(cell).text();
    });
  }

 private:
  const CsvHeader* header_;
  const CsvRecord* record_;
  char decimal_mark_;
  Log* log_;
};

/// The first column that the row needs and has no value in, or null.
const char* gap_in(const TableRow& row, const LogHints& hints) {
  for (const auto& [column, has_hint] :
       {std::pair("time_us", false), std::pair("collective", hints.collective.has_value()),
        std::pair("algorithm", hints.algorithm.has_value()),
        std::pair("ranks", hints.ranks.has_value()), std::pair("nodes", hints.nodes.has_value())}) {
    if (row.lacks(column) && !has_hint) return column;
  }
  return nullptr;
}

void add_row(const TableRow& row, int line, Log& log) {
  constexpr double most_bytes = 1e15;
  if (const std::string status = lower_case(row.text("status"));
      !status.empty() && status != "ok") {
    log.warn(line, fmt::format("rows whose status is {} are left out", status));
    return;
  }
  if (const char* column = gap_in(row, log.hints())) {
    log.warn(line, fmt::format("rows whose {} is empty or n/a are left out", column));
    return;
  }
  Measurement measurement;
  const auto stated = row.text("collective").empty()
                          ? std::nullopt
                          : std::optional(row.read("collective", collective_named));
  measurement.collective = log.collective(line, stated, "the row has no collective");
  measurement.algorithm = log.algorithm(line, row.algorithm("algorithm"), "");
  if (measurement.algorithm.empty()) log.refuse(line, "the row has no algorithm; give --algorithm");
  measurement.selected = row.algorithm("selected");
  if (measurement.selected == measurement.algorithm) measurement.selected.clear();
  measurement.ranks = log.ranks(line, row.count("ranks"));
  measurement.nodes = log.nodes(line, row.count("nodes"));
  const std::optional<std::int64_t> size = row.whole("size_bytes", most_bytes);
  if (!size && has_size(measurement.collective)) {
    log.warn(line, "rows whose size_bytes is empty or n/a are left out");
    return;
  }
  measurement.size = {size.value_or(0)};
  measurement.time_us = row.number("time_us");
  if (const std::string name = row.one_of("statistic", statistic_names); !name.empty()) {
    measurement.statistic =
        static_cast<Statistic>(std::ranges::find(statistic_names, name) - statistic_names.begin());
  }
  measurement.grouped = std::max(1, row.count("grouped").value_or(1));
  measurement.jobs_per_host = std::max(1, row.count("jobs_per_host").value_or(1));
  measurement.run =
      row.read("host_names", [&](const std::string& cell) { return log.run_on(line, cell); });
  measurement.memory = row.one_of("memory", {"host", "cuda"});
  measurement.wrong = row.whole("wrong", most_bytes).value_or(0);
  measurement.conditions = row.conditions();
  if (const std::string type = job_type_of(row.text("dtype")); !type.empty()) {
    measurement.conditions.try_emplace("job.type", type);
  }
  measurement.is_from_table = true;
  log.add(line, measurement);
}

CsvHeader checked_columns(const CsvRecord& header, Log& log) {
  CsvHeader columns(log.file(), header);
  for (const char* needed : {"size_bytes", "time_us"}) {
    if (columns.has(needed)) continue;
    log.refuse(header.line, fmt::format("the table has no column {}; add or rename one", needed));
  }
  for (const std::string& column : columns.names()) {
    if (column.find('.') != std::string::npos && find_scenario_key(column) != nullptr &&
        !describes_a_run(column) && column != "job.collective" && column != "job.ranks" &&
        column != "fabric.hosts") {
      log.warn(header.line,
               fmt::format(
                   "the swept column {} has no effect: the scenario gives one value for all rows",
                   column));
    }
  }
  return columns;
}

}  // namespace

bool read_table(const std::string& text, Log& log) {
  const std::optional<CsvTable> table = CsvTable::find(text, is_header);
  if (!table) return false;
  CsvHeader columns = checked_columns(table->records.front(), log);
  const char decimal_mark = table->decimal_mark(columns, "time_us");
  for (const CsvRecord& record : table->records) {
    if (record.filled_cells() > 1 && is_header(record)) {
      columns = checked_columns(record, log);
      continue;
    }
    columns.refuse_surplus_cells(record);
    if (record.filled_cells() == 1) log.warn(record.line, "lines with only one cell are left out");
    if (record.filled_cells() > 1) add_row({columns, record, decimal_mark, log}, record.line, log);
  }
  return true;
}

}  // namespace collsim::logs
