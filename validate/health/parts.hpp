#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace collsim::health {

using Names = std::vector<std::string>;
/// The rack of each host for which one is known.
using Racks = std::map<std::string, std::string>;

/// Where a run ran.
struct Site {
  Names hosts;
  std::string rail{};
};

/// Something that could be at fault, with the runs that depend on it.
struct Part {
  /// Of two that explain the same runs, the earlier kind is the simpler explanation.
  enum class Kind : std::uint8_t { host, nic, rack, uplinks, rail, group };

  Kind kind;
  std::string name;  ///< of the rack or the rail
  Names hosts;
  std::vector<std::size_t> runs{};
};

/// Every host, and where there are several, every rack, its uplinks, every rail and each host's NIC
/// on it.
std::vector<Part> parts_of(std::span<const Site> sites, const Racks& racks);
/// A part for each set of hosts that some of these runs have.
std::vector<Part> groups_of(std::span<const Site> sites, const std::vector<std::size_t>& runs);

/// From names such as rack3-node07. Empty unless that gives several racks.
Racks racks_by_name(const Names& hosts);

}  // namespace collsim::health
