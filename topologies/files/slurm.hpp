#pragma once

#include <map>

#include "topologies/files/wiring.hpp"

namespace collsim {

/// A switch or a block, with the keys of topology.conf in lower case.
struct SlurmEntry {
  std::map<std::string, std::string> fields;
  int line = 0;
};

/// Where there are both, the switches give the cables and the blocks the NVLink domains.
void read_slurm_entries(std::vector<SlurmEntry> entries, const Settings& settings, Wiring& wiring);

}  // namespace collsim
