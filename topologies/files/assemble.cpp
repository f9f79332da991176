// From what a file says to a fabric whose hosts are alike and can all reach each other.

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include <set>

#include "common/base/quantity_text.hpp"
#include "topologies/files/wiring.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

/// All that it takes to build the fabric.
struct Parts {
  std::vector<std::string> hosts;
  std::vector<std::string> switches;
  int nics = 1;
  /// Of the cables between switches, which count them from 1.
  std::vector<Wiring::Tier> tiers;
  std::vector<Link> cables;

  Fabric build() const {
    Fabric fabric(static_cast<int>(hosts.size()), nics);
    fabric.name_hosts(hosts);
    for (const std::string& name : switches) fabric.add_switch(name);
    for (const auto& [name, global] : tiers)
      fabric.add_tier(name, global ? Fabric::cost_of_global_links : 1);
    for (const auto& [from, to, rate, latency, tier] : cables) {
      if (fabric.is_nic(from)) {
        fabric.attach(from, to, rate, latency);
      } else {
        fabric.connect(from, to, rate, latency, tier);
      }
    }
    return fabric;
  }
};

class Assembly {
 public:
  Assembly(Wiring wiring, const Settings& settings)
      : wiring_(std::move(wiring)), settings_(&settings), nics_of_(wiring_.nodes().size()) {
    for (const Wiring::Cables& cables : wiring_.cables()) nics_of_[cables.from] += cables.count;
    for (int node = 0; node < std::ssize(wiring_.nodes()); ++node) {
      if (wiring_.nodes()[node].is_host) hosts_.push_back(node);
    }
    if (hosts_.empty()) wiring_.refuse(0, "it has no host; is this the whole file?");
    keep_included_hosts();
    choose_nics();
    keep_whole_domains();
    keep_first_hosts();
    check_reach();
  }

  const std::vector<std::string>& warnings() const { return wiring_.warnings(); }
  Parts parts() const;
  HostsLeftOut left_out(const Parts& parts) const;
  int nvlink_domain() const { return nvlink_domain_; }

 private:
  const std::string& name_of(int node) const { return wiring_.nodes()[node].name; }
  std::string mention(const std::vector<int>& nodes) const;
  void keep_included_hosts();
  int usual_nics() const;
  void choose_nics();
  void keep_whole_domains();
  void keep_first_hosts();
  void check_reach() const;
  void name_tiers(Parts& parts) const;

  Wiring wiring_;
  const Settings* settings_;
  std::vector<int> nics_of_;
  std::vector<int> hosts_;
  std::vector<int> short_of_nics_;
  int nics_ = 1;
  int nvlink_domain_ = 0;
};

std::string Assembly::mention(const std::vector<int>& nodes) const {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const int node : nodes) names.push_back(name_of(node));
  return mention_names(names);
}

void Assembly::keep_included_hosts() {
  const std::optional<std::string> list = settings_->find(keys::included_hosts);
  if (!list) return;
  std::set<int> included;
  for (const std::string& pattern : expand_hostlist(*list)) {
    std::vector<int> matches;
    if (pattern.find('*') != std::string::npos) {
      std::ranges::copy_if(hosts_, std::back_inserter(matches), [&](int host) {
        return fnmatch(canonical_name(pattern).c_str(), canonical_name(name_of(host)).c_str(), 0) ==
               0;
      });
    } else if (const auto node = wiring_.find(pattern); node && wiring_.nodes()[*node].is_host) {
      matches.push_back(*node);
    }
    if (matches.empty()) {
      settings_->refuse(keys::included_hosts, fmt::format("the file has no host '{}'; it has {}",
                                                          pattern, mention(hosts_)));
    }
    included.insert(matches.begin(), matches.end());
  }
  hosts_.assign(included.begin(), included.end());
}

/// Weighed by NICs, so that a crowd of service nodes does not outvote the compute nodes.
int Assembly::usual_nics() const {
  std::map<int, std::int64_t> weights;
  for (const int host : hosts_) weights[nics_of_[host]] += nics_of_[host];
  return most_common(weights);
}

void Assembly::choose_nics() {
  for (const int host : hosts_) {
    if (nics_of_[host] > 0) continue;
    wiring_.refuse(wiring_.nodes()[host].line,
                   fmt::format("host {} has no cable, so nothing can reach it; link it to a "
                               "switch, or leave it out with fabric.include",
                               name_of(host)));
  }
  const bool is_set = settings_->assignments().contains(keys::nics.key);
  nics_ = is_set ? settings_->count(keys::nics) : usual_nics();
  if (nics_ > std::stoi(keys::nics.max)) {
    wiring_.refuse(0, fmt::format("its hosts have {} cables each, above the limit of {}; check the "
                                  "links, or set host.nics",
                                  nics_, keys::nics.max));
  }
  std::vector<int> fewer;
  std::vector<int> more;
  for (const int host : hosts_) {
    if (nics_of_[host] != nics_) (nics_of_[host] < nics_ ? fewer : more).push_back(host);
  }
  if (fewer.size() == hosts_.size()) {
    settings_->refuse(keys::nics,
                      fmt::format("is {0}, but the file's hosts are cabled for {1}; set "
                                  "host.nics={1}, or give each host {0} cables",
                                  nics_, usual_nics()));
  }
  if (!fewer.empty()) {
    wiring_.warn(
        fmt::format("leaving out the hosts with fewer than {} NICs, {} of {}: {}. To keep them, "
                    "lower host.nics",
                    nics_, fewer.size(), hosts_.size(), mention(fewer)));
  }
  if (!more.empty()) {
    wiring_.warn(
        fmt::format("host.nics is {}, so further NICs stay unused on {}", nics_, mention(more)));
  }
  std::erase_if(hosts_, [this](int host) { return nics_of_[host] < nics_; });
  short_of_nics_ = std::move(fewer);
}

