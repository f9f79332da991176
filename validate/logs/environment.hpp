#pragma once

#include "validate/logs/log.hpp"

namespace collsim::logs {

/// NCCL's environment variables by name, each with its value in lower case.
struct Variable {
  std::string value;
  int line = 0;
};
using Variables = std::map<std::string, Variable>;

/// From NCCL's own "NAME set by environment to VALUE".
void read_reported_variable(const Line& line, Variables& variables);

/// From NAME=VALUE. It passes over variables that are not NCCL's.
void read_assignment(const std::string& text, int line, Variables& variables);

/// Follows the shell commands that a log shows. What is exported holds until it is changed. What
/// stands on a command holds for that command only.
class Environment {
 public:
  /// Returns whether the line is a command that starts a benchmark.
  bool read(const Line& line);
  /// For a run that starts now.
  Variables start_run();

 private:
  enum class Shown : std::uint8_t { plainly, after_prompt, by_trace };

  bool read_command(const Words& words, int line, Shown shown);

  Variables exported_;
  Variables of_command_;
  /// `set -x` prints a command's assignments on lines of their own, before it.
  Variables traced_;
  /// A script or a loop may start many.
  bool starts_one_run_ = false;
};

/// What NCCL_ALGO or NCCL_PROTO says for one collective, given a value such as
/// "ring;allreduce:tree".
std::string value_for(Collective collective, const std::string& value);

}  // namespace collsim::logs
