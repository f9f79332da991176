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
  Words checks{};  ///< out of place, then in place
};

/// A `Rank ... on HOST` line.
struct NcclDevice {
  int rank = 0;
  int group = 0;
  std::string host;
  int device = 0;
};

/// What the lines from `nThread` on say of how the calls were timed.
struct NcclLoop {
  std::int64_t iterations = 20;
  std::int64_t gpus_per_thread = 1;  ///< -g
  int grouped = 1;                   ///< -m
  std::int64_t graph_launches = 0;   ///< -G
  int blocking = 0;                  ///< -z
};

/// One run of nccl-tests or rccl-tests, as printed.
struct NcclTable {
  std::string program;  ///< such as all_reduce_perf; older versions print none
  std::vector<NcclDevice> devices;
  std::string forced_algorithm;  ///< NCCL_ALGO, in lower case
  std::string forced_protocol;
  NcclLoop loop;
  NcclFacts facts;
  Words columns;
  std::vector<NcclRow> rows;
  bool failed = false;

  bool has_column(std::string_view name) const {
    return std::ranges::find(columns, name) != columns.end();
  }
};

/// Of a data type as nccl-tests spells it; 0 for any other word.
int nccl_type_bytes(std::string_view name);
/// The same type as job.type spells it; empty for any other word.
std::string job_type_of(std::string_view name);

/// Works out what ran on which ranks, and adds the rows to the log.
void add_nccl_table(const NcclTable& table, Log& log);

}  // namespace collsim::logs
