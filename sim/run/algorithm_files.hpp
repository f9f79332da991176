#pragma once

#include "algorithms/algorithm.hpp"

namespace collsim {

/// Has an algorithm with a parameter `file` read it now. A bad one is then an InputError before
/// anything runs, and all workers share one reading.
inline void read_file_of(const Choice& choice) {
  if (!choice.parameters.assignments().contains("file")) return;
  const Group pair = Group::world(2, 1);
  const Machine machine;
  choice.refusal({{}, &pair, &machine});
}

}  // namespace collsim
