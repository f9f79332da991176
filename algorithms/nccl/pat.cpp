// NCCL's parallel aggregated trees (PAT), for groups with one GPU on each node. Every block has a
// binomial tree, and the blocks that go the same distance travel together. An allgather takes the
// farthest step first, so the most data goes to the nearest rank. A reduce-scatter is its mirror.

#include <bit>
#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/installation.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::pat_algorithm {
namespace {

/// The blocks of one step lie `2 * distance` apart, from the rank `first` downwards.
class Bundle {
 public:
  Bundle(Comm comm, Span vector, int first, int distance)
      : comm_(comm), blocks_(vector, comm.size()), first_(first), distance_(distance) {}

  /// Calls `visit(block, place)` for each, and returns their places as one span.
  template <class Visit>
  Span lay_out(Span room, Visit visit) const {
    Count used = 0;
    for (int behind = 0; behind + distance_ < comm_.size(); behind += 2 * distance_) {
      const Span block = blocks_[first_ - behind];
      visit(block, room.slice(used, block.count));
      used += block.count;
    }
    return room.slice(0, used);
  }

 private:
  Comm comm_;
  Blocks blocks_;
  int first_;
  int distance_;
};

template <Collective Kind>
Task run(Comm comm, Call call) {
  constexpr bool gathers = Kind == Collective::allgather;
  const Plan& plan = Plan::of(*call.choice);
  Protocol protocol{.kernel = plan.transport};
  protocol.kernel->channels = plan.channels;
  co_await comm.launch();
  comm = comm.with(protocol);

  const int ranks = comm.size();
  const Span vector = gathers ? call.output : comm.scratch(call.count);
  const Blocks blocks(vector, ranks);
  const Span outbox = comm.scratch(blocks.longest() * (ranks / 2));
  const Span inbox = comm.scratch(outbox.count);
  co_await comm.copy(gathers ? blocks[comm.rank()] : vector, call.input);
  const int steps = doublings_to_reach(ranks);
  Requests passes;
  for (int step = 0; step < steps; ++step) {
    const int distance = 1 << (gathers ? steps - 1 - step : step);
    const Bundle own(comm, vector, comm.rank(), distance);
    const Bundle earlier(comm, vector, comm.rank() - distance, distance);
    const Bundle& leaving = gathers ? own : earlier;
    const Bundle& coming = gathers ? earlier : own;
    const Span packed = leaving.lay_out(
        outbox, [&](Span block, Span place) { passes.add(comm.copy(place, block)); });
    co_await passes.all();
    const int ahead = gathers ? distance : -distance;
    co_await comm.exchange(comm.neighbour(ahead), packed, comm.neighbour(-ahead),
                           coming.lay_out(inbox, [](Span /*block*/, Span /*place*/) {}));
    coming.lay_out(inbox, [&](Span block, Span place) {
      passes.add(gathers ? comm.copy(block, place) : comm.reduce(block, block, place));
    });
    co_await passes.all();
  }
  if (!gathers) co_await comm.copy(call.output, blocks[comm.rank()]);
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Plan& plan = Plan::of(*problem.choice);
  const Hops hops(problem, plan, 1);
  const double all = problem.block(problem.ranks()) * (problem.ranks() - 1);
  const int steps = doublings_to_reach(problem.ranks());
  const double first_piece = std::min(all / steps, plan.transport.piece.real() * plan.channels);
  return hops.launch() +
         (steps * (hops.latency({0, 1}) + hops.transfer({0, 1}, {0, 1}, first_piece))) +
         hops.slowest({0, 1}, all - (steps * first_piece));
}

std::optional<std::string> refuse(const Problem& problem, const Settings& /*parameters*/) {
  if (problem.per_node() == 1) return std::nullopt;
  return "nccl-pat needs one rank on each node; use nccl-ring";
}

const Registered<Algorithm> pat{
    {.name = "nccl-pat",
     .help = "NCCL's parallel aggregated trees: a ring's bytes in a logarithmic number of steps.",
     .source = "NCCL 2.30",
     .parameters = {&channels_parameter, &chunk_parameter},
     .methods = {{Collective::allgather, run<Collective::allgather>, cost},
                 {Collective::reduce_scatter, run<Collective::reduce_scatter>, cost}},
     .restriction = "Needs one rank on each node.",
     .refuse = refuse,
     .choose = choose_within<Pattern::pat>,
     .blind_pick = false,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::pat_algorithm
