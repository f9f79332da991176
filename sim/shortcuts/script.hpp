#pragma once

#include <cmath>
#include <functional>

#include "algorithms/comm.hpp"
#include "sim/communicator/call_log.hpp"

namespace collsim {

/// A call, as any group of one shape can make it.
struct Script {
  std::function<Task(Comm)> run;
  Bytes element_size;
  /// Of its communicator; see Ranks::add_communicator.
  int label = 0;
  /// No rank leaves before the last has entered, and it hardly matters who was early.
  bool follows_last_arrival = false;
  /// See Processors::queue_kernels.
  std::optional<Time> issue{};
};

/// How a call went. Ranks go by their place in the group, and times count from the last arrival.
using Outcome = CallRecord;

/// The tolerance is a share of the expected value.
inline bool is_near(double value, double expected, double tolerance) {
  return std::abs(value - expected) <= tolerance * expected;
}

inline Time length_of(const Outcome& outcome) {
  return std::ranges::max(outcome.exits);
}

}  // namespace collsim