/// NVLink domains are equally large, and counted from host 0.
void Assembly::keep_whole_domains() {
  const std::set<int> usable(hosts_.begin(), hosts_.end());
  std::set<int> in_blocks;
  std::vector<std::vector<int>> blocks;
  std::map<int, int> sizes;
  for (const std::vector<std::string>& names : wiring_.blocks()) {
    std::vector<int> block;
    for (const std::string& name : names) {
      const int host = wiring_.find(name).value_or(-1);
      if (usable.contains(host) && in_blocks.insert(host).second) block.push_back(host);
    }
    if (block.empty()) continue;
    sizes[static_cast<int>(block.size())] += static_cast<int>(block.size());
    blocks.push_back(std::move(block));
  }
  if (blocks.empty()) return;
  const auto domain = settings_->assignments().find(std::string(nvlink_domain_key));
  const int set = domain == settings_->assignments().end()
                      ? 1
                      : static_cast<int>(std::get<std::int64_t>(domain->second.value));
  const int size = stated_nvlink_domain(*settings_) ? set : most_common(sizes);
  if (set == 1) {
    if (stated_nvlink_domain(*settings_) || size == 1) return;
    wiring_.warn(
        fmt::format("these hosts have no NVLink to each other. If its blocks are NVLink "
                    "domains, set host.preset=gb200-nvl72 or {}={}",
                    nvlink_domain_key, size));
    return;
  }
  if (size > sizes.rbegin()->first && blocks.size() > 1) {
    wiring_.refuse(0, fmt::format("{} is {}, but no block has more than {} hosts; lower it",
                                  nvlink_domain_key, size, sizes.rbegin()->first));
  }
  std::set<int> others = usable;
  hosts_.clear();
  for (std::vector<int>& block : blocks) {
    // Only the last domain may be smaller.
    if (&block != &blocks.back()) block.resize(block.size() / size * size);
    for (const int host : block) others.erase(host);
    hosts_.insert(hosts_.end(), block.begin(), block.end());
  }
  nvlink_domain_ = size;
  if (others.empty()) return;
  wiring_.warn(
      fmt::format("leaving out the hosts that fill no NVLink domain of {}: {}. To keep "
                  "more, lower {}",
                  size, mention({others.begin(), others.end()}), nvlink_domain_key));
}

void Assembly::keep_first_hosts() {
  const std::int64_t wanted = settings_->find(keys::hosts).value_or(std::ssize(hosts_));
  if (wanted > std::ssize(hosts_)) {
    settings_->refuse(keys::hosts, fmt::format("the file has only {} hosts to use; set at most "
                                               "that, or leave the key out",
                                               hosts_.size()));
  }
  if (wanted < std::ssize(hosts_)) {
    wiring_.warn(fmt::format("fabric.hosts keeps only the first of its {} hosts", hosts_.size()));
  }
  hosts_.resize(wanted);
}

/// The part of the fabric with the most NICs counts as the fabric.
void Assembly::check_reach() const {
  boost::disjoint_sets_with_storage<> islands(wiring_.nodes().size());
  std::vector<int> nics_left(wiring_.nodes().size());
  for (const int host : hosts_) nics_left[host] = nics_;
  std::vector<const Wiring::Cables*> used;
  for (const Wiring::Cables& cables : wiring_.cables()) {
    if (!wiring_.nodes()[cables.from].is_host) islands.union_set(cables.from, cables.to);
    if (nics_left[cables.from] > 0) used.push_back(&cables);
    nics_left[cables.from] -= cables.count;
  }
  const auto island_of = [&](const Wiring::Cables* cables) { return islands.find_set(cables->to); };
  std::map<std::size_t, std::int64_t> sizes;
  for (const Wiring::Cables* cables : used) sizes[island_of(cables)] += cables->count;
  if (sizes.size() == 1) return;
  const Wiring::Cables* inside =
      *std::ranges::max_element(used, {}, [&](const auto* each) { return sizes[island_of(each)]; });
  std::erase_if(used, [&](const auto* each) { return island_of(each) == island_of(inside); });
  std::set<int> cut_off;
  for (const Wiring::Cables* cables : used) cut_off.insert(cables->from);
  wiring_.refuse(
      used[0]->line,
      fmt::format("host {} is unreachable: no path leads from its switch {} to {}, which has {}. "
                  "Link the switches, or choose hosts with fabric.include. Cut off: {}",
                  name_of(used[0]->from), name_of(used[0]->to), name_of(inside->to),
                  name_of(inside->from), mention({cut_off.begin(), cut_off.end()})));
}

