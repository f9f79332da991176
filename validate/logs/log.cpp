#include "validate/logs/log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "topologies/hostlist.hpp"

namespace collsim::logs {

std::shared_ptr<const BenchmarkRun> Log::add_run(BenchmarkRun run) {
  return runs_.emplace_back(std::make_shared<const BenchmarkRun>(std::move(run)));
}

std::shared_ptr<const BenchmarkRun> Log::run_on(int line, const std::string& hostlist) {
  if (hostlist.empty()) return nullptr;
  std::shared_ptr<const BenchmarkRun>& run = runs_by_hosts_[hostlist];
  if (run) return run;
  BenchmarkRun named{file_, line};
  named.add_hosts(expand_hostlist(hostlist));
  return run = add_run(std::move(named));
}

void Log::add(int line, Measurement measurement) {
  constexpr Bytes largest{std::int64_t{4} << 40};
  constexpr double shortest_us = 1e-6;
  constexpr double longest_us = 1e12;
  if (measurement.nodes < 1 || measurement.nodes > measurement.ranks) {
    refuse(line, fmt::format("{} ranks cannot run on {} nodes; ranks counts those of all nodes",
                             measurement.ranks, measurement.nodes));
  }
  if (measurement.size.count > largest.count / measurement.grouped)
    refuse(line, "the size is above the limit of 4TiB; remove the row");
  if (measurement.size.count == 0 && has_size(measurement.collective)) return;
  const auto is_plausible = [&](double us) { return us >= shortest_us && us <= longest_us; };
  if (!is_plausible(measurement.in_place_us)) measurement.in_place_us = 0;
  if (!is_plausible(measurement.time_us)) {
    warn(line, "rows whose time is zero, negative or absurdly long are left out");
    return;
  }
  if (measurement.wrong > 0) {
    warn(line, "the benchmark found WRONG RESULTS in this run; see the column `wrong`");
  }
  measurement.source = file_;
  measurement.line = line;
  measurements_.push_back(std::move(measurement));
}

void Log::warn(int line, const std::string& message) {
  const auto is_same = [&](const std::string& given) { return given.ends_with(message); };
  if (std::ranges::none_of(warnings_, is_same)) {
    warnings_.push_back(fmt::format("{}:{}: {}", file_, line, message));
  }
}

void Log::refuse(int line, const std::string& message) const {
  throw InputError(fmt::format("{}:{}", file_, line), message);
}

Collective Log::collective(int line, std::optional<Collective> stated, const std::string& doubt) {
  if (stated && hints_.collective && stated != hints_.collective) {
    warn(line, fmt::format("the file holds {}, so --collective has no effect", name_of(*stated)));
  }
  if (stated) return *stated;
  if (!hints_.collective) refuse(line, doubt + "; give --collective");
  return *hints_.collective;
}

int Log::settle(int line, std::optional<int> stated, std::optional<int> hint, const char* what) {
  if (stated && hint && stated != hint) {
    warn(line, fmt::format("the file states {0} {1}, so --{1} has no effect", *stated, what));
  }
  if (stated) return *stated;
  if (!hint) {
    refuse(line, fmt::format("the file does not say how many {0} ran; give --{0}{1}", what,
                             what[0] == 'r' && !hints_.nodes ? " and --nodes" : ""));
  }
  return *hint;
}

int Log::ranks(int line, std::optional<int> stated) {
  return settle(line, stated, hints_.ranks, "ranks");
}

int Log::nodes(int line, std::optional<int> stated) {
  return settle(line, stated, hints_.nodes, "nodes");
}

int Log::nodes_of_pairs(int line, std::optional<int> stated) {
  if (stated || hints_.nodes) return nodes(line, stated);
  warn(line, "taking each pair's ranks to be on two nodes; give --nodes 1 if they share one");
  return 2;
}

std::string Log::algorithm(int line, const std::string& stated, const std::string& otherwise) {
  if (stated.empty()) return hints_.algorithm.value_or(otherwise);
  if (hints_.algorithm.value_or(stated) != stated) {
    warn(line, fmt::format("the file states {}, so --algorithm has no effect", stated));
  }
  return stated;
}

bool is_sized_per_rank(Collective collective) {
  return collective == Collective::allgather || collective == Collective::alltoall ||
         collective == Collective::gather;
}

}  // namespace collsim::logs
