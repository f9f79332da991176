#pragma once

#include <yaml-cpp/exceptions.h>

#include <cstdint>
#include <string>

namespace collsim {

/// How large a YAML text may be, with its aliases written out. A node takes about 500 bytes.
struct YamlLimits {
  struct Passed : YAML::Exception {
    using YAML::Exception::Exception;
  };

  /// Throws Passed, or any other exception of yaml-cpp's, before a node has been built.
  void check(const std::string& text) const;

  std::uint64_t mib = 4;
  std::uint64_t nodes = 250'000;
};

}  // namespace collsim
