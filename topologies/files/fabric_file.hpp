#pragma once

#include <filesystem>

#include "common/config/file_key.hpp"
#include "topologies/topology.hpp"

namespace collsim {

bool is_from_file(const Settings& settings);
/// Whether the file describes a fabric, in any of the formats, rather than a scenario.
bool is_fabric_file(const std::filesystem::path& file);

/// The text of a YAML file that reads back as the same fabric.
std::string to_yaml(const Fabric& fabric);

namespace keys {
extern const FileKey fabric_file;
}  // namespace keys

}  // namespace collsim
