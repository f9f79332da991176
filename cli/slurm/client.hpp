#pragma once

#include <optional>
#include <string>
#include <vector>

namespace collsim::slurm {

/// Runs one of Slurm's programs and returns what it prints, or nothing if it fails. Its complaints
/// go to the user. Throws a RunError if there is no such program.
std::optional<std::string> ask(std::vector<std::string> words);

}  // namespace collsim::slurm
