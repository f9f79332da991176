#include "sim/shortcuts/symmetry.hpp"

#include "sim/shortcuts/cell_programs.hpp"

namespace collsim {
namespace {

/// The latencies of routes that only their two host links can limit.
class OpenRoutes {
 public:
  explicit OpenRoutes(SharedFabric& fabric)
      : shared_(&fabric),
        live_(fabric.context().fabric),
        kinds_(live_->router().classes().count(), -1) {}

  /// Needs all host links to be equal.
  std::optional<Time> latency(NicId source, NicId destination) {
    const Fabric& fabric = live_->nominal();
    const VertexId from = fabric.leaf_of(source);
    const VertexId to = fabric.leaf_of(destination);
    const auto [entry, is_new] = known_.insert({kind_of(from), kind_of(to), from == to ? 1U : 0U});
    if (is_new) {
      live_->router().find_route(source, destination, 0, route_);
      const auto limits = [this](Route::Hop hop) { return !shared_->is_ample(hop.resource); };
      if (std::ranges::count_if(route_.hops, limits) == 2) entry->value = route_.latency;
    }
    return entry->value;
  }

 private:
  /// Leaves that hang in the same way on one class of switches, as a pod's do, have like routes. A
  /// large fabric has too many pairs of leaves to remember each.
  int kind_of(VertexId leaf) {
    const SwitchClasses& classes = live_->router().classes();
    const int own = classes.class_of(leaf);
    int& kind = kinds_[own];
    if (kind >= 0) return kind;
    const auto [first, end] = classes.bundles_from(own);
    if (first + 1 != end) return kind = own;
    const SwitchClasses::Bundle& up = classes.bundles()[first];
    const bool is_ample =
        shared_->is_ample(static_cast<int>(live_->nominal().links().size()) + first);
    return kind = first_of_kind_.try_emplace({up.to, up.latency, is_ample}, own).first->second;
  }

  SharedFabric* shared_;
  LiveFabric* live_;
  std::vector<int> kinds_;  ///< by class
  std::map<std::tuple<int, Time, bool>, int> first_of_kind_;
  FlatMap<std::optional<Time>> known_;
  Route route_;
};

bool has_equal_host_links(const Fabric& fabric, const std::vector<int>& hosts) {
  const Link& first = fabric.link(fabric.uplink(fabric.nic(hosts[0], 0)));
  return std::ranges::all_of(hosts, [&](int host) {
    for (int index = 0; index < fabric.nics_per_host(); ++index) {
      const Link& link = fabric.link(fabric.uplink(fabric.nic(host, index)));
      if (link.rate != first.rate || link.latency != first.latency) return false;
    }
    return true;
  });
}

/// For each end that sends, the one that receives from it, as the first cell's messages find them.
std::optional<std::vector<std::size_t>> receiving_ends(const CellPrograms& programs, int per_cell) {
  const std::size_t count = programs.ends.size();
  std::vector<std::vector<std::size_t>> receiving(per_cell);
  for (std::size_t end = 0; end < count; ++end) {
    if (!programs.ends[end].is_send) receiving[programs.ends[end].local_index].push_back(end);
  }
  std::vector<std::size_t> partners(count);
  for (std::size_t end = 0; end < count; ++end) {
    const CellPrograms::End& out = programs.ends[end];
    if (!out.is_send) continue;
    const std::vector<std::size_t>& candidates = receiving[out.peer % per_cell];
    const auto found = std::ranges::find_if(candidates, [&](std::size_t in) {
      return programs.ends[in].tag == out.tag && programs.ends[in].messages == out.messages &&
             programs.peers[(out.peer / per_cell * count) + in] == out.local_index;
    });
    if (found == candidates.end()) return std::nullopt;
    partners[end] = *found;
  }
  return partners;
}

bool all_cells_pair_up(const CellPrograms& programs, const std::vector<std::size_t>& partners,
                       int per_cell) {
  const std::size_t count = programs.ends.size();
  for (std::size_t cell = 0; cell * count < programs.peers.size(); ++cell) {
    for (std::size_t end = 0; end < count; ++end) {
      if (!programs.ends[end].is_send) continue;
      const int other = programs.peers[(cell * count) + end] / per_cell;
      if (std::cmp_not_equal(programs.peers[(other * count) + partners[end]],
                             (cell * per_cell) + programs.ends[end].local_index)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::optional<Symmetry> Symmetry::of(SharedFabric& fabric, const Seating& seating,
                                     const Script& script, const Group& world, int hosts_per_cell) {
  const Fabric& nominal = fabric.context().fabric->nominal();
  if (!has_equal_host_links(nominal, seating.hosts)) return std::nullopt;
  Symmetry symmetry{hosts_per_cell, hosts_per_cell * seating.host.ranks};
  const int per_cell = symmetry.ranks_per_cell;
  const int cells = world.size() / per_cell;
  CellPrograms programs(seating, script, world, hosts_per_cell);
  OpenRoutes routes(fabric);
  const std::size_t count = programs.ends.size();
  std::vector<Time> sums(count);
  std::vector<Time> longest(count);
  // From the last cell down, as one that differs is mostly at an end.
  for (int cell = cells - 1; cell >= 0; --cell) {
    if (cell > 0 && !programs.is_like_first(cell)) return std::nullopt;
    for (std::size_t end = 0; end < count; ++end) {
      if (!programs.ends[end].is_send) continue;
      const auto [source, destination] = programs.ends[end].nics;
      const int other = programs.peers[(cell * count) + end] / per_cell;
      const std::optional<Time> latency =
          routes.latency(symmetry.nic_of(nominal, seating.hosts, cell, source),
                         symmetry.nic_of(nominal, seating.hosts, other, destination));
      if (!latency) return std::nullopt;
      sums[end] += *latency;
      longest[end] = std::max(longest[end], *latency);
    }
  }
  const auto partners = receiving_ends(programs, per_cell);
  if (!partners || !all_cells_pair_up(programs, *partners, per_cell)) return std::nullopt;

  for (std::size_t end = 0; end < count; ++end) {
    const CellPrograms::End& out = programs.ends[end];
    if (!out.is_send) continue;
    const CellPrograms::End& in = programs.ends[(*partners)[end]];
    const auto tag = static_cast<std::uint32_t>(out.tag);
    const auto index = static_cast<std::uint32_t>(symmetry.connections.size());
    symmetry.connection_of.insert({out.local_index, out.peer, tag}).first->value = index;
    symmetry.connection_of.insert({in.peer, in.local_index, tag}).first->value = index;
    symmetry.connections.push_back(
        {out.nics.first, out.nics.second, {sums[end].ps / cells}, longest[end], end});
  }
  if (2 * symmetry.connections.size() != count) return std::nullopt;
  symmetry.messages = programs.traffic.messages;
  symmetry.bytes_sent = programs.traffic.bytes;
  symmetry.cost_of_cuts = programs.cost_of_cuts();
  symmetry.peers = std::move(programs.peers);
  return symmetry;
}

}  // namespace collsim
