#include "topologies/routing/router.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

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
     .help = "How a switch chooses among paths.",
     .fallback = "ecmp",
     .options =
         fixed_options({{"static", "By the destination, modulo the number of choices."},
                        {"ecmp", "By a hash of the connection, drawn anew for each repeat."},
                        {"spray", "Each packet by itself, evenly over the choices."},
                        {"adaptive",
                         "Each packet takes the shortest queue, and on a dragonfly a detour if "
                         "that is faster. The "
                         "flow model splits a flow over the choices by what they can carry."}})}};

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
      approaches_(classes_.count()),
      tables_(classes_.count()) {
  accesses_.reserve(fabric.nic_count());
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    const LinkId uplink = fabric.uplink(nic);
    accesses_.push_back({uplink, fabric.link(uplink).to, fabric.link(uplink).latency});
  }
  if (routing == Routing::fixed) addresses_ = addresses_by_leaf(fabric);
  index_of_next_hops({});  // nowhere
  resources_.reserve(rates.size() + (has_one_path(routing) ? 0 : classes_.bundles().size()));
  for (LinkId link = 0; link < std::ssize(rates); ++link) resources_.push_back({rates[link], link});
  if (has_one_path(routing)) return;
  for (const auto& bundle : classes_.bundles()) resources_.push_back({bundle.rate, bundle.example});
}

/// Keeping queues level feeds each way in proportion to what it can carry, all the way on. A
/// dragonfly has too many ways to follow, and its detours even the load out.
double Router::weight_of(const SwitchClasses::Bundle& bundle, int target) {
  if (routing_ != Routing::adaptive) return bundle.ports;
  if (bundle.to == target || takes_detours()) return bundle.rate.bytes_per_second;
  double onward = 0;
  for (const int index : next_hops(bundle.to, target).bundles) {
    onward += weight_of(classes_.bundles()[index], target);
  }
  return std::min(bundle.rate.bytes_per_second, onward);
}

std::uint32_t Router::index_of_next_hops(const std::vector<int>& bundles) {
  const auto [known, fresh] = next_hops_by_bundles_.try_emplace(bundles, next_hops_.size());
  if (!fresh) return known->second;
  NextHops& hops = next_hops_.emplace_back(NextHops{.bundles = bundles});
  for (const int index : bundles) {
    const SwitchClasses::Bundle& bundle = classes_.bundles()[index];
    for (int port = 0; port < bundle.ports; ++port) hops.ports.push_back(bundle.first_port + port);
    if (bundles.size() > 1) continue;
    hops.first_port = bundle.first_port;
    hops.latency = bundle.latency;
  }
  hops.choices = static_cast<std::uint32_t>(hops.ports.size());
  return known->second;
}

void Router::find_approach(int destination) {
  Approach approach{destination, nowhere};
  const std::vector<SwitchClasses::Bundle>& bundles = classes_.bundles();
  if (const auto [own, own_end] = classes_.bundles_from(destination); own + 1 == own_end) {
    approach.through = bundles[own].to;
    const auto [first, end] = classes_.bundles_from(approach.through);
    std::vector<int> back;
    std::ranges::copy(std::ranges::equal_range(std::views::iota(first, end), destination, {},
                                               [&](int index) { return bundles[index].to; }),
                      std::back_inserter(back));
    approach.last_step = index_of_next_hops(back);
  }
  if (tables_[approach.through].empty()) build_table(approach.through);
  approaches_[destination] = approach;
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
    tables_[destination].push_back(index_of_next_hops(closer));
  }
}

void Router::find_route(NicId source, NicId destination, std::uint32_t connection, Route& route) {
  route.hops.clear();
  route.hops.emplace_back(accesses_[source].uplink, 1.0F);
  route.latency = accesses_[source].latency;
  finish(has_one_path(routing_)
             ? follow_one_path(source, destination, connection, route)
             : spread_over_paths(classes_.class_of(accesses_[source].leaf), destination, route),
         destination, route);
}

inline void Router::finish(bool has_path, NicId destination, Route& route) const {
  if (!has_path) {
    route.hops.clear();
    return;
  }
  route.hops.emplace_back(reverse(accesses_[destination].uplink), 1.0F);
  route.latency += accesses_[destination].latency;
}

void Router::find_detour(NicId source, NicId destination, Seed draw, Route& route) {
  route.hops.assign(1, {accesses_[source].uplink, 1.0F});
  route.latency = accesses_[source].latency;
  int at = classes_.class_of(accesses_[source].leaf);
  const auto first_bundle_resource = static_cast<int>(fabric_->links().size());
  for (std::uint64_t step = 0; step <= draw.value % 2; ++step) {
    const auto [first, end] = classes_.bundles_from(at);
    if (first == end) break;
    const int index = first + static_cast<int>(draw.child(step).value % (end - first));
    route.hops.push_back({first_bundle_resource + index, 1.0F});
    route.latency += classes_.bundles()[index].latency;
    at = classes_.bundles()[index].to;
  }
  finish(spread_over_paths(at, destination, route), destination, route);
}

LinkId Router::any_link_from(VertexId at, std::uint32_t draw) const {
  const SwitchClasses::Bundle& last =
      classes_.bundles()[classes_.bundles_from(classes_.class_of(at)).second - 1];
  return link_at(at, static_cast<int>(draw % (last.first_port + last.ports)));
}

bool Router::follow_one_path(NicId source, NicId destination, std::uint32_t connection,
                             Route& route) {
  const VertexId leaf = accesses_[destination].leaf;
  const int target = classes_.class_of(leaf);
  const Seed flow = seed_.child(source).child(destination).child(connection);
  // Each tier takes its own digit of the destination; one digit for all would leave cores unused.
  std::uint32_t digits = routing_ == Routing::fixed ? addresses_[destination] : 0;
  for (VertexId at = accesses_[source].leaf; at != leaf;) {
    const NextHops& hops = next_hops(classes_.class_of(at), target);
    if (hops.choices == 0) return false;
    std::uint32_t choice = 0;
    if (hops.choices > 1 && routing_ == Routing::ecmp) {
      choice = static_cast<std::uint32_t>(flow.child(at).value) % hops.choices;
    } else if (hops.choices > 1) {
      choice = digits % hops.choices;
      digits /= hops.choices;
    }
    const bool is_plain = hops.first_port != several_bundles;
    const auto [link, to] = classes_.port(
        at, is_plain ? hops.first_port + static_cast<int>(choice) : hops.ports[choice]);
    route.hops.emplace_back(link, 1.0F);
    route.latency += is_plain ? hops.latency : fabric_->link(link).latency;
    at = to;
  }
  return true;
}

bool Router::spread_over_paths(int from, NicId destination, Route& route) {
  const int target = classes_.class_of(accesses_[destination].leaf);
  const auto first_bundle_resource = static_cast<int>(fabric_->links().size());
  frontier_.assign(1, {from, 1, route.latency});
  while (frontier_.front().a_class != target) {
    next_frontier_.clear();
    for (const Reached& at : frontier_) {
      const NextHops& hops = next_hops(at.a_class, target);
      if (hops.choices == 0) return false;
      weights_.assign(hops.bundles.size(), 1);
      for (std::size_t way = 0; weights_.size() > 1 && way < weights_.size(); ++way) {
        weights_[way] = weight_of(classes_.bundles()[hops.bundles[way]], target);
      }
      const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
      for (std::size_t way = 0; const int index : hops.bundles) {
        const SwitchClasses::Bundle& bundle = classes_.bundles()[index];
        const double share = at.share * weights_[way++] / total;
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
