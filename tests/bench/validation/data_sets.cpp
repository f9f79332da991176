#include "tests/bench/validation/data_sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.hpp"
#include "tests/support/process.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

/// The files of a folder whose names start like this.
Measurements read(const fs::path& folder, const std::string& start, const LogHints& hints = {}) {
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(start)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  std::vector<std::string> warnings;
  return read_measurements(files, hints, warnings);
}

/// The rows of a table that have this cell in this column.
Measurements rows_with(const fs::path& table, const std::string& column, const std::string& cell) {
  const std::vector<std::string> lines = split(read_file(table), '\n');
  const std::vector<std::string> names = split(lines.at(0), ',');
  const std::size_t place = std::ranges::find(names, column) - names.begin();
  std::string text = lines[0] + "\n";
  for (const std::string& line : lines) {
    if (!line.empty() && split(line, ',').at(place) == cell) text += line + "\n";
  }
  const TemporaryFolder folder;
  std::vector<std::string> warnings;
  return read_measurements({folder.write(table.filename(), text)}, {}, warnings);
}

Measurements operator+(Measurements first, const Measurements& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

Measurements on_nodes(Measurements all, int least, int most) {
  std::erase_if(all, [=](const Measurement& run) { return run.nodes < least || run.nodes > most; });
  return all;
}

Measurements only(Collective collective, Measurements all) {
  std::erase_if(all, [=](const Measurement& run) { return run.collective != collective; });
  return all;
}

/// For a table whose source describes its method, which the table does not.
Measurements made_with(Statistic statistic, const Conditions& facts, Measurements all) {
  for (Measurement& run : all) {
    run.statistic = statistic;
    run.conditions.insert(facts.begin(), facts.end());
  }
  return all;
}

/// A row for each collective.
std::vector<HeldOut> by_collective(const Measurements& all, const std::string& nodes,
                                   const std::string& goal = "") {
  std::map<Collective, Measurements> parts;
  for (const Measurement& run : all) parts[run.collective].push_back(run);
  std::vector<HeldOut> rows;
  rows.reserve(parts.size());
  for (const auto& [collective, runs] : parts) {
    rows.push_back({fmt::format("{}, {}", name_of(collective), nodes), runs, goal});
  }
  return rows;
}

/// For a source with too few node counts to predict larger ones.
DataSet by_alternate_sizes(std::string name, std::string cluster, const Measurements& all) {
  const std::string others = fmt::format("{}, the other sizes", name_of(all.at(0).collective));
  DataSet set{std::move(name), std::move(cluster), "every second size", {}, {{others, {}}}};
  std::set<Bytes> sizes;
  for (const Measurement& run : all) sizes.insert(run.size);
  for (const Measurement& run : all) {
    const bool is_fitted = std::distance(sizes.begin(), sizes.find(run.size)) % 2 == 0;
    (is_fitted ? set.fitted : set.held_out[0].measurements).push_back(run);
  }
  return set;
}

Measurements abci_osu(const fs::path& folder, const std::string& benchmark) {
  Measurements all;
  for (const int nodes : {1, 2, 4, 8, 16}) {
    all = all + read(folder, fmt::format("{}_host_n{:02}_g8", benchmark, nodes),
                     {.nodes = nodes, .ranks = 8 * nodes});
  }
  return all;
}

Measurements abci_pairs(const fs::path& folder, int pairs) {
  const LogHints hints{.nodes = 2, .ranks = 2 * pairs};
  return read(folder, fmt::format("multi_lat_host_pairs{}", pairs), hints) +
         read(folder, fmt::format("mbw_mr_host_pairs{}", pairs), hints);
}

/// Medians of the OSU runs that ext_mpi_collectives ships, with its best factors at each size.
Measurements ext_mpi(int nodes, int ranks, const std::string& memory,
                     const std::vector<double>& times_us) {
  const std::vector<std::int64_t> sizes{8, 1 << 10, 64 << 10, 1 << 20, 16 << 20, 64 << 20};
  Measurements all;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    all.push_back({.algorithm = "multiradix",
                   .nodes = nodes,
                   .ranks = ranks,
                   .size = {sizes[i]},
                   .time_us = times_us[i],
                   .statistic = Statistic::mean,
                   .memory = memory,
                   .source = "ext_mpi_collectives"});
  }
  return all;
}

