#include "tests/bench/validation/data_sets.hpp"

#include <algorithm>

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

Measurements on_nodes(Measurements all, int least, int most) {
  std::erase_if(all, [=](const Measurement& run) { return run.nodes < least || run.nodes > most; });
  return all;
}

/// For a source with one node count.
DataSet by_alternate_sizes(std::string name, std::string cluster, const Measurements& all) {
  DataSet set{
      std::move(name), std::move(cluster), "every second size", {}, {{"the other sizes", {}}}};
  for (std::size_t i = 0; i < all.size(); ++i)
    (i % 2 == 0 ? set.fitted : set.held_out[0].measurements).push_back(all[i]);
  return set;
}

Measurements abci_osu(const fs::path& folder) {
  Measurements all;
  for (const auto& [name, nodes] :
       {std::pair{"01", 1}, {"02", 2}, {"04", 4}, {"08", 8}, {"16", 16}}) {
    const Measurements run = read(folder, std::string("allreduce_host_n") + name + "_g8",
                                  {.nodes = nodes, .ranks = 8 * nodes});
    all.insert(all.end(), run.begin(), run.end());
  }
  return all;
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

}  // namespace

std::vector<DataSet> data_sets_in(const fs::path& measurements) {
  const Measurements marenostrum = read(measurements / "marenostrum5", "nodes");
  const Measurements abci = read(measurements / "abci-a100-hdr/nccl", "allreduce");
  const Measurements abci_mpi = abci_osu(measurements / "abci-a100-hdr/osu");
  const Measurements leonardo = read(measurements / "leonardo-openmpi", "nodes");
  const Measurements archer = read(measurements / "archer2-osu/OFI", "osu_allreduce");
  const fs::path aws = measurements / "aws-efa";
  const Measurements p3dn = read(aws, "p3dn");
  const LogHints two_nodes{.nodes = 2, .ranks = 16};
  Measurements h100 = read(measurements / "h100-10node", "nccl_N1_");
  for (const Measurement& run : read(measurements / "h100-10node", "pair_")) h100.push_back(run);
  std::vector<DataSet> sets{
      {"marenostrum5",
       "marenostrum5",
       "4 and 8 nodes",
       on_nodes(marenostrum, 4, 8),
       {{"16 to 64 nodes", on_nodes(marenostrum, 16, 64)}}},
      {"abci-nccl",
       "abci",
       "1 to 4 nodes",
       on_nodes(abci, 1, 4),
       {{"8 and 16 nodes", on_nodes(abci, 8, 16)}}},
      {"leonardo",
       "leonardo",
       "512 nodes",
       on_nodes(leonardo, 512, 512),
       {{"1,024 and 2,048 nodes", on_nodes(leonardo, 1024, 2048)},
        {"128 and 200 nodes", on_nodes(leonardo, 128, 200)}}},
      {"archer2",
       "archer2",
       "1 to 8 nodes",
       on_nodes(archer, 1, 8),
       {{"16 to 128 nodes", on_nodes(archer, 16, 128)}}},
      {"abci-mpi",
       "abci",
       "1 to 4 nodes",
       on_nodes(abci_mpi, 1, 4),
       {{"8 and 16 nodes", on_nodes(abci_mpi, 8, 16)}}},
      {"h100",
       "h100",
       "1 and 2 nodes",
       h100,
       {{"10 nodes", read(measurements / "h100-10node", "nccl_N10_")}}},
      {"aws-p3dn",
       "aws-p3dn",
       "2 nodes",
       on_nodes(p3dn, 2, 2),
       {{"8 nodes", on_nodes(p3dn, 8, 8)}}},
      by_alternate_sizes("aws-p4d", "aws-p4d", read(aws, "p4d_")),
      by_alternate_sizes("aws-p4de", "aws-p4d", read(aws, "p4de_", two_nodes)),
      by_alternate_sizes("aws-p5", "h100", read(aws, "p5_", two_nodes)),
      {"ext-mpi-gh200",
       "gh200",
       "1 node",
       ext_mpi(1, 4, "cuda", {16.7, 17.3, 17.7, 21.7, 103, 340}),
       {{"4 nodes", ext_mpi(4, 16, "cuda", {59.6, 66.8, 75.2, 118, 458, 1523})}}},
      by_alternate_sizes("ext-mpi-epyc", "archer2",
                         ext_mpi(1, 128, "host", {4.8, 9.3, 24.0, 331, 21819, 158025}))};
  for (DataSet& set : sets) set.is_itemised = set.name.starts_with("ext-mpi");
  return sets;
}

}  // namespace collsim
