#pragma once

#include <map>

#include "native_paths.h"
#include "tests/support/words.hpp"

namespace collsim {

using Words = Overrides;

/// These are found from the running program's own place, so they also work in the archive that
/// scripts/bundle makes, which has a launcher of its own.
std::string program(const std::string& name);
std::string preloaded_library();
std::string mpi_launcher();

/// What runs a command on several ranks, however few processors there are.
Words launch_words(int ranks, const Words& command, const std::string& launcher = mpi_launcher());
inline Finished launch(int ranks, const Words& command) {
  return run_process(launch_words(ranks, command));
}
/// `collsim-native run` of a scenario made of these arguments alone, as CSV.
Finished run_native(int ranks, const Words& arguments);

/// For benchmarks. Exits if the run failed.
std::string output_of(const Finished& run);
double median_of(std::vector<double> values);

/// One of `csv_records`.
using Record = std::map<std::string, std::string>;

}  // namespace collsim
