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
    keep_first_hosts();
    check_reach();
  }

  const std::vector<std::string>& warnings() const { return wiring_.warnings(); }
  Parts parts() const;

 private:
  const std::string& name_of(int node) const { return wiring_.nodes()[node].name; }
  std::string mention(const std::vector<int>& nodes) const;
  void keep_included_hosts();
  int usual_nics() const;
  void choose_nics();
  void keep_first_hosts();
  void check_reach() const;
  void name_tiers(Parts& parts) const;

  Wiring wiring_;
  const Settings* settings_;
  std::vector<int> nics_of_;
  std::vector<int> hosts_;
  int nics_ = 1;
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

FabricPlan assemble(Wiring wiring, const Settings& settings) {
  const Assembly assembly(std::move(wiring), settings);
  const auto parts = std::make_shared<const Parts>(assembly.parts());
  return {static_cast<int>(parts->hosts.size()),
          fmt::format("{} and {}, links of {} and {}", counted(parts->hosts.size(), "host"),
                      counted(parts->switches.size(), "switch"),
                      span_of(parts->cables, &Link::rate), span_of(parts->cables, &Link::latency)),
          assembly.warnings(), [parts] { return parts->build(); }};
}

}  // namespace collsim
