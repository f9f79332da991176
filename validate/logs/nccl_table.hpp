#pragma once

#include <algorithm>

#include "validate/logs/nccl_facts.hpp"

namespace collsim::logs {

/// A row of nccl-tests. Times and rates are out of place, where the table has both.
struct NcclRow {
  int line = 0;
  std::int64_t size = 0;
  std::int64_t count = 0;
  std::string type{};
  std::string redop{};           ///< empty where the table has none
  std::optional<double> root{};  ///< -1 for a collective without one
  double time_us = 0;
  double algbw = 0;
  double busbw = 0;
  Words checks{};          ///< out of place, then in place
  double in_place_us = 0;  ///< 0 unless the table has both
};

/// A `Rank ... on HOST` line.
struct NcclDevice {
  int rank = 0;
  int group = 0;
  std::string host;
  int device = 0;
  std::string bus{};  ///< its PCI address
  std::string model{};
};

/// What the lines from `nThread` on say of the sizes, and of how the calls were timed.
struct NcclLoop {
  static constexpr int most_gpus = 4096;

  std::int64_t iterations = 20;
  std::int64_t gpus_per_thread = 1;  ///< -g
  int grouped = 1;                   ///< -m
  std::int64_t graph_launches = 0;   ///< -G
  int blocking = 0;                  ///< -z
  std::int64_t min_bytes = 0;        ///< -b
  std::int64_t max_bytes = 0;        ///< -e, or what the GPUs' memory allows
  std::int64_t step_factor = 0;      ///< -f
  std::int64_t step_bytes = 0;       ///< -i
};

/// One run of nccl-tests or rccl-tests, as printed.
struct NcclTable {
  int line = 0;
  bool has_started = false;  ///< otherwise it is only what stands between runs
  std::string program{};     ///< such as all_reduce_perf; older versions print none
  std::vector<NcclDevice> devices{};
  Variables variables{};
  NcclLoop loop{};
  NcclFacts facts{};
  std::string network{};
  std::vector<Sign> signs{};
  Symptoms symptoms{};
  Words columns{};
  std::size_t headers = 0;
  std::vector<NcclRow> rows{};
  bool has_left_out_rows = false;  ///< for having no time that collsim can use
  bool has_footer = false;
  bool is_cut_off = false;  ///< in a format that would show its end
  bool failed = false;      ///< its check of the results

  bool has_column(std::string_view name) const {
    return std::ranges::find(columns, name) != columns.end();
  }
};

/// Of a data type as nccl-tests spells it; 0 for any other word.
int nccl_type_bytes(std::string_view name);
/// The same type as job.type spells it; empty for any other word.
std::string job_type_of(std::string_view name);

/// Containers may all have one name. Then every device occurs this many times, and otherwise once.
int hosts_of_one_name(const NcclTable& table);
BenchmarkRun run_of(const NcclTable& table, const std::string& file);
/// Takes runs that started one after the other, of which only the last has rows. If they printed
/// at the same time, as the processes of a test without MPI do, each gets its own.
std::vector<NcclTable> disentangle(std::vector<NcclTable> started);

/// Works out what ran on which ranks, and adds the run and its rows to the log.
void add_nccl_table(const NcclTable& table, Log& log);

}  // namespace collsim::logs
