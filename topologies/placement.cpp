#include "topologies/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "common/job/index_list.hpp"
#include "common/job/job.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

/// Reads "[0, 4, 8-11]".
std::vector<int> parse_host_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']') || trim(text.substr(1)) == "]") {
    throw InputError("a list of hosts needs brackets and a host; write for example [0, 4, 8-11]");
  }
  return parse_index_list(text, "host");
}

/// Such as "node[01-04]" or "[node07, node09]". No rule has a digit in its name.
bool names_hosts(std::string_view text) {
  const std::string_view first = trim(text.substr(text.starts_with('[') ? 1 : 0));
  return !first.empty() && std::isalpha(static_cast<unsigned char>(first[0])) != 0 &&
         text.find_first_of("0123456789[,") != std::string_view::npos;
}

std::vector<int> hosts_named(const Settings& settings) {
  const Fabric fabric = plan_fabric(settings).build();
  std::vector<std::string> names;
  std::map<std::string, int> unlisted;
  for (int host = 0; host < fabric.hosts(); ++host) {
    unlisted[names.emplace_back(canonical_name(fabric.host_name(host)))] = host;
  }
  std::vector<int> hosts;
  for (const std::string& name : expand_hostlist(canonical_name(settings[keys::placement]))) {
    const auto found = unlisted.extract(name);
    if (!found) {
      settings.refuse(keys::placement,
                      std::ranges::count(names, name) > 0
                          ? fmt::format("{} is listed twice; list it once", name)
                          : fmt::format("the fabric has no host '{}'; did you mean '{}'? `collsim "
                                        "fabric --hosts` lists them",
                                        name, nearest(name, names)));
    }
    hosts.push_back(found.mapped());
  }
  return hosts;
}

std::string canonical_placement(std::string_view text) {
  text = trim(text);
  if (names_hosts(text)) {
    expand_hostlist(text);
    return std::string(text);
  }
  if (text.starts_with('[') || (!text.empty() && text[0] >= '0' && text[0] <= '9')) {
    parse_host_list(text);
    return "[" + join(split(text.substr(1, text.size() - 2), ',')) + "]";
  }
  const std::vector<std::string> rules = keys::placement.option_names();
  if (std::ranges::count(rules, canonical_name(text)) == 0) {
    throw InputError(unknown_name("placement", text, rules) + ", or a list such as [0, 4, 8-11]");
  }
  return canonical_name(text);
}

/// One host from each leaf in turn.
std::vector<int> round_robin(const Fabric& fabric) {
  std::map<VertexId, int> seen_on_leaf;
  std::vector<int> round(fabric.hosts());
  std::vector<int> hosts(fabric.hosts());
  for (int host = 0; host < fabric.hosts(); ++host) {
    hosts[host] = host;
    round[host] = seen_on_leaf[fabric.leaf_of(fabric.nic(host, 0))]++;
  }
  std::ranges::stable_sort(hosts, {}, [&round](int host) { return round[host]; });
  return hosts;
}

}  // namespace

const Key<std::string> keys::placement{
    {.key = "job.placement",
     .kind = Kind::text,
     .help = "Which hosts the ranks fill, in order: a rule, a list such as [0, 4, 8-11], or "
             "names such as node[01-04].",
     .fallback = "packed",
     .options = fixed_options({{"packed", "Hosts 0, 1, 2 and so on."},
                               {"scattered", "Round-robin over the leaves."},
                               {"random", "Drawn anew for each repeat."}}),
     .canonical = canonical_placement,
     .list = ListUse::value}};

Placement::Placement(const Settings& settings, int fabric_hosts, int ranks_per_host)
    : rule_(settings[keys::placement]) {
  if (names_hosts(rule_)) {
    listed_ = hosts_named(settings);
  } else if (rule_.starts_with('[')) {
    listed_ = parse_host_list(rule_);
  }
  if (!listed_.empty() && std::ranges::max(listed_) >= fabric_hosts) {
    settings.refuse(keys::placement, fmt::format("there is no host {}; the fabric has 0 to {}",
                                                 std::ranges::max(listed_), fabric_hosts - 1));
  }
  const std::int64_t hosts = listed_.empty() ? fabric_hosts : std::ssize(listed_);
  const std::int64_t room = hosts * ranks_per_host;
  const std::int64_t ranks = settings.find(keys::ranks).value_or(room);
  if (ranks > room) {
    settings.refuse(keys::ranks,
                    fmt::format("{} ranks do not fit on {} hosts with host.ranks={}; use at most "
                                "{}, or more hosts",
                                ranks, hosts, ranks_per_host, room));
  }
  if (ranks > max_ranks) {
    settings.refuse(keys::ranks, fmt::format("the fabric holds {} ranks, above the limit of {}; "
                                             "set fewer",
                                             ranks, max_ranks));
  }
  ranks_ = static_cast<int>(ranks);
  nodes_ = (ranks_ + ranks_per_host - 1) / ranks_per_host;
}

std::vector<int> Placement::hosts(const Fabric& fabric, Seed seed) const {
  std::vector<int> hosts = listed_;
  if (rule_ == "scattered") hosts = round_robin(fabric);
  if (rule_ == "random") hosts = Random(seed.child("placement")).order(fabric.hosts());
  hosts.resize(nodes_);
  if (rule_ == "packed") std::iota(hosts.begin(), hosts.end(), 0);
  return hosts;
}

}  // namespace collsim
