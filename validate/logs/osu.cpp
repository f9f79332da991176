// The text of the OSU Micro-Benchmarks.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "validate/logs/log.hpp"

namespace collsim::logs {
namespace {

using enum Collective;

/// The title's words between the library's name and "Test", in lower case.
std::string benchmark_in(const Line& title) {
  Words words;
  for (std::size_t at = 2; at < title.words.size() && title.words[at] != "Test"; ++at) {
    const std::string word = lower_case(title.words[at]);
    if (word != "persistent" && word != "managed" && word != "personalized" && word != "exchange") {
      words.push_back(word);
    }
  }
  return join(words, " ");
}

bool is_of_nccl(const Line& title) {
  return title.words[1].starts_with("NCCL") || title.words[1].starts_with("RCCL");
}

std::optional<Collective> collective_of(const Line& title) {
  static const std::map<std::string, Collective> benchmarks{
      {"latency", pingpong},
      {"multi latency", pingpong},
      {"bandwidth", bandwidth},
      {"multiple bandwidth / message rate", bandwidth},
      {"allreduce latency", allreduce},
      {"reduce latency", reduce},
      {"reduce_scatter latency", reduce_scatter},
      {"reduce_scatter_block latency", reduce_scatter},
      {"allgather latency", allgather},
      {"allgatherv latency", allgather},
      {"all-to-all latency", alltoall},
      {"all-to-allv latency", alltoall},
      {"all-to-allw latency", alltoall},
      {"broadcast latency", broadcast},
      {"gather latency", gather},
      {"gatherv latency", gather},
      {"barrier latency", barrier}};
  const std::string library = title.words[1].substr(0, title.words[1].find('-'));
  const auto found = benchmarks.find(benchmark_in(title));
  if (found == benchmarks.end() || (library != "MPI" && !is_of_nccl(title))) return std::nullopt;
  return found->second;
}

bool is_osu_header(const Line& line) {
  return (line.starts_with("Size") &&
          (line.has("Latency") || line.has("MB/s") || line.has("Overall"))) ||
         (line.starts_with("Avg") && line.has("Latency(us)"));
}

class OsuReader {
 public:
  explicit OsuReader(Log& log) : log_(&log) {}

  void read(const Line& line) {
    if (line.starts_with("OSU") && line.words.size() > 2) {
      title_ = &line;
      header_ = nullptr;
      pairs_.reset();
      on_device_ = line.words[1].find('-') != std::string::npos || is_of_nccl(line);
    } else if (line.has("Buffer on")) {
      on_device_ = line.has("DEVICE") || line.has("MANAGED");
    } else if (line.has("[ pairs:")) {
      pairs_ = small_count_in(line.after("pairs:"));
    } else if (line.starts_with("==")) {
      // ARCHER2's job scripts print these.
      if (line.has("Nodes")) nodes_ = small_count_in(line.words.back());
      if (line.has("Processes")) ranks_ = small_count_in(line.words.back());
    } else if (is_osu_header(line)) {
      begin_table(line);
    } else if (line.has("repetitions") || line.has("algbw")) {
      header_ = nullptr;
    } else if (header_ != nullptr && !line.is_comment && !line.words.empty() &&
               number_in(line.words[0])) {
      read_row(line);
    }
  }

 private:
  void begin_table(const Line& line) {
    header_ = nullptr;
    const std::optional<Collective> stated =
        title_ == nullptr ? std::nullopt : collective_of(*title_);
    if (title_ != nullptr && !stated) {
      log_->warn(title_->number,
                 fmt::format("collsim has no job like '{}', so its table is left out",
                             join(title_->words, " ")));
      return;
    }
    header_ = &line;
    run_.collective =
        log_->collective(line.number, stated, "the table has no title that names its benchmark");
    const bool is_nccl = title_ != nullptr && is_of_nccl(*title_);
    run_.algorithm = log_->algorithm(line.number, "", is_nccl ? "nccl" : "mpi");
    const bool has_counts = title_ != nullptr && benchmark_in(*title_) == "reduce_scatter latency";
    run_.selected = has_counts && run_.algorithm == "mpi" ? "mpi-counts" : "";
    run_.memory = on_device_ ? "cuda" : "host";
    const bool in_pairs = runs_in_pairs(run_.collective);
    // A sender times its own pair, so no mean over ranks applies.
    run_.statistic = in_pairs ? Statistic::max : Statistic::mean;
    const bool one_pair = in_pairs && title_ != nullptr && !title_->has("Multi");
    if (one_pair) pairs_ = 1;
    run_.ranks = log_->ranks(line.number, pairs_ ? 2 * *pairs_ : ranks_);
    run_.nodes =
        in_pairs ? log_->nodes_of_pairs(line.number, nodes_) : log_->nodes(line.number, nodes_);
  }

  /// In every version the average follows the size; minimum, maximum and tails come after it.
  void read_row(const Line& line) {
    const bool has_sizes = header_->starts_with("Size");
    const std::optional<std::int64_t> size = has_sizes ? count_in(line.words[0]) : 0;
    const std::size_t column = has_sizes ? 1 : 0;
    const std::string word = column < line.words.size() ? line.words[column] : "";
    const std::optional<double> figure = number_in(word);
    if (!size || !figure || word.find('.') == std::string::npos || *size > INT64_MAX / max_ranks) {
      log_->warn(line.number, "rows that are cut short or garbled are left out");
      return;
    }
    Measurement measurement = run_;
    measurement.size = Bytes{*size} * (is_sized_per_rank(run_.collective) ? run_.ranks : 1);
    const int pairs = run_.ranks / 2;
    // A megabyte a second is a byte a microsecond.
    measurement.time_us =
        header_->has("MB/s") ? measurement.size.real() * pairs / *figure : *figure;
    measurement.wrong = std::ranges::count(line.words, "Fail");
    log_->add(line.number, measurement);
  }

  Log* log_;
  const Line* title_ = nullptr;
  const Line* header_ = nullptr;  ///< null outside a table that is read
  bool on_device_ = false;
  std::optional<int> nodes_, ranks_, pairs_;
  Measurement run_;
};

}  // namespace

void read_osu(std::span<const Line> lines, Log& log) {
  OsuReader reader(log);
  for (const Line& line : lines) reader.read(line);
}

}  // namespace collsim::logs
