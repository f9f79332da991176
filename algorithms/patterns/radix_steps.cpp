#include "algorithms/patterns/radix_steps.hpp"

namespace collsim {
namespace {

/// The ranks whose positions differ from this one's in a single digit, worth `width`.
class Team {
 public:
  Team(const RadixPlan& plan, int rank, int radix, int width)
      : plan_(plan), radix_(radix), width_(width), position_(plan.position_of(rank)) {}

  int digit() const { return position_ / width_ % radix_; }
  /// Of the member whose digit is `ahead` more.
  int position(int ahead) const {
    return position_ + ((wrap(digit() + ahead, radix_) - digit()) * width_);
  }
  int rank(int ahead) const { return plan_.rank_at(position(ahead)); }
  Span blocks(const Cut& cut, int ahead) const {
    return cut.range(position(ahead) / width_ * width_, width_);
  }

 private:
  const RadixPlan& plan_;
  int radix_;
  int width_;
  int position_;
};

/// Sends `outgoing(ahead)` to each partner, and adds what they send to `term`. The sum runs in the
/// team's order, so that members who add the same data get the same bits.
template <class Outgoing>
Task exchange_and_add(Comm comm, Team team, int radix, Outgoing outgoing, Span term, Span target) {
  const Blocks slots(comm.scratch((radix - 1) * term.count), radix - 1);
  std::vector<Span> sources(radix, term);
  Requests pending;
  for (int ahead = 1; ahead < radix; ++ahead) {
    sources[wrap(team.digit() - ahead, radix)] = slots[ahead - 1];
    pending.add(
        comm.exchange(team.rank(ahead), outgoing(ahead), team.rank(-ahead), slots[ahead - 1]));
  }
  co_await pending.all();
  co_await comm.reduce(target, sources);
}

/// One step of a cyclic reduce-scatter: of `held` blocks from its own on, a rank keeps `width`.
Task shift_and_add(Comm comm, Cut sum, Cut target, int held, int width) {
  const int rank = comm.rank();
  std::vector<Span> incoming;
  Requests pending;
  for (int distance = width; distance < held; distance += width) {
    const int blocks = std::min(width, held - distance);
    const auto [head, tail] = sum.cyclic(rank, blocks);
    const Span slot = incoming.emplace_back(comm.scratch(head.count + tail.count));
    pending.add(comm.receive(comm.neighbour(-distance), slot.sized_like(head)));
    pending.add(comm.receive(comm.neighbour(-distance), slot.slice(head.count, tail.count)));
    for (const Span part : sum.cyclic(rank + distance, blocks)) {
      pending.add(comm.send(comm.neighbour(distance), part));
    }
  }
  co_await pending.all();

  // A pass ends where the vector wraps, and where the last partner's shorter message does.
  const std::array<Span, 2> own = sum.cyclic(rank, width);
  const std::array<Span, 2> kept = target.cyclic(rank, width);
  std::vector<Span> sources;
  for (Count done = 0; done < own[0].count + own[1].count;) {
    const int side = done < own[0].count ? 0 : 1;
    const Count offset = done - (side * own[0].count);
    if (!incoming.empty() && incoming.back().count <= done) incoming.pop_back();
    Count length = own.at(side).count - offset;
    if (!incoming.empty()) length = std::min(length, incoming.back().count - done);
    sources.assign(1, own.at(side).slice(offset, length));
    for (const Span slot : incoming) sources.push_back(slot.slice(done, length));
    pending.add(comm.reduce(kept.at(side).slice(offset, length), sources));
    done += length;
  }
  co_await pending.all();
}

/// Partial sums go to `work`, a whole vector, and those of the last step to `result`.
Task reduce_scatter(Comm comm, const RadixPlan& plan, Span input, Span work, Span result) {
  Cut sum = plan.cut(input);
  int held = plan.ranks;
  int width = product(plan.scatter) * plan.held;
  for (const int& radix : plan.scatter) {
    width /= radix;
    // A whole vector that lies so that the rank's own blocks fall on the result.
    const Span around_result =
        result.slice(-held_part(plan, comm.rank(), {0, 0, input.count}).offset, input.count);
    const Cut target = plan.cut(&radix == &plan.scatter.back() ? around_result : work);
    if (plan.shift) {
      co_await shift_and_add(comm, sum, target, held, width);
    } else {
      const Team team(plan, comm.rank(), radix, width);
      const auto outgoing = [&](int ahead) { return team.blocks(sum, ahead); };
      co_await exchange_and_add(comm, team, radix, outgoing, team.blocks(sum, 0),
                                team.blocks(target, 0));
    }
    sum = target;
    held = width;
  }
}

void start_allgather_step(Comm comm, const RadixPlan& plan, Cut output, int radix, int width,
                          Requests& pending) {
  if (!plan.shift) {
    const Team team(plan, comm.rank(), radix, width);
    for (int ahead = 1; ahead < radix; ++ahead) {
      pending.add(comm.exchange(team.rank(ahead), team.blocks(output, 0), team.rank(-ahead),
                                team.blocks(output, -ahead)));
    }
    return;
  }
  for (int distance = width; distance < std::min(plan.ranks, radix * width); distance += width) {
    const int blocks = std::min(width, plan.ranks - distance);
    for (const Span part : output.cyclic(comm.rank() + distance, blocks)) {
      pending.add(comm.receive(comm.neighbour(distance), part));
    }
    for (const Span part : output.cyclic(comm.rank(), blocks)) {
      pending.add(comm.send(comm.neighbour(-distance), part));
    }
  }
}

/// Moves each block between its owner and rank 0, along the k-nomial tree of the allgather.
Task move_blocks(Comm comm, const RadixPlan& plan, Span whole, bool towards_root) {
  const int rank = comm.rank();
  const Cut cut = plan.cut(whole);
  Requests pending;
  int width = towards_root ? 1 : product(plan.gather);
  for (const int radix : towards_root ? plan.gather : plan.scatter) {
    if (!towards_root) width /= radix;
    const auto under = [&](int child) {
      return cut.range(child, std::min(width, plan.ranks - child));
    };
    const int parent = rank - (rank % (width * radix));
    if (rank == parent) {
      for (int child = rank + width; child < std::min(plan.ranks, rank + (width * radix));
           child += width) {
        pending.add(towards_root ? comm.receive(child, under(child))
                                 : comm.send(child, under(child)));
      }
    } else if (rank % width == 0) {
      pending.add(towards_root ? comm.send(parent, under(rank))
                               : comm.receive(parent, under(rank)));
    }
    co_await pending.all();
    if (towards_root) width *= radix;
  }
}

Task disseminate(Comm comm, const RadixPlan& plan) {
  Requests pending;
  int width = 1;
  for (const int radix : plan.gather) {
    const Team team(plan, comm.rank(), radix, width);
    const auto partner = [&](int ahead) {
      return plan.shift ? comm.neighbour(ahead * width) : team.rank(ahead);
    };
    for (int ahead = 1; ahead < radix && ahead * width < plan.ranks; ++ahead) {
      pending.add(comm.listen(partner(ahead)));
      pending.add(comm.notify(partner(-ahead)));
    }
    co_await pending.all();
    width *= radix;
  }
}

}  // namespace

Span held_part(const RadixPlan& plan, int rank, Span whole) {
  const int held = plan.shift ? 1 : plan.held;
  return plan.cut(whole).range(plan.position_of(rank) / held * held, held);
}

Task scatter_phase(Comm comm, Call call, const RadixPlan& plan) {
  return reduce_scatter(comm, plan, call.input, call.output,
                        held_part(plan, comm.rank(), call.output));
}

Task gather_phase(Comm comm, Span sum, Span output, const RadixPlan& plan) {
  const Span own = held_part(plan, comm.rank(), output);
  Requests pending;
  int width = 1;
  for (const int radix : plan.gather) {
    if (width < plan.held && !plan.shift) {
      const auto outgoing = [sum](int /*ahead*/) { return sum; };
      co_await exchange_and_add(comm, Team(plan, comm.rank(), radix, width), radix, outgoing, sum,
                                own);
    } else if (width >= plan.held) {
      co_await comm.copy(own, sum);
      start_allgather_step(comm, plan, plan.cut(output), radix, width, pending);
      co_await pending.all();
    }
    sum = own;
    width *= radix;
  }
}

Task run_radix_plan(Collective collective, Comm comm, Call call, RadixPlan plan) {
  const auto own = [&](Span whole) { return held_part(plan, comm.rank(), whole); };
  if (collective == Collective::allreduce) {
    co_await scatter_phase(comm, call, plan);
    if (plan.shift && plan.held > 1) co_await finish_shift(comm, call, plan);
    const Span sum = plan.scatter.empty() && !plan.shift ? call.input : call.output;
    co_await gather_phase(comm, own(sum), call.output, plan);
  } else if (collective == Collective::reduce_scatter) {
    co_await reduce_scatter(comm, plan, call.input, comm.scratch(call.count), call.output);
  } else if (collective == Collective::allgather) {
    co_await gather_phase(comm, call.input, call.output, plan);
  } else if (collective == Collective::reduce) {
    const Span work = comm.rank() == 0 ? call.output : comm.scratch(call.count);
    co_await scatter_phase(comm, call.on(call.input, work), plan);
    co_await move_blocks(comm, plan, work, true);
  } else if (collective == Collective::gather) {
    const Span work = comm.rank() == 0 ? call.output : comm.scratch(call.count);
    co_await comm.copy(own(work), call.input);
    co_await move_blocks(comm, plan, work, true);
  } else if (collective == Collective::broadcast) {
    const Span source = comm.rank() == 0 ? call.input : call.output;
    const Request copied = comm.copy(own(call.output), own(source));
    co_await move_blocks(comm, plan, source, false);
    co_await copied;
    co_await gather_phase(comm, own(call.output), call.output, plan);
  } else {
    co_await disseminate(comm, plan);
  }
}

}  // namespace collsim
