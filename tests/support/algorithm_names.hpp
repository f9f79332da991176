#pragma once

#include "algorithms/algorithm.hpp"

namespace collsim {

/// The algorithms that run without being given a file. The others have tests of their own.
inline std::vector<std::string> self_contained_algorithms() {
  return Registry<Algorithm>::names_where([](const Algorithm& each) {
    return std::ranges::count(each.parameters, "file", &Declaration::key) == 0;
  })();
}

}  // namespace collsim
