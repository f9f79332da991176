#include "validate/health/parts.hpp"

#include <algorithm>
#include <set>

#include "topologies/hostlist.hpp"

namespace collsim::health {

std::vector<Part> parts_of(std::span<const Site> sites, const Racks& racks) {
  using enum Part::Kind;
  std::set<std::string> rails;
  for (const Site& site : sites) rails.insert(site.rail);
  rails.erase("");
  using Identity = std::tuple<Part::Kind, std::string, std::string>;
  std::map<Identity, std::pair<std::set<std::string>, std::vector<std::size_t>>> found;
  for (std::size_t run = 0; run < sites.size(); ++run) {
    const Site& site = sites[run];
    const auto add = [&](const Identity& identity, const std::string& member) {
      auto& [hosts, runs] = found[identity];
      hosts.insert(member);
      if (runs.empty() || runs.back() != run) runs.push_back(run);
    };
    const auto rack_of = [&](const std::string& name) {
      return racks.contains(name) ? racks.at(name) : "";
    };
    const bool leaves_a_rack = std::ranges::any_of(
        site.hosts, [&](const auto& name) { return rack_of(name) != rack_of(site.hosts[0]); });
    for (const std::string& name : site.hosts) {
      add({host, "", name}, name);
      if (rails.size() > 1 && !site.rail.empty()) {
        add({nic, site.rail, name}, name);
        add({rail, site.rail, ""}, name);
      }
      if (!racks.contains(name)) continue;
      add({rack, racks.at(name), ""}, name);
      if (leaves_a_rack) add({uplinks, racks.at(name), ""}, name);
    }
  }
  std::vector<Part> parts;
  for (auto& [identity, members] : found) {
    const auto& [kind, name, owner] = identity;
    // Two sick hosts are as likely as a sick rack of two.
    constexpr std::size_t least_hosts = 3;
    if (owner.empty() && members.first.size() < (kind == uplinks ? 2 : least_hosts)) continue;
    Names hosts(members.first.begin(), members.first.end());
    std::ranges::sort(hosts, in_natural_order);
    parts.push_back({kind, name, std::move(hosts), std::move(members.second)});
  }
  return parts;
}

std::vector<Part> groups_of(std::span<const Site> sites, const std::vector<std::size_t>& runs) {
  std::map<Names, std::vector<std::size_t>> found;
  for (const std::size_t run : runs) found[sites[run].hosts].push_back(run);
  std::vector<Part> parts;
  parts.reserve(found.size());
  for (auto& [hosts, own] : found) parts.push_back({Part::Kind::group, "", hosts, std::move(own)});
  return parts;
}

Racks racks_by_name(const Names& hosts) {
  constexpr std::string_view digits = "0123456789";
  Racks racks;
  std::set<std::string> names;
  for (const std::string& host : hosts) {
    // The rack's name ends with the last number but one.
    const std::size_t before_last = host.find_last_not_of(digits, host.find_last_of(digits));
    const std::size_t end =
        before_last == std::string::npos ? before_last : host.find_last_of(digits, before_last);
    if (end != std::string::npos) names.insert(racks[host] = host.substr(0, end + 1));
  }
  return names.size() > 1 ? racks : Racks{};
}

}  // namespace collsim::health
