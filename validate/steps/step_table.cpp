#include "validate/steps/step_table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/input/text_file.hpp"
#include "common/job/job.hpp"
#include "common/job/training_keys.hpp"
#include "sim/importers/tables/csv_table.hpp"
#include "sim/shortcuts/limits.hpp"
#include "topologies/topology.hpp"

namespace collsim::steps {
namespace {

namespace key = keys::workload;

/// Each is the column that has the last part of its name. The batch's is global_batch.
const std::vector<const Declaration*> column_keys{&key::parameters,     &key::layers,
                                                  &key::hidden,         &key::ffn_hidden,
                                                  &key::heads,          &key::kv_heads,
                                                  &key::head_size,      &key::vocabulary,
                                                  &key::gated,          &key::tied_embeddings,
                                                  &key::sequence,       &key::experts,
                                                  &key::active_experts, &key::expert_hidden,
                                                  &key::shared_experts, &key::dense_layers,
                                                  &key::kv_rank,        &key::query_rank,
                                                  &key::rope_size,      &key::batch,
                                                  &key::micro_batch,    &key::tensor,
                                                  &key::pipeline,       &key::virtual_stages,
                                                  &key::context,        &key::expert,
                                                  &key::data,           &key::zero,
                                                  &key::recompute,      &key::sequence_parallel,
                                                  &key::precision};

bool is_header(const CsvRecord& record) {
  return std::ranges::count(record.names(), "step_ms") > 0;
}

/// As a spreadsheet adds below its rows.
bool is_summary(const CsvRecord& record) {
  const std::string label = lower_case(record.cells.front());
  return label == "total" || label == "sum" || label == "average" || label == "mean";
}

class RowReader {
 public:
  RowReader(const std::string& file, const CsvTable& table)
      : file_(file),
        header_(file, table.records.front()),
        unread_(header_.names()),
        time_mark_(table.decimal_mark(header_, "step_ms")),
        memory_mark_(table.decimal_mark(header_, "peak_memory_gib")) {
    std::erase(unread_, "");
  }

  const std::vector<std::string>& unread_columns() const { return unread_; }

  /// Empty for a row without a time.
  std::optional<MeasuredStep> read(const CsvRecord& record) {
    header_.refuse_surplus_cells(record);
    record_ = &record;
    MeasuredStep step;
    step.source = fmt::format("{}:{}", file_, record.line);
    try {
      const std::optional<double> milliseconds = positive("step_ms", time_mark_);
      if (!milliseconds) return std::nullopt;
      step.time_us = *milliseconds * 1e3;
      if (const auto gib = positive("peak_memory_gib", memory_mark_))
        step.peak_memory_bytes = *gib * (1 << 30);
      step.model = cell("model");
      step.gpu = cell("gpu");
      read_keys(step);
    } catch (const InputError& error) {
      throw InputError(step.source, fmt::format("{}: {}", column_, error.what()));
    }
    return step;
  }

 private:
  std::string cell(const std::string& column) {
    column_ = column;
    std::erase(unread_, column);
    const std::string text = header_.cell(*record_, column);
    // Here `none` is a value.
    return is_missing(text) && !(column == "recompute" && lower_case(text) == "none") ? "" : text;
  }

  std::optional<double> positive(const std::string& column, char decimal_mark) {
    const std::string text = cell(column);
    if (text.empty()) return std::nullopt;
    const double number =
        parse_number(with_decimal_point(text, decimal_mark == 0 ? '.' : decimal_mark));
    if (std::isnan(number) || number < 1e-6 || number >= 1e12)
      throw InputError(fmt::format("'{}' is out of range; give a positive number", text));
    return number;
  }

  std::optional<Value> value(const std::string& column, const Declaration& declaration) {
    std::string text = lower_case(cell(column));
    if (text.empty()) return std::nullopt;
    if (text.size() > 4 && text.find('.') == text.size() - 4 && declaration.kind == Kind::integer &&
        is_numeral(text.substr(text.size() - 3))) {
      throw InputError(
          fmt::format("'{}' may have a point between thousands; write plain digits", text));
    }
    // A column with gaps is written as real numbers by most tools.
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    if (declaration.kind == Kind::flag && (text == "0" || text == "1")) return text == "1";
    if (&declaration == &key::precision && text.starts_with("amp_")) text.erase(0, 4);
    return declaration.parse(text);
  }

