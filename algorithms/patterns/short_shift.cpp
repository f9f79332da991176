// The swap-and-add steps of a cyclic shift whose reduce-scatter stops short. They are our own.

#include "algorithms/patterns/radix_steps.hpp"

namespace collsim {
namespace {

/// The partial sums of a block lie with the `held` ranks up to its owner. Each passes its sum
/// `distance` back within that window, so the sums that would leave it go in at the other end.
Task shift_within_windows(Comm comm, const RadixPlan& plan, Span output, int radix, int width) {
  const int rank = comm.rank();
  const Cut sum = plan.cut(output);
  std::vector<Cut> terms{sum};
  Requests pending;
  const auto send = [&](int ahead, int first, int number) {
    for (const Span part : sum.cyclic(rank + first, number)) {
      pending.add(comm.send(comm.neighbour(ahead), part));
    }
  };
  const auto receive = [&](int ahead, int first, int number) {
    for (const Span part : terms.back().cyclic(rank + first, number)) {
      pending.add(comm.receive(comm.neighbour(ahead), part));
    }
  };
  for (int distance = width; distance < radix * width; distance += width) {
    const int rest = plan.held - distance;
    terms.push_back(plan.cut(comm.scratch(output.count)));
    receive(distance, distance, rest);
    receive(-rest, 0, distance);
    send(-distance, 0, rest);
    send(rest, rest, distance);
  }
  co_await pending.all();
  std::vector<Span> sources;
  for (int side = 0; side < 2; ++side) {
    sources.clear();
    for (const Cut& term : terms) sources.push_back(term.cyclic(rank, plan.held).at(side));
    pending.add(comm.reduce(sources[0], sources));
  }
  co_await pending.all();
}

/// With no reduce-scatter at all, a rank keeps two sums of the ranks from itself on: `run` covers
/// `width` of them, and `rest` what is left of P when it is divided by that.
Task add_runs(Comm comm, Call call, const RadixPlan& plan) {
  const int size = comm.size();
  Span run = call.input;
  Span rest;
  int width = 1;
  Requests pending;
  const auto fetch = [&](Span own, int distance) {
    if (distance == 0) return own;
    const Span slot = comm.scratch(call.count);
    pending.add(comm.exchange(comm.neighbour(-distance), own, comm.neighbour(distance), slot));
    return slot;
  };
  std::vector<Span> runs;
  std::vector<Span> terms;
  for (const int radix : plan.gather) {
    const bool is_last = width * radix >= size;
    const int whole_runs = is_last ? size / width : size / width % radix;
    runs.clear();
    for (int i = 0; i < (is_last ? whole_runs : radix); ++i) runs.push_back(fetch(run, i * width));
    terms.assign(runs.begin(), runs.begin() + whole_runs);
    if (size % width != 0) terms.push_back(fetch(rest, whole_runs * width));
    co_await pending.all();
    if (is_last) break;

    if (terms.size() == 1) rest = terms[0];
    if (terms.size() > 1) pending.add(comm.reduce(rest = comm.scratch(call.count), terms));
    run = comm.scratch(call.count);
    pending.add(comm.reduce(run, runs));
    co_await pending.all();
    width *= radix;
  }
  co_await comm.reduce(call.output, terms);
}

}  // namespace

Task finish_shift(Comm comm, Call call, const RadixPlan& plan) {
  if (plan.scatter.empty()) {
    co_await add_runs(comm, call, plan);
    co_return;
  }
  int width = 1;
  for (auto radix = plan.gather.begin(); width < plan.held; width *= *radix++) {
    co_await shift_within_windows(comm, plan, call.output, *radix, width);
  }
}

}  // namespace collsim
