#include "algorithms/nccl/search.hpp"

#include <algorithm>

namespace collsim::nccl {
namespace topology_search {
namespace {

struct Channels {
  int number = 0;
  double rate = 0;

  double total() const { return number * rate; }
};

/// The search maximises channels times rate. It starts at the highest rate that fits, and goes
/// down to about half of its best. `fitting(rate)` gives how many channels fit.
template <class Fitting>
Channels best_of(std::span<const double> ladder, int least, double fallback_total,
                 Fitting fitting) {
  Channels best;
  for (const double rate : ladder) {
    if (rate < 0.49 * best.rate) break;
    const Channels tried{fitting(rate), rate};
    if (tried.number >= least && tried.total() > best.total()) best = tried;
  }
  return best.number > 0 ? best : Channels{least, fallback_total / least};
}

int times(double part, double whole) {
  return static_cast<int>(std::min(1e6, (whole / part) + 1e-6));
}

/// NCCL takes a GPU's NVLinks at their nominal rate, whatever they achieve.
double nominal_link(const Problem& problem, const Setup& setup, const Generation& generation) {
  const Machine& machine = *problem.machine;
  const double given = machine.host.node_rate.bytes_per_second / 1e9;
  const double all = setup.nvlink ? generation.nvlink : std::min(given, generation.nvlink);
  if (!machine.host.pairwise_links || problem.per_node() < 2) return all;
  return all * (problem.per_node() - 1) / std::max(1, machine.ranks_per_host - 1);
}

/// Also settles the search's `exit`.
Channels across_nodes(const Problem& problem, const Setup& setup, const Rules& rules,
                      Search& search) {
  const int here = problem.per_node();
  const int nics = search.nics;
  const auto within = [&](double inside) {
    // Only a large NVLink domain has more NICs than its links can keep busy.
    const int least = nics <= 8 ? nics : 1;
    return best_of(rules.generation.network_rates, least, std::min(nics * search.nic, inside),
                   [&](double each) {
                     return std::min({rules.most_channels / 2, nics * times(each, search.nic),
                                      times(each, inside)});
                   });
  };
  if (here == 1) return within(search.nic);
  const Channels plain = within(search.link);
  // Where GPUs share a NIC, a ring ends at the one beside its first.
  if (problem.machine->nics < problem.machine->ranks_per_host ||
      here != problem.group->fewest_on_a_node())
    return plain;
  if (setup.pxn) search.exit = Exit::relayed;
  // A ring that leaves by its last GPU's own NIC spares that GPU's NVLink.
  const Channels crossing = within(search.link * here / (here - 1));
  const bool if_faster = setup.cross_nic == CrossNic::if_faster;
  const bool is_faster = !setup.pxn || crossing.total() > plain.total();
  if (if_faster ? !is_faster : setup.cross_nic == CrossNic::never) return plain;
  search.exit = if_faster && rules.swaps_rings ? Exit::own_nic_swapped : Exit::own_nic;
  return crossing;
}

}  // namespace
}  // namespace topology_search

double rung(std::span<const double> ladder, double rate) {
  const auto found = std::ranges::find_if(ladder, [rate](double step) { return step <= rate; });
  return found == ladder.end() ? rate : *found;
}

Search::Search(const Problem& problem, const Setup& setup, const Rules& rules)
    : link(topology_search::nominal_link(problem, setup, rules.generation)),
      nics(static_cast<int>(divide_up(Count{problem.per_node()} * problem.machine->nics,
                                      problem.machine->ranks_per_host))) {
  using topology_search::best_of;
  using topology_search::times;
  const Machine& machine = *problem.machine;
  const int here = problem.per_node();
  nics = std::min(nics, here);
  nic = machine.rate.bytes_per_second / machine.host.nic_share / 1e9 *
        std::max(1, machine.nics / machine.ranks_per_host);
  const bool spans_nodes = problem.group->node_count() > 1;
  const int most = rules.most_channels / 2;
  topology_search::Channels best;
  if (spans_nodes) {
    best = topology_search::across_nodes(problem, setup, rules, *this);
    rails = std::min(nics, best.number);
  } else {
    best = best_of(rules.generation.in_node_rates, 1, link,
                   [&](double each) { return std::min(most, times(each, link)); });
  }

  const bool is_recent = machine.host.generation >= GpuGeneration::hopper && rules.doubles_by_rate;
  found = best.number;
  rate = best.rate;
  if (rate >= (is_recent && found > 4 ? 50 : 25)) {
    found = std::min(2 * best.number, most);
    rate /= static_cast<double>(divide_up(found, best.number));
  }
  running = 2 * found;
  if (is_recent && spans_nodes && rate > 45 && running < 16) running *= 2;
  if (machine.host.pairwise_links && !spans_nodes && here > 2) {
    orders = std::min(2 * (here - 1), rules.most_channels);
    running = orders * std::clamp(static_cast<int>(divide_up(running, orders)), 1,
                                  rules.most_channels / orders);
  }
  running = setup.channels.value_or(running);
}

}  // namespace collsim::nccl
