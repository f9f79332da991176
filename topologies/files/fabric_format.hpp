#pragma once

#include "topologies/files/wiring.hpp"

namespace collsim {

/// A format of fabric.file whose reader needs a library that this layer lacks. Define a
/// `Registered<FabricFormat>` to add one.
struct FabricFormat {
  std::string name;
  std::string help;
  bool (*claims)(const FileLines& lines);
  void (*read)(const std::string& file, const FileLines& lines, Wiring& wiring);
};

}  // namespace collsim
