// Slowdowns that a neighbour job caused on real clusters, beside those of both models.

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "tests/bench/validation/data_sets.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/words.hpp"
#include "topologies/hostlist.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using Cells = std::map<std::string, std::string>;

struct Machine {
  std::string name;
  std::string table;
  /// A profile of its quiet runs, or a rough scenario, in validate/.
  std::string scenario;
  Overrides facts;
  /// No source gives the wiring.
  std::vector<Overrides> wirings;
  /// A table beside the first that names each run's nodes, if there is one.
  std::string allocations{};
};

struct Effect {
  const Machine* machine;
  std::string name;
  /// They pick the table's row, and with the condition `none` the quiet one.
  Cells cells;
  Overrides job;
};

std::vector<Cells> rows_of(const fs::path& measurements, const Effect& effect,
                           const std::string& condition) {
  Cells wanted = effect.cells;
  wanted["condition"] = condition;
  std::vector<Cells> rows = csv_records(read_file(measurements / effect.machine->table));
  std::erase_if(rows, [&](const Cells& row) {
    return !std::ranges::all_of(
        wanted, [&](const auto& cell) { return row.at(cell.first) == cell.second; });
  });
  if (rows.empty()) throw RunError(effect.name + " is not in " + effect.machine->table);
  return rows;
}

double measured_slowdown(const fs::path& measurements, const Effect& effect) {
  const auto time_under = [&](const std::string& condition) {
    std::vector<double> times;
    for (const Cells& row : rows_of(measurements, effect, condition)) {
      times.push_back(std::stod(row.at("time_us")));
    }
    return percentile(times, 0.5);
  };
  return time_under(effect.cells.at("condition")) / time_under("none");
}

/// The hosts that the loaded run had, by the numbers in their names.
Overrides placements_of(const fs::path& measurements, const Effect& effect) {
  const Machine& machine = *effect.machine;
  if (machine.allocations.empty()) return {};
  const std::string run =
      rows_of(measurements, effect, effect.cells.at("condition")).at(0).at("run");
  const std::vector<Cells> runs =
      csv_records(read_file((measurements / machine.table).parent_path() / machine.allocations));
  const Cells& row =
      *std::ranges::find(runs, run, [](const Cells& each) { return each.at("run"); });
  std::array<std::vector<std::string>, 2> names;
  if (row.contains("allocated_nodes")) {
    for (std::size_t turn = 0;
         const std::string& name : expand_hostlist(row.at("allocated_nodes"))) {
      names[turn++ % 2].push_back(name);
    }
  } else {
    names = {split(row.at("job_nodes"), ' '), split(row.at("background_nodes"), ' ')};
  }
  for (std::vector<std::string>& of_job : names) {
    for (std::string& name : of_job) {
      name = std::to_string(std::stoi(name.substr(name.find_first_of("0123456789"))) - 1);
    }
  }
  return {"job.placement=[" + join(names[0]) + "]", "neighbour.placement=[" + join(names[1]) + "]"};
}

double predicted_slowdown(const Effect& effect, const Overrides& settings) {
  const Machine& machine = *effect.machine;
  std::vector<double> slowdowns;
  for (const Overrides& wiring : machine.wirings) {
    for (const Row& row : simulate_file("../validate/" + machine.scenario,
                                        machine.facts + wiring + effect.job + settings)) {
      if (!row.slowdown) throw RunError(effect.name + ": " + row.reason);
      slowdowns.push_back(*row.slowdown);
    }
  }
  return percentile(slowdowns, 0.5);
}

/// The project's goal for a prediction.
bool shows_effect(double measured, double predicted) {
  if (measured > 1.4) return predicted > std::max(1.2, measured / 2) && predicted < 2 * measured;
  return measured >= 1.05 || predicted < 1.15;
}

std::vector<Overrides> each_of(const std::string& key, const std::vector<int>& values) {
  std::vector<Overrides> all;
  all.reserve(values.size());
  for (const int value : values) all.push_back({fmt::format("{}={}", key, value)});
  return all;
}

