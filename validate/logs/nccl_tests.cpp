// The text of nccl-tests and rccl-tests. A row is printed in three parts, so NCCL's own messages
// can cut it in pieces.

#include "common/base/text.hpp"
#include "validate/logs/nccl_table.hpp"

namespace collsim::logs {
namespace {

constexpr int leading_columns = 3;  // size, count, type

bool is_check(const std::string& column) {
  return column == "error" || column == "#wrong";
}

bool is_figure(const std::string& word) {
  return word == "N/A" || number_in(word.substr(0, word.find('*'))).has_value();
}

/// The field at the start of a word that a host's name is glued to, or nothing.
std::string glued_field(const std::string& word) {
  for (const char* name : {"sum", "prod", "max", "min", "avg", "none", "N/A", "-1"}) {
    if (word.starts_with(name)) return name;
  }
  for (std::size_t length = word.size(); length > 0; --length) {
    std::string start = word.substr(0, length);
    if (nccl_type_bytes(start) > 0 || number_in(start)) return start;
  }
  return "";
}

/// The words before a message such as `host:12:34 [0] NCCL INFO ...`.
Words without_debug(const Line& line) {
  Words words = line.words;
  const auto marker = std::ranges::find(words, "NCCL");
  if (marker == words.end()) return words;
  const auto sender = std::find_if(words.begin(), marker, [](const std::string& word) {
    return word.find(':') != std::string::npos;
  });
  const bool follows_fields = sender != words.begin() && sender != marker;
  const std::string field = follows_fields ? glued_field(sender->substr(0, sender->find(':'))) : "";
  words.erase(sender, words.end());
  if (!field.empty()) words.push_back(field);
  return words;
}

bool starts_row(const Words& words) {
  return words.size() >= leading_columns && count_in(words[0]) && count_in(words[1]) &&
         nccl_type_bytes(words[2]) > 0;
}

/// From `... warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0`.
NcclLoop loop_in(const Line& line) {
  NcclLoop loop;
  for (std::size_t at = 1; at + 1 < line.words.size(); ++at) {
    const int count = small_count_in(line.words[at + 1]).value_or(0);
    constexpr int most_gpus = 4096;
    if (line.words[at] == "nGpus") loop.gpus_per_thread = std::clamp(count, 1, most_gpus);
    if (line.words[at] == "graph:") loop.graph_launches = count;
    if (line.words[at] != "iters:" || line.words[at - 1] == "warmup" || count == 0) continue;
    if (line.words[at - 1] == "agg") {
      loop.grouped = count;
    } else {
      loop.iterations = count;
    }
  }
  return loop;
}

/// The value of -z that prints this line.
int blocking_in(const Line& line) {
  if (line.has("excludes barrier")) return 3;
  return line.has("no barrier") ? 2 : 1;
}

class NcclReader {
 public:
  explicit NcclReader(Log& log) : log_(&log) {}

  void read(const Line& line) {
    const Words words = without_debug(line);
    if (line.has("nccl-tests version")) {
      end_table();
    } else if (line.has("Collective test starting")) {
      end_table();
      table_.program = line.words.back();
    } else if (line.starts_with("nThread") || line.has("Using devices")) {
      if (!table_.columns.empty()) end_table();
      table_.devices.clear();
      if (line.starts_with("nThread")) table_.loop = loop_in(line);
    } else if (line.has("Blocking Enabled")) {
      table_.loop.blocking = blocking_in(line);
    } else if (line.starts_with("Rank") && line.has(" Pid ")) {
      read_device(line);
    } else if (line.starts_with("size") && line.has("algbw")) {
      read_header(line);
    } else if (line.has("Out of bounds values")) {
      table_.failed = line.has("FAILED");
    } else if (!line.is_comment && starts_row(words)) {
      end_row();
      row_ = words;
      row_line_ = line.number;
    } else if (!line.is_comment && !row_.empty() && std::ranges::all_of(words, is_figure)) {
      row_.insert(row_.end(), words.begin(), words.end());
    }
    table_.facts.read(line);
    read_variable(line, "NCCL_ALGO", &NcclTable::forced_algorithm);
    read_variable(line, "NCCL_PROTO", &NcclTable::forced_protocol);
  }

