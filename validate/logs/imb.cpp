// The text of the Intel MPI Benchmarks.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "validate/logs/log.hpp"

namespace collsim::logs {
namespace {

using enum Collective;

const std::map<std::string, Collective> benchmarks{{"pingpong", pingpong},
                                                   {"pingping", sendrecv},
                                                   {"sendrecv", sendrecv},
                                                   {"uniband", bandwidth},
                                                   {"allreduce", allreduce},
                                                   {"reduce", reduce},
                                                   {"reduce_scatter", reduce_scatter},
                                                   {"allgather", allgather},
                                                   {"allgatherv", allgather},
                                                   {"alltoall", alltoall},
                                                   {"alltoallv", alltoall},
                                                   {"bcast", broadcast},
                                                   {"gather", gather},
                                                   {"gatherv", gather},
                                                   {"barrier", barrier}};

class ImbReader {
 public:
  explicit ImbReader(Log& log) : log_(&log) {}

  void read(const Line& line) {
    if (line.starts_with("Benchmarking") && line.words.size() > 1) {
      benchmark_ = line.words[1];
      columns_.clear();
      processes_.reset();
      waiting_ = 0;
    } else if (line.has("#processes =")) {
      const std::string count = line.after("=");
      processes_ = small_count_in(count.substr(0, count.find(';')));
    } else if (line.has("additional process")) {
      waiting_ = small_count_in(line.after("(")).value_or(0);
    } else if (line.has("repetitions") && !benchmark_.empty()) {
      begin_table(line);
    } else if (line.is_comment) {
      columns_.clear();
    } else if (!columns_.empty() && !line.words.empty() && count_in(line.words[0])) {
      read_row(line);
    }
  }

 private:
  void begin_table(const Line& line) {
    const auto found = benchmarks.find(lower_case(benchmark_));
    if (found == benchmarks.end()) {
      log_->warn(line.number,
                 fmt::format("collsim has no job like {}, so its table is left out", benchmark_));
      return;
    }
    columns_ = line.words;
    run_.collective = log_->collective(line.number, found->second, "");
    run_.algorithm = log_->algorithm(line.number, "", "mpi");
    const bool has_counts = run_.collective == Collective::reduce_scatter;
    run_.selected = has_counts && run_.algorithm == "mpi" ? "mpi-counts" : "";
    run_.memory = "host";
    // A table takes the job's first ranks while the others wait. Nodes are filled in order.
    const int job =
        log_->ranks(line.number, processes_ ? std::optional(*processes_ + waiting_) : std::nullopt);
    const int nodes =
        job == 2 ? log_->nodes_of_pairs(line.number, {}) : log_->nodes(line.number, {});
    const int per_node = std::max(1, (job + nodes - 1) / nodes);
    run_.ranks = processes_.value_or(job);
    run_.nodes = waiting_ == 0 ? nodes : (run_.ranks + per_node - 1) / per_node;
  }

  std::optional<double> figure(const Line& line, std::string_view column) const {
    const auto found = std::ranges::find(columns_, column);
    return found == columns_.end() ? std::nullopt : number_in(line.words[found - columns_.begin()]);
  }

  void read_row(const Line& line) {
    const double size =
        line.words.size() == columns_.size() ? figure(line, "bytes").value_or(0) : -1;
    if (size < 0 || size > INT32_MAX * 8.0 || !number_in(line.words.back())) {
      log_->warn(line.number,
                 "rows that timed out, ran out of memory or are cut short are left out");
      return;
    }
    Measurement measurement = run_;
    measurement.size = Bytes{static_cast<std::int64_t>(size)} *
                       (is_sized_per_rank(run_.collective) ? run_.ranks : 1);
    const int pairs = run_.ranks / 2;
    measurement.time_us =
        run_.collective == bandwidth
            ? 1e6 * pairs / figure(line, "Msg/sec").value_or(0)
            : figure(line, "t_max[usec]").value_or(figure(line, "t[usec]").value_or(0));
    measurement.wrong = figure(line, "defects").value_or(0) > 0 ? 1 : 0;
    log_->add(line.number, measurement);
  }

  Log* log_;
  std::string benchmark_;
  std::optional<int> processes_;
  int waiting_ = 0;
  Words columns_;  ///< empty outside a table that is read
  Measurement run_;
};

}  // namespace

void read_imb(std::span<const Line> lines, Log& log) {
  ImbReader reader(log);
  for (const Line& line : lines) reader.read(line);
}

}  // namespace collsim::logs