/// Eight cells of Leonardo's Dragonfly+, each of 180 hosts, 18 leaves and 18 spines. How a host's
/// four ports are spread over the leaves is not published.
std::string dragonfly_plus(int leaves_of_host, bool in_turn) {
  constexpr int cells = 8;
  constexpr int hosts = 180;
  constexpr int leaves = 18;
  std::string text = fmt::format(
      "hosts: n[0-{0}]\nswitches: leaf[0-{1}], spine[0-{1}]\nbandwidth: 200Gbps\nlatency: "
      "300ns\nlinks:\n",
      (cells * hosts) - 1, (cells * leaves) - 1);
  for (int part = 0; part < leaves_of_host; ++part) {
    for (int host = 0; host < cells * hosts; ++host) {
      const int place = host % hosts;
      const int leaf = in_turn ? ((place * leaves_of_host) + part) % leaves
                               : ((part * hosts) + place) * leaves / (hosts * leaves_of_host);
      text += fmt::format("  - {{from: n{}, to: leaf{}, cables: {}, bandwidth: 100Gbps}}\n", host,
                          (host / hosts * leaves) + leaf, 4 / leaves_of_host);
    }
  }
  const auto all = [](const char* tier, int cell) {
    return fmt::format("'{}[{}-{}]'", tier, cell * leaves, ((cell + 1) * leaves) - 1);
  };
  for (int cell = 0; cell < cells; ++cell) {
    text += fmt::format("  - {{from: {}, to: {}}}\n", all("leaf", cell), all("spine", cell));
    for (int other = 0; other < cell; ++other) {
      text += fmt::format("  - {{from: {}, to: {}, pairs: in-order}}\n", all("spine", cell),
                          all("spine", other));
    }
  }
  return text;
}

std::vector<Overrides> wirings_of_leonardo(const TemporaryFolder& folder) {
  std::vector<Overrides> wirings;
  for (const auto& [leaves, in_turn] : {std::pair{2, false}, {2, true}, {4, false}}) {
    const std::string file =
        folder.write(fmt::format("{}.yaml", wirings.size()), dragonfly_plus(leaves, in_turn));
    wirings.push_back({"network.transport=infiniband", "fabric.topology=file", "fabric.hosts=1440",
                       "fabric.file=" + file});
  }
  return wirings;
}

const Machine lumi{"LUMI, Slingshot",
                   "crab-lumi-congestion/steady.csv",
                   "profiles/crab-lumi-allgather.yaml",
                   {"network.transport=slingshot", "fabric.topology=dragonfly", "fabric.hosts=1024",
                    "job.placement=random", "repeats=3"},
                   each_of("fabric.nics_per_router", {4, 8})};
const Machine nanjing{"Nanjing, RoCE",
                      "roce-nanjing-haicgu/nanjing.csv",
                      "clusters/nanjing.yaml",
                      {"fabric.hosts=8", "repeats=5"},
                      each_of("fabric.hosts_per_leaf", {2, 4})};

Effect point_to_point(const Machine& machine, const std::string& collective, int nodes, int mib,
                      const std::string& neighbour) {
  const bool is_ring = collective == "allgather";
  return {&machine,
          fmt::format("{} of {} MiB on {} nodes, {}", collective, mib, nodes, neighbour),
          {{"collective", collective},
           {"nodes", std::to_string(nodes)},
           {"size_bytes", std::to_string(std::int64_t{mib} << 20)},
           {"condition", neighbour}},
          {"job.collective=" + collective,
           is_ring ? "job.algorithm=ring" : "job.algorithm=direct:throttle=0",
           fmt::format("job.ranks={}", nodes), fmt::format("job.size={}MiB", mib),
           "neighbour.collective=" + neighbour}};
}

