#include "topologies/routing/router.hpp"

#include <algorithm>

namespace collsim {
namespace {

std::vector<Rate> nominal_rates(const Fabric& fabric) {
  std::vector<Rate> rates;
  rates.reserve(fabric.links().size());
  for (const Link& link : fabric.links()) rates.push_back(link.rate);
  return rates;
}

/// Numbers the NICs leaf by leaf. A rail's NIC ids are all alike modulo the number of rails, so
/// static routing by id would leave most spines unused.
std::vector<std::uint32_t> addresses_by_leaf(const Fabric& fabric) {
  std::vector<NicId> nics(fabric.nic_count());
  std::iota(nics.begin(), nics.end(), 0);
  std::ranges::stable_sort(nics, {}, [&fabric](NicId nic) { return fabric.leaf_of(nic); });
  std::vector<std::uint32_t> addresses(nics.size());
  for (std::uint32_t place = 0; place < nics.size(); ++place) addresses[nics[place]] = place;
  return addresses;
}

}  // namespace

const Key<std::string> keys::routing{
    {.key = "fabric.routing",
     .kind = Kind::name,
     .help = "How a switch chooses among equally short paths.",
     .fallback = "ecmp",
     .options = fixed_options(
         {{"static", "By the destination, modulo the number of choices."},
          {"ecmp", "By a hash of the connection, drawn anew for each repeat."},
          {"spray", "Each packet by itself, evenly over the choices."},
          {"adaptive",
           "Each packet takes the shortest queue. The flow model splits a flow over the choices "
           "by their present rates."}})}};

Routing routing_of(const Settings& settings) {
  const std::string name = settings[keys::routing];
  if (name == "static") return Routing::fixed;
  if (name == "adaptive") return Routing::adaptive;
  return name == "ecmp" ? Routing::ecmp : Routing::spray;
}

Router::Router(const Fabric& fabric, Routing routing, Seed seed)
    : Router(fabric, routing, seed, nominal_rates(fabric)) {}

Router::Router(const Fabric& fabric, Routing routing, Seed seed, std::vector<Rate> rates)
    : fabric_(&fabric),
      routing_(routing),
      seed_(seed.child("ecmp")),
      classes_(fabric, rates),
      addresses_(addresses_by_leaf(fabric)),
      tables_(classes_.count()) {
  for (LinkId link = 0; link < std::ssize(rates); ++link) resources_.push_back({rates[link], link});
  if (has_one_path(routing)) return;
  for (const auto& bundle : classes_.bundles()) resources_.push_back({bundle.rate, bundle.example});
}

/// A queue drains at its link's rate, so keeping queues level feeds each link in that proportion.
double Router::weight_of(const SwitchClasses::Bundle& bundle) const {
  return routing_ == Routing::adaptive ? bundle.rate.bytes_per_second : bundle.ports;
}

void Router::build_table(int destination) {
  // Cables carry both ways, so the distance from the destination is the distance to it.
  const std::vector<int> distance = classes_.distances_from(destination);
  tables_[destination].reserve(classes_.count());
  std::vector<int> closer;
  for (int from = 0; from < classes_.count(); ++from) {
    closer.clear();
    const auto [first, end] = classes_.bundles_from(from);
    for (int bundle = first; bundle < end; ++bundle) {
      const SwitchClasses::Bundle& way = classes_.bundles()[bundle];
      if (distance[way.to] + way.cost == distance[from]) closer.push_back(bundle);
    }
    const auto [known, fresh] = next_hops_by_bundles_.try_emplace(closer, next_hops_.size());
    tables_[destination].push_back(known->second);
    if (!fresh) continue;
    NextHops& hops = next_hops_.emplace_back(NextHops{closer, {}, 0});
    for (const int index : closer) {
      const SwitchClasses::Bundle& bundle = classes_.bundles()[index];
      hops.total_weight += weight_of(bundle);
      for (int port = 0; port < bundle.ports; ++port)
        hops.ports.push_back(bundle.first_port + port);
    }
  }
}

void Router::add_link(LinkId link, Route& route) const {
  route.hops.push_back({link, 1});
  route.latency += fabric_->link(link).latency;
}

void Router::find_route(NicId source, NicId destination, std::uint32_t connection, Route& route) {
  route.hops.clear();
  route.latency = {};
  add_link(fabric_->uplink(source), route);
  if (has_one_path(routing_) ? follow_one_path(source, destination, connection, route)
                             : spread_over_paths(source, destination, route)) {
    add_link(reverse(fabric_->uplink(destination)), route);
  } else {
    route.hops.clear();
  }
}

bool Router::follow_one_path(NicId source, NicId destination, std::uint32_t connection,
                             Route& route) {
  const VertexId leaf = fabric_->leaf_of(destination);
  const Seed flow = seed_.child(source).child(destination).child(connection);
  // Each tier takes its own digit of the destination; one digit for all would leave cores unused.
  std::uint32_t digits = addresses_[destination];
  for (VertexId at = fabric_->leaf_of(source); at != leaf;) {
    const std::span<const int> ports = next_ports(at, leaf);
    const auto choices = static_cast<std::uint32_t>(ports.size());
    if (choices == 0) return false;
    std::uint32_t choice = 0;
    if (choices > 1 && routing_ == Routing::ecmp) {
      choice = static_cast<std::uint32_t>(flow.child(at).value) % choices;
    } else if (choices > 1) {
      choice = digits % choices;
      digits /= choices;
    }
    const LinkId link = link_at(at, ports[choice]);
    add_link(link, route);
    at = fabric_->link(link).to;
  }
  return true;
}

bool Router::spread_over_paths(NicId source, NicId destination, Route& route) {
  const int target = classes_.class_of(fabric_->leaf_of(destination));
  const auto first_bundle_resource = static_cast<int>(fabric_->links().size());
  frontier_.assign(1, {classes_.class_of(fabric_->leaf_of(source)), 1, route.latency});
  while (frontier_.front().a_class != target) {
    next_frontier_.clear();
    for (const Reached& at : frontier_) {
      const NextHops& hops = next_hops(at.a_class, target);
      if (hops.ports.empty()) return false;
      for (const int index : hops.bundles) {
        const SwitchClasses::Bundle& bundle = classes_.bundles()[index];
        const double share = at.share * weight_of(bundle) / hops.total_weight;
        route.hops.push_back({first_bundle_resource + index, static_cast<float>(share)});
        auto next = std::ranges::find(next_frontier_, bundle.to, &Reached::a_class);
        if (next == next_frontier_.end()) next = next_frontier_.insert(next, {bundle.to, 0, {}});
        next->share += share;
        next->latency = std::max(next->latency, at.latency + bundle.latency);
      }
    }
    std::swap(frontier_, next_frontier_);
  }
  route.latency = frontier_.front().latency;
  return true;
}

}  // namespace collsim