  void end_table() {
    end_row();
    if (!table_.rows.empty()) add_nccl_table(table_, *log_);
    NcclTable next;
    next.facts = table_.columns.empty() ? table_.facts : table_.facts.for_next_run();
    for (const auto member : {&NcclTable::forced_algorithm, &NcclTable::forced_protocol}) {
      next.*member = environment_.*member;
    }
    table_ = next;
  }

 private:
  /// A script's assignment holds until its next one. NCCL's own report holds for one run.
  void read_variable(const Line& line, const std::string& name, std::string NcclTable::* member) {
    const std::optional<std::string> value = variable_in(line, name);
    if (!value) return;
    const bool from_nccl = line.has("set by environment");
    if (!from_nccl) environment_.*member = *value;
    if (from_nccl || table_.columns.empty()) table_.*member = *value;
  }

  void read_device(const Line& line) {
    if (!table_.columns.empty()) end_table();
    const std::optional<int> rank = small_count_in(line.after("Rank"));
    if (!rank) return;
    table_.devices.push_back({*rank, small_count_in(line.after("Group")).value_or(0),
                              line.after("on"), small_count_in(line.after("device")).value_or(0)});
  }

  /// A second header without a new device list belongs to a run of its own.
  void read_header(const Line& line) {
    if (!table_.columns.empty()) end_table();
    table_.columns = line.words;
    if (table_.has_column("cputime")) {
      log_->warn(line.number,
                 "this table has the CPU's time to launch, so it is left out; run without -C");
    }
  }

  /// Rows that were pasted without their header have the columns of a recent version.
  void assume_header() {
    table_.columns =
        words_of("size count type redop root time algbw busbw #wrong time algbw busbw #wrong");
    if (row_.size() != table_.columns.size()) {
      log_->refuse(
          row_line_,
          "this row of nccl-tests has no header above it; add the line `# size count type ...`");
    }
  }

  void end_row() {
    if (row_.empty()) return;
    if (table_.columns.empty()) assume_header();
    if (table_.has_column("time")) take_row();
    row_.clear();
  }

  void take_row() {
    NcclRow row{row_line_, count_in(row_[0]).value_or(0), count_in(row_[1]).value_or(0), row_[2]};
    Words times;
    std::size_t next = leading_columns;
    for (std::size_t at = leading_columns; at < table_.columns.size() && next < row_.size(); ++at) {
      const std::string& column = table_.columns[at];
      const std::string& word = row_[next];
      // Old alltoall logs have this heading over blanks.
      if (column == "redop" && is_figure(word)) continue;
      ++next;
      if (column == "redop") row.redop = word;
      if (column == "root") row.root = number_in(word);
      if (column == "time" || column == "algbw" || column == "busbw") times.push_back(word);
      if (is_check(column)) row.checks.push_back(word);
    }
    if (row.checks.empty() || times.size() < 3 || !std::ranges::all_of(times, is_figure)) {
      log_->warn(row_line_, "rows that are cut short or garbled are left out");
      return;
    }
    row.time_us = number_in(times[0]).value_or(0);
    row.algbw = number_in(times[1]).value_or(0);
    row.busbw = number_in(times[2]).value_or(0);
    table_.rows.push_back(std::move(row));
  }

  Log* log_;
  NcclTable table_;
  NcclTable environment_;
  Words row_;
  int row_line_ = 0;
};

}  // namespace

void read_nccl_tests(std::span<const Line> lines, Log& log) {
  NcclReader reader(log);
  for (const Line& line : lines) reader.read(line);
  reader.end_table();
}

}  // namespace collsim::logs
