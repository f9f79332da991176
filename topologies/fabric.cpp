#include "topologies/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "topologies/fabric_graph.hpp"

namespace collsim {

Fabric::Fabric(int hosts, int nics_per_host)
    : hosts_(hosts), nics_per_host_(nics_per_host), uplinks_(nic_count()) {}

VertexId Fabric::add_switch(std::string name) {
  switch_names_.push_back(std::move(name));
  return vertex_count() - 1;
}

VertexId Fabric::add_switches(const std::string& stem, int count) {
  const VertexId first = vertex_count();
  for (int i = 0; i < count; ++i) add_switch(stem + std::to_string(i));
  return first;
}

int Fabric::add_tier(std::string name, int cost) {
  if (tiers_.size() == max_tiers) throw std::logic_error("a fabric has too many tiers");
  tiers_.push_back({std::move(name), cost});
  return static_cast<int>(tiers_.size()) - 1;
}

void Fabric::attach(NicId nic, VertexId to_switch, Rate rate, Time latency) {
  uplinks_[nic] = static_cast<LinkId>(links_.size());
  connect(nic, to_switch, rate, latency, 0);
}

void Fabric::connect(VertexId a, VertexId b, Rate rate, Time latency, int tier) {
  links_.push_back({a, b, rate, latency, tier});
  links_.push_back({b, a, rate, latency, tier});
}

Fabric::Graph Fabric::graph() const {
  Graph graph(vertex_count());
  for (LinkId id = 0; id < std::ssize(links_); ++id) {
    boost::add_edge(links_[id].from, links_[id].to, FabricEdge{id}, graph);
  }
  return graph;
}

void Fabric::slow_host_links(double share) {
  for (Link& link : links_) {
    if (link.tier == 0) link.rate = link.rate * share;
  }
}

std::string Fabric::name(VertexId vertex) const {
  if (!is_nic(vertex)) return switch_names_[vertex - nic_count()];
  if (nics_per_host_ == 1) return host_name(vertex);
  return fmt::format("{}.{}", host_name(host_of(vertex)), vertex % nics_per_host_);
}

std::string Fabric::host_name(int host) const {
  return host_names_.empty() ? fmt::format("host{}", host) : host_names_[host];
}

bool Fabric::has_global_links() const {
  return std::ranges::count(tiers_, cost_of_global_links, &Tier::cost) > 0;
}

}  // namespace collsim
