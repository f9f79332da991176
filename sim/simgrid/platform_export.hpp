#pragma once

#include <cstdio>

#include "common/config/settings.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

/// A host of SimGrid has one route to each other, so each NIC becomes one. Numbers are padded,
/// since smpirun fills hosts in the order of their names.
std::string platform_host_name(const Fabric& fabric, NicId nic);
/// Of one direction of a cable, as SimGrid names the halves of a SPLITDUPLEX link.
std::string platform_link_name(const Fabric& fabric, LinkId link);

/// Writes the fabric as a SimGrid platform, with its hosts' costs and with the settings under
/// which smpirun shares links as the flow model does. Returns warnings. Throws an InputError for
/// a fabric that is too large.
std::vector<std::string> write_platform(const Fabric& fabric, const Settings& settings,
                                        std::FILE* out);

}  // namespace collsim