std::vector<DataSet> presets_alone(const fs::path& measurements) {
  const Conditions nccl_tests{{"job.timing", std::string("queued")},
                              {"job.calls", std::int64_t{100}},
                              {"host.nccl.version", std::string("2.29")}};
  std::vector<DataSet> sets;
  const std::string goal = "10%, 25%";
  for (const auto& [name, cluster, file, its_goal] :
       std::vector<std::array<std::string, 4>>{{"h100", "h100", "h100_sxm", goal},
                                               {"h200", "h200", "h200_sxm", goal},
                                               {"gb200", "gb200", "gb200", goal},
                                               {"gb300", "gb200", "gb300", ""},
                                               {"rtx", "rtx", "rtx_pro_6000_server", ""}}) {
    const fs::path table = measurements / "aiconfigurator-one-node" / (file + ".csv");
    sets.push_back(
        {"node-" + name,
         cluster,
         "nothing",
         {},
         {{"four collectives, 1 node",
           made_with(Statistic::mean, nccl_tests, rows_with(table, "dtype", "half")), its_goal}}});
  }
  const fs::path samples = measurements / "format-samples";
  const Measurements gb300 = read(samples / "oci", "gb300");
  sets.push_back({"oci-gb300",
                  "oci-gb300",
                  "nothing",
                  {},
                  {{"allreduce, 1 and 2 nodes", on_nodes(gb300, 1, 2)},
                   {"allreduce, 16 and 32 nodes", on_nodes(gb300, 16, 32), "15%"}}});
  sets.push_back({"node-a100",
                  "a100",
                  "nothing",
                  {},
                  {{"six collectives, 1 node", read(samples / "a100-1node", "nccl_")}}});
  return sets;
}

std::vector<DataSet> nccl_sets(const fs::path& measurements) {
  using enum Collective;
  const Measurements marenostrum = read(measurements / "marenostrum5", "nodes");
  const Measurements abci = read(measurements / "abci-a100-hdr/nccl", "");
  const fs::path h100 = measurements / "h100-10node";
  const fs::path sweep = measurements / "blink-leonardo/sweep.csv";
  // Runs on one node have no service level.
  const Measurements blink =
      made_with(Statistic::max, {{"job.type", std::string("int8")}, {"job.op", std::string("max")}},
                on_nodes(rows_with(sweep, "service_level", ""), 1, 1) +
                    rows_with(sweep, "service_level", "1"));
  const Conditions pytorch{{"job.timing", std::string("blocking")},
                           {"job.calls", std::int64_t{10}},
                           {"job.type", std::string("bfloat16")}};
  const fs::path pccl = measurements / "pccl-frontier-perlmutter";
  Measurements frontier =
      made_with(Statistic::first, pytorch, only(reduce_scatter, read(pccl, "frontier-rccl")));
  std::erase_if(frontier, [](const Measurement& run) { return run.size < Bytes{2 << 20}; });
  const fs::path aws = measurements / "aws-efa";
  // The source's job file sets NCCL_ALGO=ring, which this version does not log.
  const Measurements p3dn = read(aws, "p3dn", {.algorithm = "nccl-ring"});
  std::vector<HeldOut> larger_h100 = by_collective(read(h100, "nccl_N10_"), "10 nodes", "10%, 25%");
  std::ranges::move(by_collective(read(measurements / "h100-pairs", "nccl_"), "45 pairs of nodes"),
                    std::back_inserter(larger_h100));
  const LogHints two_nodes{.nodes = 2, .ranks = 16};
  return {
      {"marenostrum5",
       "marenostrum5",
       "4 and 8 nodes",
       on_nodes(marenostrum, 4, 8),
       {{"allreduce, 16 to 64 nodes", on_nodes(marenostrum, 16, 64), "8%, 22%"}}},
      {"abci-nccl",
       "abci",
       "1 to 4 nodes",
       on_nodes(abci, 1, 4),
       {{"allreduce, 8 and 16 nodes", on_nodes(only(allreduce, abci), 8, 16), "7%"},
        {"broadcast, 8 and 16 nodes", on_nodes(only(broadcast, abci), 8, 16), "20%"}}},
      {"h100", "h100", "1 and 2 nodes", read(h100, "nccl_N1_") + read(h100, "pair_"), larger_h100},
      {"leonardo-nccl", "leonardo-gpu", "1 to 8 nodes", on_nodes(blink, 1, 8),
       by_collective(on_nodes(blink, 16, 256), "16 to 256 nodes", "7%, 22%")},
      {"frontier", "frontier", "1 to 8 nodes", on_nodes(frontier, 1, 8),
       by_collective(on_nodes(frontier, 16, 128), "16 to 128 nodes", "20%")},
      {"aws-p3dn", "aws-p3dn", "2 nodes", on_nodes(p3dn, 2, 2),
       by_collective(on_nodes(p3dn, 8, 8), "8 nodes")},
      by_alternate_sizes("aws-p4d", "aws-p4d", read(aws, "p4d_")),
      by_alternate_sizes("aws-p4de", "aws-p4d", read(aws, "p4de_", two_nodes)),
      by_alternate_sizes("aws-p5", "aws-p5", read(aws, "p5_", two_nodes))};
}

