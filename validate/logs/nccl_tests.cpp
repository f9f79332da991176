// The text of nccl-tests and rccl-tests. A row is printed in three parts, so NCCL's own messages
// can cut it in pieces.

#include <utility>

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
  loop.min_bytes = count_in(line.after("minBytes")).value_or(0);
  loop.max_bytes = count_in(line.after("maxBytes")).value_or(0);
  const std::string step = line.after("step:");
  (step.ends_with("(factor)") ? loop.step_factor : loop.step_bytes) =
      count_in(step.substr(0, step.find('('))).value_or(0);
  for (std::size_t at = 1; at + 1 < line.words.size(); ++at) {
    const int count = small_count_in(line.words[at + 1]).value_or(0);
    if (line.words[at] == "nGpus") loop.gpus_per_thread = std::clamp(count, 1, NcclLoop::most_gpus);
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
    if (environment_.read(line) && (table_.has_started || table_.symptoms.is_fatal())) end_table();
    if (!read_heading(line)) read_row(line);
    read_messages(line);
  }

  void finish() {
    end_table();
    add_waiting();
    if (!has_runs_in_turn()) return;
    for (NcclTable& table : tables_) table.signs.push_back({Sign::Kind::without_mpi, table.line});
  }

  const std::vector<NcclTable>& tables() const { return tables_; }

 private:
  bool read_heading(const Line& line) {
    const bool is_past_start = !table_.columns.empty() || !table_.devices.empty();
    if (line.has("ccl-tests version") || line.has("Using devices")) {
      begin(line, is_past_start);
    } else if (line.has("Collective test starting")) {
      begin(line,
            is_past_start || (!table_.program.empty() && table_.program != line.words.back()));
      table_.program = quote_of(line.words.back());
    } else if (line.starts_with("nThread")) {
      begin(line, is_past_start);
      table_.loop = loop_in(line);
    } else if (line.has("Blocking Enabled")) {
      table_.loop.blocking = blocking_in(line);
    } else if (line.has("Reducing maxBytes")) {
      table_.loop.max_bytes = count_in(line.after("to")).value_or(0);
    } else if (line.starts_with("Rank") && line.has(" Pid ")) {
      read_device(line);
    } else if (line.starts_with("size") && line.has("algbw")) {
      read_header(line);
    } else if (line.has("Out of bounds values") || line.has("Avg bus bandwidth")) {
      table_.failed = table_.failed || (line.has("Out of") && line.has("FAILED"));
      table_.has_footer = true;
    } else {
      return false;
    }
    return true;
  }

  void read_row(const Line& line) {
    if (line.is_comment) return;
    const Words words = without_debug(line);
    if (starts_row(words)) {
      end_row();
      begin(line, false);
      row_ = words;
      row_line_ = line.number;
    } else if (!row_.empty() && std::ranges::all_of(words, is_figure)) {
      row_.insert(row_.end(), words.begin(), words.end());
    }
  }

  void read_messages(const Line& line) {
    // A failure after a whole table is that of the next launch.
    Symptoms alone;
    if (table_.has_footer) alone.read(line);
    if (alone.is_fatal()) end_table();
    const bool was_fatal = table_.symptoms.is_fatal();
    if (!line.is_comment || line.starts_with("error:")) table_.symptoms.read(line);
    if (!table_.has_started && !was_fatal && table_.symptoms.is_fatal()) table_.line = line.number;
    table_.facts.read(line);
    read_reported_variable(line, table_.variables);
    if (constexpr std::string_view phrase = "Using network "; line.has(phrase)) {
      table_.network = quote_of(line.text.substr(line.text.find(phrase) + phrase.size()));
    }
    const std::optional<Sign> sign = sign_in(line);
    if (sign && signs_seen_.emplace(sign->kind, sign->host, sign->count).second) {
      table_.signs.push_back(*sign);
    }
  }

  /// For a line that is part of a run, and of a new one if `is_new`.
  void begin(const Line& line, bool is_new) {
    if (is_new || (!table_.has_started && table_.symptoms.is_fatal())) end_table();
    if (table_.has_started) return;
    table_.has_started = true;
    table_.line = line.number;
    table_.symptoms = {};
    table_.variables.merge(environment_.start_run());
  }

  void end_table() {
    end_row();
    NcclTable next;
    next.facts = table_.has_started ? table_.facts.for_next_run() : table_.facts;
    signs_seen_.clear();
    NcclTable ended = std::exchange(table_, next);
    if (!ended.has_started && !ended.symptoms.is_fatal()) return;
    // Rows that are still to come may be its own.
    const bool may_go_on = ended.rows.empty() && !ended.symptoms.is_fatal();
    if (ended.rows.empty() && !may_go_on) add_waiting();
    waiting_.push_back(std::move(ended));
    if (!may_go_on) add_waiting();
  }

  void add_waiting() {
    if (waiting_.empty()) return;
    std::ranges::move(disentangle(std::exchange(waiting_, {})), std::back_inserter(tables_));
  }

  /// Whether the processes of a test without MPI printed one after the other.
  bool has_runs_in_turn() const {
    std::set<std::pair<std::string, int>> first_devices;
    const bool was_to_span = log_->hints().nodes.value_or(1) > 1;
    for (const NcclTable& table : tables_) {
      if (table.devices.empty() || (table.devices.size() > 1 && !was_to_span)) return false;
      const NcclDevice& first = table.devices.front();
      if (table.devices.back().host != first.host || hosts_of_one_name(table) > 1) return false;
      first_devices.emplace(first.host, was_to_span ? 0 : table.line);
    }
    return first_devices.size() > 1;
  }

  /// From `Rank 0 Group 0 Pid 7 on HOST device 0 [0000:1b:00] NVIDIA H100 80GB HBM3`.
  void read_device(const Line& line) {
    begin(line, !table_.columns.empty());
    const std::optional<int> rank = small_count_in(line.after("Rank"));
    if (!rank) return;
    NcclDevice device{*rank, small_count_in(line.after("Group")).value_or(0),
                      quote_of(line.after("on")), small_count_in(line.after("device")).value_or(0)};
    const std::size_t open = line.text.find('[', line.text.find(" Pid "));
    if (const std::size_t close = line.text.find(']', open); close != std::string::npos) {
      device.bus = quote_of(line.text.substr(open + 1, close - open - 1));
      device.model = quote_of(trim(line.text.substr(close + 1)));
    }
    table_.devices.push_back(std::move(device));
  }

  /// A header after rows, without a new device list, belongs to a run of its own.
  void read_header(const Line& line) {
    end_row();
    begin(line, !table_.rows.empty() || table_.has_footer);
    table_.columns = line.words;
    ++table_.headers;
    if (table_.has_column("cputime")) {
      table_.has_left_out_rows = true;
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
    // The time of a row that is cut short may lack digits.
    if (row.checks.size() > 1 && times.size() > 3)
      row.in_place_us = number_in(times[3]).value_or(0);
    table_.rows.push_back(std::move(row));
  }

  Log* log_;
  NcclTable table_;
  Environment environment_;
  std::set<std::tuple<Sign::Kind, std::string, int>> signs_seen_;
  std::vector<NcclTable> waiting_;
  std::vector<NcclTable> tables_;
  Words row_;
  int row_line_ = 0;
};

}  // namespace

void read_nccl_tests(std::span<const Line> lines, Log& log) {
  NcclReader reader(log);
  for (const Line& line : lines) reader.read(line);
  reader.finish();
  for (const NcclTable& table : reader.tables()) add_nccl_table(table, log);
}

}  // namespace collsim::logs
