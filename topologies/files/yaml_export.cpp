// Writes a fabric in collsim's own format, with like cables gathered into few links.

#include <fmt/format.h>

#include "common/base/quantity_text.hpp"
#include "topologies/files/wiring.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

/// What the cables of one link in the file have in common.
struct LinkSort {
  int tier;
  Rate rate;
  Time latency;
  int cables;

  auto operator<=>(const LinkSort&) const = default;
};

class YamlExport {
 public:
  explicit YamlExport(const Fabric& fabric) : fabric_(&fabric) {
    std::map<Rate, int> rates;
    std::map<Time, int> latencies;
    for (const Link& link : fabric.links()) {
      ++rates[link.rate];
      ++latencies[link.latency];
    }
    rate_ = most_common(rates);
    latency_ = most_common(latencies);
  }

  std::string text() const {
    std::vector<std::string> hosts;
    hosts.reserve(fabric_->hosts());
    std::vector<VertexId> switches;
    for (int host = 0; host < fabric_->hosts(); ++host) hosts.push_back(fabric_->host_name(host));
    for (VertexId node = fabric_->nic_count(); node < fabric_->vertex_count(); ++node)
      switches.push_back(node);
    return fmt::format("hosts: \"{}\"\nswitches: \"{}\"\nbandwidth: {}\nlatency: {}\nlinks:\n{}{}",
                       compress_hostlist(hosts), list_of(switches), to_text(rate_),
                       to_text(latency_), host_links(), switch_links());
  }

 private:
  /// A NIC stands for its host.
  std::string list_of(const std::vector<VertexId>& nodes) const {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const VertexId node : nodes) {
      names.push_back(fabric_->is_nic(node) ? fabric_->host_name(fabric_->host_of(node))
                                            : fabric_->name(node));
    }
    return compress_hostlist(names);
  }

  std::string item(const std::vector<VertexId>& from, const std::vector<VertexId>& to,
                   const LinkSort& sort) const {
    std::string text = fmt::format(R"(  - {{from: "{}", to: "{}")", list_of(from), list_of(to));
    if (sort.cables != 1) text += fmt::format(", cables: {}", sort.cables);
    if (sort.rate != rate_) text += ", bandwidth: " + to_text(sort.rate);
    if (sort.latency != latency_) text += ", latency: " + to_text(sort.latency);
    if (sort.tier != 0) text += fmt::format(", tier: \"{}\"", fabric_->tier_name(sort.tier));
    if (fabric_->tier_cost(sort.tier) != 1) text += ", global: true";
    return text + "}\n";
  }

  /// A host's NICs are numbered as its cables appear, so these go by their first NIC's number.
  std::string host_links() const {
    std::map<std::tuple<int, VertexId, LinkSort>, std::vector<VertexId>> hosts;
    const auto way_of = [this](NicId nic) {
      const Link& link = fabric_->link(fabric_->uplink(nic));
      return std::tuple(fabric_->host_of(nic), link.to, link.rate, link.latency);
    };
    for (NicId first = 0, end = 0; first < fabric_->nic_count(); first = end) {
      while (end < fabric_->nic_count() && way_of(end) == way_of(first)) ++end;
      const auto [host, leaf, rate, latency] = way_of(first);
      hosts[{first - fabric_->nic(host, 0), leaf, {0, rate, latency, end - first}}].push_back(
          first);
    }
    std::string text;
    for (const auto& [way, nics] : hosts) text += item(nics, {std::get<1>(way)}, std::get<2>(way));
    return text;
  }

  std::string switch_links() const {
    std::map<std::tuple<VertexId, VertexId, LinkSort>, int> counts;
    for (const Link& link : fabric_->links()) {
      if (link.tier == 0 || link.from > link.to) continue;
      ++counts[{link.from, link.to, {link.tier, link.rate, link.latency, 0}}];
    }
    std::map<std::pair<VertexId, LinkSort>, std::vector<VertexId>> far_ends;
    for (const auto& [cable, count] : counts) {
      auto [from, to, sort] = cable;
      sort.cables = count;
      far_ends[{from, sort}].push_back(to);
    }
    std::map<std::pair<LinkSort, std::vector<VertexId>>, std::vector<VertexId>> near_ends;
    for (const auto& [near, far] : far_ends) near_ends[{near.second, far}].push_back(near.first);
    std::string text;
    for (const auto& [far, near] : near_ends) text += item(near, far.second, far.first);
    return text;
  }

  const Fabric* fabric_;
  Rate rate_;
  Time latency_;
};

}  // namespace

std::string to_yaml(const Fabric& fabric) {
  return YamlExport(fabric).text();
}

}  // namespace collsim