std::vector<Effect> effects(const Machine& leonardo, const Machine& leonardo_gpus) {
  std::vector<Effect> all;
  for (const std::string neighbour : {"incast", "alltoall"}) {
    for (const int nodes : {16, 32}) {
      for (const int mib : {2, 16}) {
        all.push_back(point_to_point(leonardo, "allgather", nodes, mib, neighbour));
      }
    }
  }
  for (const auto& [theirs, ours] :
       {std::pair{"interleaved", "interleaved"}, {"random", "random"}, {"linear", "apart"}}) {
    // Packets take too long at 1 GiB, and a ring at this size is as steady.
    all.push_back({&leonardo_gpus,
                   fmt::format("NCCL allreduce on 32 nodes, incast, {}", ours),
                   {{"collective", "allreduce"},
                    {"size_bytes", "1073741824"},
                    {"service_level", "1"},
                    {"placement", theirs},
                    {"condition", "incast"}},
                   {"job.algorithm=nccl-ring:protocol=simple", "job.size=64MiB", "job.warmup=0",
                    "neighbour.collective=incast"}});
  }
  for (const std::string neighbour : {"incast", "alltoall"}) {
    all.push_back(point_to_point(lumi, "allgather", 32, 16, neighbour));
    all.push_back(point_to_point(lumi, "alltoall", 32, 8, neighbour));
  }
  for (const bool balances : {false, true}) {
    Effect& effect = all.emplace_back(point_to_point(nanjing, "allgather", 4, 16, "alltoall"));
    effect.name += balances ? ", load balanced" : ", ECMP";
    effect.cells["nslb"] = balances ? "on" : "off";
    effect.job =
        effect.job + Overrides{balances ? "fabric.routing=adaptive" : "fabric.routing=ecmp"};
  }
  return all;
}

}  // namespace

std::string compare_congestion(const fs::path& measurements, const fs::path& picture) {
  std::string rows;
  std::string data;
  const TemporaryFolder folder;
  const std::vector<Overrides> wirings = wirings_of_leonardo(folder);
  const Machine leonardo{"Leonardo, InfiniBand",
                         "crab-leonardo-congestion/steady.csv",
                         "profiles/crab-leonardo-allgather.yaml",
                         {"job.iterations=9"},
                         wirings,
                         "runs.csv"};
  const Machine leonardo_gpus{"Leonardo, InfiniBand",
                              "blink-leonardo/congestion.csv",
                              "profiles/leonardo-nccl.yaml",
                              {"neighbour.message=128KiB"},
                              wirings,
                              "placements.csv"};
  for (const Effect& effect : effects(leonardo, leonardo_gpus)) {
    const double measured = measured_slowdown(measurements, effect);
    rows += fmt::format("| {} | {} | {:.2f} |", effect.machine->name, effect.name, measured);
    data +=
        fmt::format("\"{}: {}\" {}", split(effect.machine->name, ',')[0], effect.name, measured);
    for (const std::string model : {"flow", "packet"}) {
      const double predicted = predicted_slowdown(
          effect, placements_of(measurements, effect) + Overrides{"network.model=" + model});
      rows +=
          fmt::format(" {0}{1:.2f}{0} |", shows_effect(measured, predicted) ? "" : "**", predicted);
      data += fmt::format(" {}", predicted);
      fmt::print(stderr, "{}, {}: {:.2f}, against {:.2f}\n", effect.name, model, predicted,
                 measured);
    }
    rows += "\n";
    data += "\n";
  }
  run_gnuplot(fmt::format(R"($d << END
{}END
set terminal pngcairo size 900,520 font ',9' noenhanced
set output '{}'
set title 'Slowdown beside a neighbour job'
set logscale x 2
set xrange [0.9:*]
set yrange [*:*] reverse
set offsets 0, 0, 0.7, 0.7
set grid lc '#cccccc'
set key bottom right
plot $d u 2:0:ytic(1) w p pt 7 ps 1.5 lc '#000000' t 'measured', \
     $d u 3:0 w p pt 4 ps 1.5 lw 2 lc '#0072B2' t 'flow', \
     $d u 4:0 w p pt 2 ps 1.5 lw 2 lc '#D55E00' t 'packet'
)",
                          data, picture.string()));
  return rows;
}

}  // namespace collsim