  void read_keys(MeasuredStep& step) {
    for (const Declaration* each : column_keys) {
      const std::string column =
          each == &key::batch ? "global_batch" : each->key.substr(each->key.rfind('.') + 1);
      if (const auto given = value(column, *each)) step.keys.set(each->key, {*given, step.source});
    }
    if (!step.keys.given(key::gated) && step.keys.given(key::ffn_hidden) &&
        lower_case(step.model).find("llama") != std::string::npos) {
      step.keys.set(key::gated.key, {true, step.source});
    }
    if (const auto each = value("gpus_per_node", *find_scenario_key("host.ranks"))) {
      step.gpus_per_node = static_cast<int>(std::get<std::int64_t>(*each));
    }
    const std::optional<Value> gpus = value("gpus", keys::ranks);
    if (!gpus) throw InputError("missing; each row needs its number of GPUs");
    step.gpus = static_cast<int>(std::get<std::int64_t>(*gpus));
    column_ = "global_batch";
    if (!step.keys.given(key::batch))
      throw InputError("missing; each row needs the sequences of its step");
    column_ = "parameters";
    if (!step.keys.given(key::parameters) &&
        !(step.keys.given(key::layers) && step.keys.given(key::hidden))) {
      throw InputError("missing; each row needs it, or layers and hidden");
    }
  }

  std::string file_;
  CsvHeader header_;
  std::vector<std::string> unread_;
  char time_mark_;
  char memory_mark_;
  const CsvRecord* record_ = nullptr;
  std::string column_;
};

}  // namespace

bool is_step_table(const std::string& file) {
  if (std::error_code unknown; !std::filesystem::is_regular_file(file, unknown)) return false;
  std::string start(1 << 16, '\0');
  std::ifstream stream(file, std::ios::binary);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  if (start.starts_with("\xEF\xBB\xBF")) start.erase(0, 3);
  if (lower_case(start).find("step") == std::string::npos) return false;
  try {
    return CsvTable::find(with_plain_blanks(start), is_header).has_value();
  } catch (const InputError&) {
    return false;  // the reader of logs says what is wrong with it
  }
}

std::vector<MeasuredStep> read_step_table(const std::string& file,
                                          std::vector<std::string>& warnings) {
  const std::optional<CsvTable> table = CsvTable::find(InputFile{file, 256}.text(), is_header);
  if (!table)
    throw InputError(file, "it has no column step_ms; give tables of steps alone, or logs alone");
  RowReader reader(file, *table);
  std::vector<MeasuredStep> steps;
  std::size_t untimed = 0;
  for (const CsvRecord& record : table->records) {
    if (record.filled_cells() == 0 || record.cells == table->records.front().cells) continue;
    if (is_summary(record)) continue;
    if (is_header(record)) {
      throw InputError(fmt::format("{}:{}", file, record.line),
                       "these are other columns; put them in a file of their own");
    }
    if (std::optional<MeasuredStep> step = reader.read(record)) {
      steps.push_back(std::move(*step));
    } else {
      ++untimed;
    }
  }
  if (steps.empty()) throw InputError(file, "no row has a step_ms; give a table of measured steps");
  if (!reader.unread_columns().empty()) {
    warnings.push_back(
        fmt::format("{}: these columns are not read: {}. docs/training.md names those that are",
                    file, join(reader.unread_columns())));
  }
  if (untimed > 0)
    warnings.push_back(
        fmt::format("{}: {} without step_ms left out", file, counted(untimed, "row")));
  return steps;
}

Settings settings_for(Settings cluster, const MeasuredStep& step) {
  cluster.erase_all("workload.model.");
  cluster.erase_all("workload.parallelism.");
  cluster.erase(key::micro_batch.key);
  if (step.keys.find(key::expert).value_or(1) == 1) {
    cluster.erase(key::expert_imbalance.key);
    cluster.erase(key::token_copies.key);
  }
  for (const auto& [name, assignment] : step.keys.assignments()) cluster.set(name, assignment);
  // A table has hundreds of steps, and a large one can take hours in full.
  if (!cluster.given(key::most_doubt))
    cluster.imply({{key::most_messages.key, std::to_string(affordable_messages)}});
  const auto room = cluster.get<std::int64_t>("host.ranks");
  const std::int64_t per_node = step.gpus_per_node.value_or(room);
  // Ranks use the NICs beside them, so a part of a host has its part of the NICs.
  if (per_node < room)
    cluster.set(keys::nics.key, {((cluster[keys::nics] * per_node) + room - 1) / room, {}});
  cluster.set("host.ranks", {per_node, {}});
  cluster.set(keys::ranks.key, {std::int64_t{step.gpus}, step.source});
  make_room(cluster, static_cast<int>((step.gpus + per_node - 1) / per_node), {});
  return cluster;
}

}  // namespace collsim::steps
