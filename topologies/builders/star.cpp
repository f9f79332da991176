#include <fmt/format.h>

#include "topologies/topology.hpp"

namespace collsim::star_builder {
namespace {

FabricPlan plan(const Settings& settings) {
  const Cabling cabling(settings);
  return {cabling.hosts, fmt::format("star of {} hosts", cabling.hosts), {}, [cabling] {
            return cabling.with_leaves("switch", cabling.nic_count());
          }};
}

const Registered<Topology> star{{"star", "Every NIC on one switch.", plan}};

}  // namespace
}  // namespace collsim::star_builder
