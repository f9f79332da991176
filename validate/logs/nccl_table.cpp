#include "validate/logs/nccl_table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "common/job/timing.hpp"

namespace collsim::logs {
namespace {

using enum Collective;

/// Its rates have the most digits.
const NcclRow& fastest_row(const NcclTable& table) {
  return *std::ranges::max_element(table.rows, {}, &NcclRow::algbw);
}

/// Whether the printed busbw is this multiple of the printed algbw, up to their rounding.
bool has_bus_factor(const NcclRow& row, double factor) {
  constexpr double last_digit = 0.01;
  constexpr double of_long_numbers = 1e-4;
  return std::abs(row.busbw - (row.algbw * factor)) <=
         (2 * last_digit) + (of_long_numbers * row.busbw);
}

std::optional<Collective> collective_of_program(std::string program) {
  static const std::map<std::string, Collective> programs{
      {"allreduce", allreduce}, {"allgather", allgather}, {"reducescatter", reduce_scatter},
      {"alltoall", alltoall},   {"broadcast", broadcast}, {"reduce", reduce},
      {"gather", gather},       {"sendrecv", sendrecv}};
  program = program.substr(program.rfind('/') + 1);
  program = program.substr(0, program.find("_perf"));
  std::erase(program, '_');
  const auto found = programs.find(program);
  return found == programs.end() ? std::nullopt : std::optional(found->second);
}

/// What the columns and busbw / algbw leave possible. Two names mean that they do not settle it.
Words candidates_for(const NcclTable& table) {
  const NcclRow& row = fastest_row(table);
  const bool in_blocks = row.size / nccl_type_bytes(row.type) > row.count;
  const bool reduces = !row.redop.empty() && row.redop != "none";
  const bool checked = row.checks.front() != "N/A" && row.checks.size() > 1;
  // sendrecv and alltoall do not check their results in place.
  const bool checked_in_place = checked && row.checks.back() != "N/A";
  if (row.root.value_or(-1) >= 0) {
    if (in_blocks) return {"gather", "scatter"};
    return {reduces ? "reduce" : "broadcast"};
  }
  if (in_blocks) {
    if (reduces) return {"reduce-scatter"};
    if (checked) return {checked_in_place ? "allgather" : "alltoall"};
    if (!row.root) return {table.has_column("redop") ? "alltoall" : "allgather"};
    return {"allgather", "alltoall"};
  }
  if (!reduces) return {"sendrecv"};
  if (!row.root || checked_in_place || !has_bus_factor(row, 1)) return {"allreduce"};
  return checked ? Words{"sendrecv"} : Words{"allreduce", "sendrecv"};
}

/// Without a device list, blocks or busbw / algbw may still give the ranks away.
std::optional<int> ranks_from_rows(const NcclTable& table, Collective collective) {
  const NcclRow& row = fastest_row(table);
  const std::int64_t elements = row.size / nccl_type_bytes(row.type);
  if (row.count > 0 && elements > row.count && elements / row.count <= max_ranks) {
    return static_cast<int>(elements / row.count);
  }
  if (collective != allreduce || row.algbw == 0) return std::nullopt;
  const double estimate = std::round(2 / (2 - (row.busbw / row.algbw)));
  const bool is_plausible = estimate >= 2 && estimate < max_ranks;
  if (!is_plausible) return std::nullopt;
  const auto ranks = static_cast<int>(estimate);
  const auto fits = [&](int count) { return has_bus_factor(row, bus_factor(allreduce, count)); };
  return fits(ranks) && !fits(ranks - 1) && !fits(ranks + 1) ? std::optional(ranks) : std::nullopt;
}

struct Layout {
  std::optional<int> nodes;
  std::optional<int> ranks;
  int jobs_per_host = 1;
};

Layout layout_of(const NcclTable& table, Log& log) {
  const int line = table.rows.front().line;
  std::set<int> ranks;
  std::set<std::string> hosts;
  bool is_split = false;
  for (const NcclDevice& device : table.devices) {
    is_split = is_split || device.group != table.devices.front().group;
    if (device.group != table.devices.front().group) continue;
    ranks.insert(device.rank);
    hosts.insert(device.host);
  }
  if (is_split || *ranks.rbegin() + 1 == std::ssize(ranks)) {
    std::set<int> groups;
    for (const NcclDevice& device : table.devices) {
      if (device.host == table.devices.front().host) groups.insert(device.group);
    }
    const int alike = hosts_of_one_name(table);
    int nodes = static_cast<int>(std::min(hosts.size() * alike, ranks.size()));
    if (alike > 1 && log.hints().nodes) {
      nodes = log.hints().nodes.value_or(nodes);
    } else if (alike > 1) {
      log.warn(line, fmt::format("each device occurs {0} times, so {0} nodes seem to have the same "
                                 "name; if not, give --nodes",
                                 alike));
    }
    return {nodes, static_cast<int>(ranks.size()), static_cast<int>(groups.size())};
  }
  // The list was shortened. Its last rank has the last device of a node, if all are in order.
  const int total = *ranks.rbegin() + 1;
  const int per_node = table.devices.back().device + 1;
  const bool in_order =
      per_node > 1 && std::ranges::all_of(table.devices, [&](const NcclDevice& each) {
        return each.rank % per_node == each.device;
      });
  if (!in_order || log.hints().nodes) return {std::nullopt, total};
  log.warn(
      line,
      fmt::format(
          "the device list has gaps; taking {} ranks on each node, unless --nodes says otherwise",
          per_node));
  return {total / per_node, total};
}

/// Empty unless the environment forced something that applies to the collective.
std::string forced_choice(const NcclTable& table, Collective collective, Log& log) {
  if (collective == alltoall || collective == gather || collective == sendrecv) return "";
  const auto forced = [&](const char* name) {
    const auto found = table.variables.find(name);
    return found == table.variables.end() ? "" : value_for(collective, found->second.value);
  };
  const std::string algorithm = forced("NCCL_ALGO");
  const std::string protocol = forced("NCCL_PROTO");
  std::string name = "nccl";
  if (algorithm == "ring" || (algorithm == "tree" && collective == allreduce)) {
    name += "-" + algorithm;
  } else if ((algorithm == "nvls" || algorithm == "nvlstree") && collective == allreduce) {
    return "nccl-nvls";
  } else if (!algorithm.empty()) {
    log.warn(table.rows.front().line,
             fmt::format("NCCL_ALGO={} names no single algorithm that collsim has for {}",
                         algorithm, name_of(collective)));
  }
  if (protocol == "ll" || protocol == "ll128" || protocol == "simple") {
    name += ":protocol=" + protocol;
  } else if (!protocol.empty()) {
    log.warn(
        table.rows.front().line,
        fmt::format("NCCL_PROTO={} names no single protocol; see host.nccl.protocols", protocol));
  }
  return name == "nccl" ? "" : name;
}

/// An old log prints the largest rounding error, and only its footer says whether that is too much.
std::int64_t wrong_in(const NcclTable& table, const NcclRow& row) {
  constexpr double most = 1e18;
  double wrong = 0;
  for (const std::string& check : row.checks) {
    if (check.ends_with('*')) wrong = std::max(wrong, 1.0);
    if (table.has_column("#wrong")) wrong = std::max(wrong, number_in(check).value_or(0));
  }
  return static_cast<std::int64_t>(std::min(wrong, most));
}

std::optional<Collective> collective_of(const NcclTable& table, Log& log) {
  const int line = table.rows.front().line;
  if (!table.program.empty()) {
    const std::optional<Collective> named = collective_of_program(table.program);
    if (named) return log.collective(line, named, "");
    log.warn(line,
             fmt::format("collsim has no job like {}, so its table is left out", table.program));
    return std::nullopt;
  }
  if (log.hints().collective) return log.hints().collective;
  const Words names = candidates_for(table);
  if (names.size() == 1) return collective_named(names[0]);
  return log.collective(line, std::nullopt,
                        fmt::format("the log does not name its collective, which could be {} or {}",
                                    names[0], names[1]));
}

void state_timing(const NcclTable& table, Measurement& measurement) {
  const NcclLoop& loop = table.loop;
  measurement.grouped = loop.grouped;
  // nccl-tests 2.10 began to average over the ranks. The first layout to show that is 2.13's.
  measurement.statistic = table.has_column("error") ? Statistic::first : Statistic::mean;
  // Inside a group, -z 1 and -z 2 find nothing to wait for.
  const int blocking = loop.grouped > 1 && loop.blocking < 3 ? 0 : loop.blocking;
  // The barrier is timed too, so every rank reports the slowest.
  if (blocking == 1) measurement.statistic = Statistic::max;
  constexpr std::array methods{"queued", "single", "blocking", "single"};
  const std::string method = loop.graph_launches > 0 ? "graph" : methods.at(blocking);
  measurement.conditions[keys::timing.key] = method;
  if (method == "single") return;
  if (loop.gpus_per_thread > 1) {
    measurement.conditions[keys::gpus_per_thread.key] = loop.gpus_per_thread;
  }
  constexpr std::int64_t most_calls = 1'000'000;
  measurement.conditions[keys::calls.key] =
      std::min(most_calls, loop.iterations * std::max<std::int64_t>(1, loop.graph_launches));
}

/// The type and the operator decide whether a switch can reduce.
void state_reduction(const NcclRow& row, Measurement& measurement) {
  measurement.conditions["job.type"] = job_type_of(row.type);
  const bool is_named = row.redop == "prod" || row.redop == "min" || row.redop == "max";
  measurement.conditions["job.op"] = is_named ? row.redop : std::string("sum");
}

void add_rows(const NcclTable& table, std::shared_ptr<const BenchmarkRun> run, Log& log) {
  const int line = table.rows.front().line;
  const std::optional<Collective> collective = collective_of(table, log);
  if (!collective) return;
  Layout layout = table.devices.empty() ? Layout{} : layout_of(table, log);
  if (!layout.ranks && !log.hints().ranks) layout.ranks = ranks_from_rows(table, *collective);

  Measurement measurement{.collective = *collective,
                          .memory = "cuda",
                          .jobs_per_host = layout.jobs_per_host,
                          .run = std::move(run)};
  NcclFacts facts = table.facts;
  facts.read(table.variables);
  if (measurement.run->uses_one_nic()) measurement.conditions["host.nics"] = std::int64_t{1};
  state_timing(table, measurement);
  measurement.algorithm = log.algorithm(line, forced_choice(table, *collective, log), "nccl");
  measurement.ranks = log.ranks(line, layout.ranks);
  measurement.nodes = log.nodes(line, layout.nodes);
  if (!has_bus_factor(fastest_row(table), bus_factor(*collective, measurement.ranks))) {
    log.warn(
        line,
        fmt::format("busbw / algbw does not fit {} on {} ranks; check the collective and the ranks",
                    name_of(*collective), measurement.ranks));
  }
  const bool blames_rows =
      std::ranges::any_of(table.rows, [&](const NcclRow& row) { return wrong_in(table, row) > 0; });
  for (const NcclRow& row : table.rows) {
    measurement.size = {row.size};
    measurement.time_us = row.time_us;
    measurement.in_place_us = row.in_place_us;
    state_reduction(row, measurement);
    facts.state(measurement);
    measurement.wrong = table.failed && !blames_rows ? 1 : wrong_in(table, row);
    log.add(row.line, measurement);
  }
}

}  // namespace

std::string job_type_of(std::string_view name) {
  // No switch reduces 8-bit floats or integers, so the two take the same time.
  static const std::map<std::string_view, std::string_view> types{
      {"int8", "int8"},         {"uint8", "uint8"},   {"char", "int8"},     {"f8e4m3", "int8"},
      {"f8e5m2", "int8"},       {"fp8_e4m3", "int8"}, {"fp8_e5m2", "int8"}, {"half", "float16"},
      {"bfloat16", "bfloat16"}, {"int", "int32"},     {"int32", "int32"},   {"uint32", "uint32"},
      {"float", "float32"},     {"int64", "int64"},   {"uint64", "uint64"}, {"double", "float64"}};
  const auto found = types.find(name);
  return found == types.end() ? "" : std::string(found->second);
}

int nccl_type_bytes(std::string_view name) {
  const std::string type = job_type_of(name);
  return type.empty() ? 0 : static_cast<int>(element_size_of(type).count);
}

void add_nccl_table(const NcclTable& table, Log& log) {
  const std::shared_ptr<const BenchmarkRun> run = log.add_run(run_of(table, log.file()));
  if (table.rows.empty()) return;
  try {
    add_rows(table, run, log);
  } catch (const InputError&) {
    // The few rows of a run that died may not tell what ran. That it died is what matters.
    if (!run->failure) throw;
    log.warn(table.line, "the rows of a failed run do not tell what ran, so they are left out");
  }
}

}  // namespace collsim::logs
