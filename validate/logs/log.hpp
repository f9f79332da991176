#pragma once

#include <span>
#include <string_view>

#include "validate/logs/measurement.hpp"

namespace collsim::logs {

using Words = std::vector<std::string>;

/// A line of a log, without what launchers and terminals add.
struct Line {
  int number = 0;
  std::string text;
  Words words;  ///< without a leading `#`
  bool is_comment = false;

  bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
  /// The word that follows `word`, or nothing.
  std::string after(std::string_view word) const;
  bool starts_with(std::string_view word) const { return !words.empty() && words[0] == word; }
};

std::vector<Line> lines_of(const std::string& text);
Words words_of(std::string_view text);

/// The whole word as a finite number.
std::optional<double> number_in(std::string_view word);
/// The whole word as a count from 0 up.
std::optional<std::int64_t> count_in(std::string_view word);
/// The same, for ranks and nodes: up to max_ranks.
std::optional<int> small_count_in(std::string_view word);

/// One file, and what its readers have made of it.
class Log {
 public:
  Log(std::string file, LogHints hints) : file_(std::move(file)), hints_(std::move(hints)) {}

  const std::string& file() const { return file_; }
  const LogHints& hints() const { return hints_; }
  const Measurements& measurements() const { return measurements_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  const BenchmarkRuns& runs() const { return runs_; }

  std::shared_ptr<const BenchmarkRun> add_run(BenchmarkRun run);
  /// The run on these hosts, for a table that says no more than their names. Null for no names.
  std::shared_ptr<const BenchmarkRun> run_on(int line, const std::string& hostlist);
  /// Throws an InputError for a measurement that cannot be.
  void add(int line, Measurement measurement);
  /// Each message is given once, with its first line.
  void warn(int line, const std::string& message);
  [[noreturn]] void refuse(int line, const std::string& message) const;

  // What the log states, or else the hint. Each refuses if there is neither.
  Collective collective(int line, std::optional<Collective> stated, const std::string& doubt);
  int ranks(int line, std::optional<int> stated);
  int nodes(int line, std::optional<int> stated);
  /// Point-to-point benchmarks are taken to run between two nodes.
  int nodes_of_pairs(int line, std::optional<int> stated);
  std::string algorithm(int line, const std::string& stated, const std::string& otherwise);

 private:
  int settle(int line, std::optional<int> stated, std::optional<int> hint, const char* what);

  std::string file_;
  LogHints hints_;
  Measurements measurements_;
  BenchmarkRuns runs_;
  std::map<std::string, std::shared_ptr<const BenchmarkRun>> runs_by_hosts_;
  std::vector<std::string> warnings_;
};

/// Whether MPI benchmarks give the size of one rank's block in place of the whole vector's.
bool is_sized_per_rank(Collective collective);

// Each reader takes the tables of its own kind and passes over the rest.
void read_nccl_tests(std::span<const Line> lines, Log& log);
void read_osu(std::span<const Line> lines, Log& log);
void read_imb(std::span<const Line> lines, Log& log);
/// Returns false for any text but the JSON of nccl-tests.
bool read_nccl_json(const std::string& text, Log& log);
/// Returns false if the text has no header of a measurement table.
bool read_table(const std::string& text, Log& log);

}  // namespace collsim::logs
