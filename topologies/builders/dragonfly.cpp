// The dragonfly of Kim, Dally, Scott and Abts (ISCA 2008): the routers of a group are all linked to
// each other, and so are the groups. Only the groups that hold a NIC are built, each with all its
// routers. Which router holds which global link is our own choice.

#include <fmt/format.h>

#include "topologies/topology.hpp"

namespace collsim::dragonfly_builder {
namespace {

constexpr int max_ports = 256;

Declaration dimension(std::string key, std::string help, std::string when_absent) {
  return {.key = std::move(key),
          .kind = Kind::integer,
          .help = std::move(help),
          .when_absent = std::move(when_absent),
          .min = "1",
          .max = std::to_string(max_ports),
          .only_with = {{"fabric.topology", {"dragonfly"}}}};
}

const Key<std::int64_t> nics_per_router{
    dimension("fabric.nics_per_router", "NICs on each router of a dragonfly, p in its paper.",
              "n of the smallest balanced dragonfly (a = 2n, p = h = n) that holds every NIC")};
const Key<std::int64_t> routers_per_group{
    dimension("fabric.routers_per_group", "Routers in each group of a dragonfly, a in its paper.",
              "2n of the smallest balanced dragonfly that holds every NIC")};
const Key<std::int64_t> global_links{dimension(
    "fabric.global_links", "Each dragonfly router's ports to other groups, h in its paper.",
    "n of the smallest balanced dragonfly that holds every NIC")};

struct Dimensions {
  int p;
  int a;
  int h;

  int groups(int nics) const { return divide_rounding_up(nics, p * a); }
  int max_groups() const { return (a * h) + 1; }
  /// The same for every pair of groups. Ports that are left over stay unused.
  int links_per_pair(int groups) const { return groups == 1 ? 0 : a * h / (groups - 1); }
};

/// Keys that are absent are in balance with one that is given, or larger if the NICs need it.
Dimensions choose_dimensions(const Settings& settings, int nics) {
  const auto given_or = [&settings](const Key<std::int64_t>& key, int otherwise) {
    return static_cast<int>(settings.find(key).value_or(std::min(otherwise, max_ports)));
  };
  const int half_group = divide_rounding_up(given_or(routers_per_group, 1), 2);
  for (int n = given_or(global_links, given_or(nics_per_router, half_group));; ++n) {
    const Dimensions size{given_or(nics_per_router, n), given_or(routers_per_group, 2 * n),
                          given_or(global_links, n)};
    if (size.groups(nics) <= size.max_groups()) return size;
    if (n < max_ports) continue;
    settings.refuse(
        keys::hosts,
        fmt::format("the hosts have {} NICs, but this dragonfly holds {}; raise or remove {}, {} "
                    "or {}",
                    nics, size.p * size.a * size.max_groups(), nics_per_router.key,
                    routers_per_group.key, global_links.key));
  }
}

Fabric build(const Cabling& cabling, Dimensions size) {
  const int groups = size.groups(cabling.nic_count());
  Fabric fabric = cabling.with_leaves("router", size.p);
  for (int router = fabric.vertex_count() - fabric.nic_count(); router < groups * size.a;
       ++router) {
    fabric.add_switch(fmt::format("router{}", router));
  }
  const int local_tier = fabric.add_tier("local links");
  const int global_tier = fabric.add_tier("global links", Fabric::cost_of_global_links);
  const auto router = [&](int group, int index) {
    return fabric.nic_count() + (group * size.a) + index;
  };
  // A group's global ports lead to the groups after it in turn, and its routers share them evenly.
  const int ports = size.links_per_pair(groups) * (groups - 1);
  for (int group = 0; group < groups; ++group) {
    for (int i = 0; i < size.a; ++i) {
      for (int j = i + 1; j < size.a; ++j) {
        fabric.connect(router(group, i), router(group, j), cabling.rate, cabling.latency,
                       local_tier);
      }
    }
    for (int port = 0; port < ports; ++port) {
      const int ahead = (port % (groups - 1)) + 1;
      if (group + ahead >= groups) continue;  // the group with the lower number lays the cable
      const int far_port = port - ahead + (groups - ahead);
      fabric.connect(router(group, port * size.a / ports),
                     router(group + ahead, far_port * size.a / ports), cabling.rate,
                     cabling.latency, global_tier);
    }
  }
  return fabric;
}

FabricPlan plan(const Settings& settings) {
  const Cabling cabling(settings);
  const Dimensions size = choose_dimensions(settings, cabling.nic_count());
  const int groups = size.groups(cabling.nic_count());
  const int ports = size.links_per_pair(groups) * (groups - 1);
  check_cable_count(settings, cabling.nic_count() +
                                  (std::int64_t{groups} * ((size.a * (size.a - 1)) + ports) / 2));
  std::vector<std::string> warnings;
  if (settings.given(global_links) && ports < size.a * size.h) {
    warnings.push_back(fmt::format(
        "each group uses {} of its {} global ports, to have as many links to each of {} others",
        ports, size.a * size.h, groups - 1));
  }
  return {cabling.hosts,
          fmt::format("dragonfly (p={}, a={}, h={}, g={}) of {} hosts", size.p, size.a, size.h,
                      groups, cabling.hosts),
          warnings, [=] { return build(cabling, size); }};
}

const Registered<Topology> dragonfly{
    {.name = "dragonfly",
     .help = "Groups of fully linked routers, with global links between every two groups.",
     .plan = plan,
     .implies = {{"fabric.routing", "adaptive"}}}};

}  // namespace
}  // namespace collsim::dragonfly_builder
