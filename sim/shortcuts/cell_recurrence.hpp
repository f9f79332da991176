#pragma once

#include "sim/shortcuts/program.hpp"

namespace collsim {

/// How one of the connections between a tape's two cells lies in the whole job. Both go by cell.
struct CellLinks {
  std::vector<int> receivers;
  /// What its latency is more than on the tape, in picoseconds.
  std::vector<double> surplus;
};

/// Runs the program of two cells that stand for all, with a time for each cell in place of every
/// time. `links` goes by lane, and all ranks are punctual. Returns each rank's exit.
std::optional<std::vector<Time>> play_on_cells(const Program& program, int cells,
                                               int ranks_per_cell,
                                               const std::vector<CellLinks>& links);

}  // namespace collsim