/// An MPI library copies and allocates in another way for each collective, so each has a profile of
/// its own, as it has a baseline of its own.
DataSet one_collective(const std::string& name, const std::string& cluster, Collective collective,
                       const Measurements& all, int most_fitted, const std::string& goal = "") {
  const auto nodes_of = [](const Measurements& runs) {
    const auto [least, most] = std::ranges::minmax(runs, {}, &Measurement::nodes);
    return least.nodes == most.nodes ? fmt::format("{} nodes", most.nodes)
                                     : fmt::format("{} to {} nodes", least.nodes, most.nodes);
  };
  const Measurements small = on_nodes(only(collective, all), 1, most_fitted);
  const Measurements large = on_nodes(only(collective, all), most_fitted + 1, max_ranks);
  return {name, cluster, nodes_of(small), small, by_collective(large, nodes_of(large), goal)};
}

/// PICO calls MPI_Reduce_scatter. Its direct alltoall, like CRAB's, posts all messages at once.
Measurements as_run(Measurements all) {
  // A ring on 4,096 ranks of full nodes takes minutes to simulate.
  std::erase_if(all, [](const Measurement& run) { return run.ranks_per_node() > 4; });
  for (Measurement& run : all) {
    if (run.job() == "reduce-scatter by mpi") run.selected = "mpi-counts";
    if (run.job() == "alltoall by direct") run.selected = "direct:throttle=0";
  }
  return all;
}

DataSet also_predicting(DataSet set, const Measurements& others, const std::string& nodes) {
  std::ranges::move(by_collective(others, nodes), std::back_inserter(set.held_out));
  return set;
}

