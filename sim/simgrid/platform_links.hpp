#pragma once

#include <string>
#include <vector>

#include "common/base/units.hpp"

namespace collsim {

/// What SimGrid's loader makes of a platform, as a fabric's cables.
struct PlatformLinks {
  /// Hosts are numbered first, and switches follow.
  struct Cable {
    int from = 0;
    int to = 0;
    Rate rate;
    Time latency;
  };

  /// The loader ends the process on a bad file, and a process can hold only one platform. So this
  /// runs it in a child. Throws an InputError with what the loader said.
  static PlatformLinks of(const std::string& file);

  std::vector<std::string> hosts;
  int switches = 0;
  std::vector<Cable> cables;
  /// Why it is no graph of switches, if it is none. The cables then make one switch, with the
  /// highest rate and the least latency of its routes.
  std::string obstacle;
};

}  // namespace collsim
