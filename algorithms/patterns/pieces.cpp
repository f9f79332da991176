#include "algorithms/patterns/pieces.hpp"

namespace collsim {
namespace {

/// A part of the whole vector, and the rank that has it.
struct Holding {
  Span part;
  int rank;
};

/// Calls `visit(rank, start, length)` for each holding that `own` overlaps. `start` counts from the
/// beginning of `own`.
template <class HoldingAt, class Visit>
void for_each_overlap(Span own, HoldingAt holding_at, Visit visit) {
  for (Count element = own.offset; element < own.end();) {
    const Holding other = holding_at(element);
    const Count end = std::min(own.end(), other.part.end());
    visit(other.rank, element - own.offset, end - element);
    element = end;
  }
}

Task regroup(Comm comm, Call call, int owners, Span block, Span piece, bool to_pieces) {
  const Group& group = comm.group();
  const Blocks blocks(call.whole(), comm.size());
  const Blocks shares(call.whole(), owners);
  const auto block_at = [&](Count element) {
    const int rank = blocks.holding(element);
    return Holding{blocks[rank], rank};
  };
  const auto piece_at = [&](Count element) {
    const int owner = shares.holding(element);
    const Blocks pieces(shares[owner], group.node_count());
    const int node = pieces.holding(element - shares[owner].offset);
    return Holding{pieces[node], group.ranks_on(node)[owner]};
  };

  Requests pending;
  Span kept_of_block;
  Span kept_of_piece;
  const auto moving = [&](Span data, bool sends, Span& kept) {
    return [=, &pending, &kept](int rank, Count start, Count length) {
      const Span part = data.slice(start, length);
      if (rank == comm.rank()) {
        kept = part;
      } else {
        pending.add(sends ? comm.send(rank, part) : comm.receive(rank, part));
      }
    };
  };
  for_each_overlap(blocks[comm.rank()], piece_at, moving(block, to_pieces, kept_of_block));
  for_each_overlap(piece_of(comm, call, owners), block_at,
                   moving(piece, !to_pieces, kept_of_piece));
  pending.add(to_pieces ? comm.copy(kept_of_piece, kept_of_block)
                        : comm.copy(kept_of_block, kept_of_piece));
  co_await pending.all();
}

}  // namespace

Span piece_of(const Comm& comm, const Call& call, int owners) {
  const Group& group = comm.group();
  const int index = group.local_index(comm.rank());
  if (index >= owners) return {};
  const Blocks pieces(Blocks(call.whole(), owners)[index], group.node_count());
  return pieces[group.node_of(comm.rank())];
}

Task blocks_to_pieces(Comm comm, Call call, int owners, Span piece) {
  return regroup(comm, call, owners, call.input, piece, true);
}

Task pieces_to_blocks(Comm comm, Call call, int owners, Span piece) {
  return regroup(comm, call, owners, call.output, piece, false);
}

double regrouping_cost(const Problem& problem, int owners) {
  const bool to_pieces = problem.job.collective != Collective::reduce_scatter;
  const int nodes = problem.group->node_count();
  const int blocks_in_a_piece = 1 + ((problem.ranks() - 1) / (owners * nodes));
  const double block = problem.block(problem.ranks());
  if (nodes > 1 && owners > 1) {
    return std::max(problem.time({block, 0, blocks_in_a_piece, owners, to_pieces}),
                    to_pieces ? problem.pass(block, 1, 1) : 0);
  }
  const bool copies = to_pieces || blocks_in_a_piece > 1;
  const Burst inside{block, blocks_in_a_piece - 1, 0, owners, to_pieces};
  const double copy = copies ? problem.pass(block, 1, owners) : 0;
  const double step = problem.time(inside);
  return std::max(step + (to_pieces ? problem.stall(inside, step, copy) : 0), copy);
}

}  // namespace collsim
