#include "validate/health/parts.hpp"

#include <algorithm>
#include <set>

#include "topologies/hostlist.hpp"

namespace collsim::health {

namespace {

/// A part's kind and name, and the host that it belongs to, if it belongs to one.
using Identity = std::tuple<Part::Kind, std::string, std::string>;

/// The parts that a run depends on, each with the host through which it does.
std::vector<std::pair<Identity, std::string>> parts_at(const Site& site, const Racks& racks,
                                                       bool has_rails) {
  using enum Part::Kind;
  const auto rack_of = [&](const std::string& name) {
    return racks.contains(name) ? racks.at(name) : "";
  };
  const bool leaves_a_rack = std::ranges::any_of(
      site.hosts, [&](const auto& name) { return rack_of(name) != rack_of(site.hosts[0]); });
  std::vector<std::pair<Identity, std::string>> parts;
  for (const std::string& name : site.hosts) {
    parts.emplace_back(Identity{host, "", name}, name);
    if (has_rails && !site.rail.empty()) {
      parts.emplace_back(Identity{nic, site.rail, name}, name);
      parts.emplace_back(Identity{rail, site.rail, ""}, name);
    }
    if (!racks.contains(name)) continue;
    parts.emplace_back(Identity{rack, racks.at(name), ""}, name);
    if (leaves_a_rack) parts.emplace_back(Identity{uplinks, racks.at(name), ""}, name);
  }
  return parts;
}

}  // namespace

std::vector<Part> parts_of(std::span<const Site> sites, const Racks& racks) {
  std::set<std::string> rails;
  for (const Site& site : sites) rails.insert(site.rail);
  rails.erase("");
  std::map<Identity, std::pair<std::set<std::string>, std::vector<std::size_t>>> found;
  for (std::size_t run = 0; run < sites.size(); ++run) {
    for (const auto& [identity, host] : parts_at(sites[run], racks, rails.size() > 1)) {
      auto& [hosts, runs] = found[identity];
      hosts.insert(host);
      if (runs.empty() || runs.back() != run) runs.push_back(run);
    }
  }
  std::vector<Part> parts;
  for (auto& [identity, members] : found) {
    const auto& [kind, name, owner] = identity;
    // Two sick hosts are as likely as a sick rack of two.
    constexpr std::size_t least_hosts = 3;
    if (owner.empty() && members.first.size() < (kind == Part::Kind::uplinks ? 2 : least_hosts))
      continue;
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
