// From what nccl-tests printed to a run's identity: its hosts, its GPUs and how it ended.

#include <fmt/format.h>

#include "common/base/quantity_text.hpp"
#include "validate/logs/nccl_table.hpp"

namespace collsim::logs {
namespace {

/// The last size of the loop that the header announces, or 0.
std::int64_t planned_size(const NcclLoop& loop) {
  std::int64_t size = std::min(loop.min_bytes, loop.max_bytes);
  if (loop.step_factor <= 1) {
    return loop.step_bytes > 0 ? loop.max_bytes - ((loop.max_bytes - size) % loop.step_bytes) : 0;
  }
  while (size > 0 && size <= loop.max_bytes / loop.step_factor) size *= loop.step_factor;
  return size;
}

/// Empty for a table that is whole, or that does not say where it should end.
std::string early_end_of(const NcclTable& table) {
  if (table.has_footer) return "";
  if (table.rows.empty()) return table.has_left_out_rows ? "" : "it printed no row";
  const std::int64_t planned = planned_size(table.loop);
  const std::int64_t last = table.rows.back().size;
  // Sizes are rounded down to a multiple of the ranks.
  const std::int64_t slack = table.loop.step_factor > 1 ? planned / 4 : table.loop.step_bytes / 2;
  if (last >= planned - slack) return table.is_cut_off ? "its results are cut off" : "";
  return fmt::format("it was to reach {} and stopped after {}", to_text(Bytes{planned}),
                     to_text(Bytes{last}));
}

std::optional<Failure> failure_of(const NcclTable& table) {
  const std::string end = early_end_of(table);
  if (end.empty() && !table.symptoms.is_fatal()) return std::nullopt;
  if (!table.symptoms.any()) return Failure{end + ", so it probably hung or was killed"};
  Failure failure = table.symptoms.failure();
  if (table.has_started && !end.empty()) failure.text = end + "; " + failure.text;
  return failure;
}

std::string rail_of(const NcclTable& table, std::size_t hosts) {
  if (hosts < 2) return "";
  if (const auto named = table.variables.find("NCCL_IB_HCA"); named != table.variables.end()) {
    std::string nic = named->second.value;
    std::erase(nic, '=');
    const bool is_one = nic.find_first_of(",^") == std::string::npos && !nic.empty() &&
                        std::isdigit(static_cast<unsigned char>(nic.back())) != 0;
    if (is_one && nic != "mlx5") return "NIC " + quote_of(nic);
  }
  const NcclDevice& first = table.devices.front();
  const bool is_one_gpu = std::ranges::all_of(table.devices, [&](const NcclDevice& each) {
    return each.bus == first.bus && each.device == first.device;
  });
  if (!is_one_gpu) return "";
  return first.bus.empty() ? fmt::format("GPU {}", first.device) : "GPU " + first.bus;
}

}  // namespace

int hosts_of_one_name(const NcclTable& table) {
  std::map<std::tuple<std::string, int, std::string>, std::set<int>> ranks;
  for (const NcclDevice& each : table.devices) {
    ranks[{each.host, each.device, each.bus}].insert(each.rank);
  }
  std::size_t least = SIZE_MAX;
  for (const auto& [device, on_it] : ranks) least = std::min(least, on_it.size());
  return ranks.empty() ? 1 : static_cast<int>(least);
}

BenchmarkRun run_of(const NcclTable& table, const std::string& file) {
  BenchmarkRun run{.file = file,
                   .line = table.line,
                   .network = table.network,
                   .signs = table.signs,
                   .failure = failure_of(table)};
  std::ranges::copy(signs_in(table.variables), std::back_inserter(run.signs));
  std::set<std::string> hosts;
  for (const NcclDevice& device : table.devices) {
    hosts.insert(device.host);
    if (!device.model.empty()) run.gpus.insert(device.model);
  }
  if (hosts_of_one_name(table) > 1) return run;
  run.rail = rail_of(table, hosts.size());
  if (hosts.empty() && run.failure) run.add_hosts(table.symptoms.hosts());
  run.add_hosts({hosts.begin(), hosts.end()});
  return run;
}

std::vector<NcclTable> disentangle(std::vector<NcclTable> started) {
  NcclTable& last = started.back();
  // Lists that ran into each other have each rank several times.
  std::vector<std::vector<NcclDevice>> lists;
  std::map<int, std::size_t> uses;
  std::map<std::string, std::size_t> list_of_host;
  for (const NcclDevice& device : std::exchange(last.devices, {})) {
    std::size_t place = uses[device.rank]++;
    if (device.rank == 0) list_of_host.try_emplace(device.host, place);
    if (device.rank > 0 && list_of_host.size() > 1 && list_of_host.contains(device.host)) {
      place = list_of_host[device.host];
    }
    lists.resize(std::max(lists.size(), place + 1));
    lists[place].push_back(device);
  }
  const auto key_of = [](const NcclRow& row) {
    return std::tuple(row.size, row.type, row.redop, row.root);
  };
  std::map<decltype(key_of(NcclRow{})), std::size_t> repeats;
  std::vector<std::vector<NcclRow>> rows(1);
  std::size_t headers = 0;
  for (const NcclTable& each : started) headers += each.headers;
  const std::size_t candidates = started.size() - 1 + std::max<std::size_t>(1, lists.size());
  // With -N, one run repeats its rows too, but not its header.
  const std::size_t most = std::clamp<std::size_t>(headers, 1, candidates);
  for (NcclRow& row : std::exchange(last.rows, {})) {
    const std::size_t place = row.size == 0 ? 0 : repeats[key_of(row)]++ % most;
    rows.resize(std::max(rows.size(), place + 1));
    rows[place].push_back(std::move(row));
  }
  const NcclTable model = last;
  started.pop_back();
  lists.resize(std::max<std::size_t>(1, lists.size()));
  for (auto& list : lists) started.emplace_back(model).devices = std::move(list);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    NcclTable& table = started[started.size() - rows.size() + i];
    table.rows = std::move(rows[i]);
    table.columns = model.columns;
    table.has_footer = model.has_footer;
    table.failed = model.failed;
    if (rows.size() > 1) table.signs.push_back({Sign::Kind::without_mpi, table.line});
  }
  return started;
}

}  // namespace collsim::logs
