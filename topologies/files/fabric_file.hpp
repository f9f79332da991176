#pragma once

#include <filesystem>

#include "common/config/file_key.hpp"
#include "topologies/survey/survey.hpp"
#include "topologies/topology.hpp"

namespace collsim {

/// A file's fabric, with what a Fabric cannot hold.
struct FileFabric {
  FabricPlan plan;
  HostsLeftOut left_out{};
  /// Where the file has blocks and the hosts have NVLink to each other: the hosts in each. Else 0.
  int nvlink_domain = 0;
};

bool is_from_file(const Settings& settings);
/// Needs `is_from_file`. It is valid until the next call.
const FileFabric& file_fabric_of(const Settings& settings);
/// Whether the file describes a fabric, in any of the formats or another tool's, rather than a
/// scenario.
bool is_fabric_file(const std::filesystem::path& file);

/// The text of a YAML file that reads back as the same fabric.
std::string to_yaml(const Fabric& fabric);

namespace keys {
extern const FileKey fabric_file;
}  // namespace keys

}  // namespace collsim
