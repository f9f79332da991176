#include "common/input/file_kinds.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace collsim {
namespace {

constexpr std::size_t telling_bytes = 1 << 16;

/// A text is of this kind if it has both marks. One that starts with \n starts a line.
struct FileKind {
  std::string_view name;
  std::string_view mark;
  std::string_view second_mark{};
};

constexpr auto file_kinds = std::to_array<FileKind>({
    {"a log of nccl-tests", "nThread ", " nGpus "},
    {"a log of nccl-tests", " algbw ", "#wrong"},
    {"the JSON of nccl-tests", "nccl_version\":", "args\":"},
    {"a log of the OSU Micro-Benchmarks", "# OSU ", "# Size"},
    {"a log of the Intel MPI Benchmarks", "# Benchmarking ", "#processes"},
    {"a table of measurements", "size_bytes,", ",time_us"},
    {"a SimGrid platform", "<platform", "version="},
    {"NCCL's topology file", "<system version=", "<cpu "},
    {"an MSCCL algorithm", "<algo ", "<gpu "},
    {"an ASTRA-sim network", "\nnpus_count:"},
    {"an ASTRA-sim system", "\"scheduling-policy\""},
    {"a trace in Chrome's format", "\"traceEvents\""},
    {"a GOAL schedule", "\nnum_ranks ", "\nrank "},
    {"a connection matrix of htsim", "\nNodes ", "\nConnections "},
    {"the output of iblinkinfo", "==(", ")==>"},
    {"the output of ibnetdiscover", "\nswitchguid="},
    {"the output of ibstat", "\nCA '", "Physical state:"},
    {"the output of ibv_devinfo", "\nhca_id:"},
    {"the output of perftest, such as ib_write_bw", "#bytes", "#iterations"},
    {"the output of nvidia-smi topo", "GPU0", "CPU Affinity"},
    {"the output of nvidia-smi", "NVIDIA-SMI", "Driver Version"},
    {"the output of nvbandwidth", "nvbandwidth Version"},
    {"the output of p2pBandwidthLatencyTest", "P2P=", "Matrix"},
    {"Slurm's topology.conf", "\nSwitchName="},
    {"Slurm's topology.conf", "\nBlockName="},
    {"Slurm's topology.yaml", "\n- topology:"},
    {fabric_file_kind, "\nswitches:", "\nlinks:"},
    {"NCCL's debug output, without a benchmark's", "] NCCL INFO "},
});

/// It starts with five counts and the name of a GPU, and a line of the switches' numbers.
bool is_simai_topology(const std::string& text) {
  std::istringstream in(text);
  std::array<unsigned, 5> counts{};
  std::string gpu;
  unsigned first_switch = 0;
  for (unsigned& count : counts) in >> count;
  return in >> gpu >> first_switch && std::isalpha(static_cast<unsigned char>(gpu[0])) != 0 &&
         text.find("Gbps") != std::string::npos;
}

}  // namespace

std::string kind_of_text(std::string_view text) {
  const std::string start = "\n" + std::string(text.substr(0, telling_bytes));
  for (const auto& [name, mark, second_mark] : file_kinds) {
    if (start.find(mark) != std::string::npos && start.find(second_mark) != std::string::npos) {
      return std::string(name);
    }
  }
  return is_simai_topology(start) ? "a SimAI topology" : "";
}

std::string kind_of_file(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return "";
  std::string start(telling_bytes, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return kind_of_text(start);
}

}  // namespace collsim
