#pragma once

#include <filesystem>

#include "sim/run/experiment.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim::lab {

/// Throws an InputError for what network namespaces cannot imitate.
void check(const Experiment& experiment, Bytes size);

/// Why this machine cannot run the experiment, if it cannot.
std::optional<std::string> obstacle(const Experiment& experiment,
                                    const std::filesystem::path& native_program);

/// The shell script that builds the fabric and runs one row on it. It must run in namespaces of its
/// own. Its output ends with a line for each queue: `dropped N`.
std::string script_for(const Experiment& experiment, const Trial& trial,
                       const std::filesystem::path& native_program);

struct Outcome {
  Measurement measured;
  /// By all queues, for each call.
  double drops = 0;
};

/// Runs one row with real MPI over the kernel's TCP. Throws a RunError if that fails.
Outcome run(const Experiment& experiment, const Trial& trial,
            const std::filesystem::path& native_program);

}  // namespace collsim::lab