Parts Assembly::parts() const {
  Parts parts;
  parts.nics = nics_;
  // For a host, its next NIC and the end of its NICs. Those of a host that is left out are equal.
  std::vector<VertexId> ids(wiring_.nodes().size());
  std::vector<VertexId> ends(ids.size());
  VertexId next = 0;
  for (const int host : hosts_) {
    parts.hosts.push_back(name_of(host));
    ids[host] = next;
    ends[host] = next += nics_;
  }
  for (int node = 0; node < std::ssize(ids); ++node) {
    if (wiring_.nodes()[node].is_host) continue;
    parts.switches.push_back(name_of(node));
    ids[node] = next++;
  }
  for (const auto& [from, to, count, rate, latency, line, tier] : wiring_.cables()) {
    const bool of_host = wiring_.nodes()[from].is_host;
    for (int i = 0; i < count && (!of_host || ids[from] < ends[from]); ++i) {
      parts.cables.push_back({of_host ? ids[from]++ : ids[from], ids[to], rate, latency, tier});
    }
  }
  name_tiers(parts);
  return parts;
}

HostsLeftOut Assembly::left_out(const Parts& parts) const {
  HostsLeftOut left;
  std::map<int, std::vector<int>> named_by_nics;
  for (const int host : short_of_nics_) {
    if (!wiring_.nodes()[host].is_nameless) named_by_nics[nics_of_[host]].push_back(host);
  }
  for (const auto& [nics, hosts] : named_by_nics) {
    left.oddities.push_back(fmt::format("{} {} {}, where the other named hosts have {}",
                                        mention(hosts), hosts.size() == 1 ? "has" : "have",
                                        counted(nics, "NIC"), std::max(nics_, usual_nics())));
  }
  std::map<std::string, VertexId> switches;
  auto next = static_cast<VertexId>(parts.hosts.size() * parts.nics);
  for (const std::string& name : parts.switches) switches[name] = next++;
  const std::set<int> lacking(short_of_nics_.begin(), short_of_nics_.end());
  for (const Wiring::Cables& cables : wiring_.cables()) {
    if (!lacking.contains(cables.from)) continue;
    left.cables.insert(left.cables.end(), cables.count,
                       {switches.at(name_of(cables.to)), cables.rate});
  }
  return left;
}

std::string name_by_place(int level, int other_level) {
  if (level == other_level) return "links within a tier";
  return std::min(level, other_level) == 1 ? "leaf-spine links" : "spine-core links";
}

/// Turns the cables' tiers from the wiring's into the fabric's, which are few and all have a name.
void Assembly::name_tiers(Parts& parts) const {
  const std::vector<int> levels = levels_of(parts.build());
  for (const bool by_place : {true, false}) {
    std::vector<Link> cables = parts.cables;
    parts.tiers.clear();
    for (Link& cable : cables) {
      if (levels[cable.from] == 0) continue;
      Wiring::Tier tier = wiring_.tiers()[cable.tier];
      if (tier.name.empty()) {
        tier.name = by_place ? name_by_place(levels[cable.from], levels[cable.to]) : "switch links";
      }
      cable.tier = 1 + static_cast<int>(std::ranges::find(parts.tiers, tier) - parts.tiers.begin());
      if (cable.tier > std::ssize(parts.tiers)) parts.tiers.push_back(tier);
    }
    if (parts.tiers.size() >= Fabric::max_tiers) continue;
    parts.cables = std::move(cables);
    return;
  }
  wiring_.refuse(0, fmt::format("{} tiers have names, which is the limit, and some links between "
                                "switches have none; give those one of the names",
                                Fabric::max_tiers - 1));
}

template <class T>
std::string span_of(const std::vector<Link>& cables, T Link::* member) {
  const auto [least, most] = std::ranges::minmax(cables, {}, member);
  if (least.*member == most.*member) return rounded_text(least.*member);
  return rounded_text(least.*member) + " to " + rounded_text(most.*member);
}

}  // namespace

bool stated_nvlink_domain(const Settings& settings) {
  const Declaration* key = find_scenario_key(nvlink_domain_key);
  return key != nullptr && settings.given(*key);
}

FileFabric assemble(Wiring wiring, const Settings& settings) {
  const Assembly assembly(std::move(wiring), settings);
  const auto parts = std::make_shared<const Parts>(assembly.parts());
  std::string summary =
      fmt::format("{} and {}, links of {} and {}", counted(parts->hosts.size(), "host"),
                  counted(parts->switches.size(), "switch"), span_of(parts->cables, &Link::rate),
                  span_of(parts->cables, &Link::latency));
  if (assembly.nvlink_domain() > 0) {
    summary += ", NVLink domains of " + counted(assembly.nvlink_domain(), "host");
  }
  return {{static_cast<int>(parts->hosts.size()), summary, assembly.warnings(),
           [parts] { return parts->build(); }},
          assembly.left_out(*parts),
          assembly.nvlink_domain()};
}

}  // namespace collsim