std::vector<DataSet> mpi_sets(const fs::path& measurements) {
  using enum Collective;
  const std::string beat = "the baseline";
  const fs::path osu = measurements / "abci-a100-hdr/osu";
  const Measurements abci = abci_osu(osu, "allreduce") + abci_osu(osu, "bcast");
  const Measurements leonardo = read(measurements / "leonardo-openmpi", "nodes");
  const Measurements pico = as_run(read(measurements / "pico-openmpi-collectives", "leonardo.csv"));
  const Measurements mn5 =
      as_run(read(measurements / "pico-openmpi-collectives", "marenostrum5.csv"));
  const Measurements archer = read(measurements / "archer2-osu/OFI", "osu_allreduce");
  std::vector<DataSet> sets{
      one_collective("abci-mpi", "abci-mpi", allreduce, abci, 4, beat),
      one_collective("abci-mpi-broadcast", "abci-mpi", broadcast, abci, 4, beat),
      {"abci-mpi-pairs", "abci-mpi", "1 and 4 pairs", abci_pairs(osu, 1) + abci_pairs(osu, 4),
       by_collective(abci_pairs(osu, 8), "8 pairs")},
      {"leonardo",
       "leonardo",
       "512 nodes",
       on_nodes(leonardo, 512, 512),
       {{"allreduce, 1024 and 2048 nodes", on_nodes(leonardo, 1024, 2048), beat},
        {"allreduce, 128 and 200 nodes", on_nodes(leonardo, 128, 200), beat}}},
      also_predicting(one_collective("leonardo-allgather", "leonardo", allgather, pico, 32, beat),
                      only(broadcast, pico), "256 nodes"),
      one_collective("leonardo-reduce-scatter", "leonardo-cpu", reduce_scatter, pico, 64, beat),
      also_predicting(one_collective("mn5-allreduce", "marenostrum5-cpu", allreduce, mn5, 32, beat),
                      only(reduce, mn5), "32 nodes"),
      also_predicting(one_collective("mn5-allgather", "marenostrum5-cpu", allgather, mn5, 32, beat),
                      only(alltoall, mn5) + only(broadcast, mn5) + only(gather, mn5), "32 nodes"),
      one_collective("mn5-reduce-scatter", "marenostrum5-cpu", reduce_scatter, mn5, 32, beat),
      one_collective("archer2", "archer2", allreduce, archer, 8)};
  for (const std::string machine : {"leonardo", "lumi"}) {
    const Measurements quiet = rows_with(
        measurements / ("crab-" + machine + "-congestion") / "steady.csv", "condition", "none");
    for (const Collective collective : {allgather, alltoall}) {
      sets.push_back(one_collective(fmt::format("crab-{}-{}", machine, name_of(collective)),
                                    machine, collective, as_run(quiet), 16));
    }
  }
  const fs::path small = measurements / "roce-nanjing-haicgu";
  for (const Collective collective : {allgather, alltoall}) {
    for (const std::string name : {"haicgu-ib", "haicgu-eth", "nanjing"}) {
      const fs::path table = small / (name + ".csv");
      const Measurements quiet = only(collective, as_run(rows_with(table, "condition", "none")));
      sets.push_back(by_alternate_sizes(fmt::format("{}-{}", name, name_of(collective)),
                                        name.substr(0, name.find('-')), quiet));
    }
  }
  sets.push_back(
      by_alternate_sizes("alaska", "alaska",
                         read(measurements / "stackhpc-ib-vs-roce/alaska" / "ib-gcc9-openmpi4-ucx",
                              "Osu_allreduce", {.nodes = 2, .ranks = 64})));
  return sets;
}

}  // namespace

std::vector<DataSet> data_sets_in(const fs::path& measurements) {
  std::vector<DataSet> sets = presets_alone(measurements);
  std::ranges::move(nccl_sets(measurements), std::back_inserter(sets));
  std::ranges::move(mpi_sets(measurements), std::back_inserter(sets));
  for (const std::string algorithm : {"nccl", "rabenseifner"}) {
    // Open MPI's runs alone cannot tell a slow network from slow reductions, and the skew is a
    // multiple of the network's time. So that fit has NCCL's runs too.
    const Measurements before = algorithm == "nccl" ? Measurements{} : sets.back().fitted;
    DataSet& set = sets.emplace_back("narval-" + algorithm, "narval",
                                     before.empty() ? "no skew" : "no skew, NCCL's too", before);
    set.has_plot_by_size = false;
    set.held_out = {{"allreduce, imbalance 2 to 20", {}, "15%"}};
    for (const Measurement& run :
         rows_with(measurements / "queens-late-ranks/narval.csv", "algorithm", algorithm)) {
      const bool is_late = run.conditions.contains("job.arrival.imbalance");
      (is_late ? set.held_out[0].measurements : set.fitted).push_back(run);
    }
  }
  sets.push_back(
      {"ext-mpi-gh200",
       "gh200",
       "1 node",
       ext_mpi(1, 4, "cuda", {16.7, 17.3, 17.7, 21.7, 103, 340}),
       {{"allreduce, 4 nodes", ext_mpi(4, 16, "cuda", {59.6, 66.8, 75.2, 118, 458, 1523})}}});
  sets.push_back(by_alternate_sizes("ext-mpi-epyc", "archer2",
                                    ext_mpi(1, 128, "host", {4.8, 9.3, 24.0, 331, 21819, 158025})));
  return sets;
}

}  // namespace collsim
