#include "algorithms/checker/specification.hpp"

#include "algorithms/call.hpp"

namespace collsim {

Specification specify(const Job& job, int rank, int ranks) {
  const Span whole{0, 0, job.count};
  const Blocks blocks(whole, ranks);
  const RankSet everyone(0, ranks);
  const auto of_rank = [](Span part, int owner) {
    return Piece{part.count, part.offset, {owner, owner + 1}};
  };
  const auto from_each_rank = [&](auto part_of) {
    Contents contents;
    for (int owner = 0; owner < ranks; ++owner) contents.push_back(of_rank(part_of(owner), owner));
    return contents;
  };
  const auto its_block = [&](int owner) { return blocks[owner]; };

  Specification result{.input = {of_rank(whole, rank)}, .output = {}, .waits_for = {}};
  switch (job.collective) {
    case Collective::allreduce:
      result.output = {{job.count, 0, everyone}};
      break;
    case Collective::reduce_scatter:
      result.output = {{blocks[rank].count, blocks[rank].offset, everyone}};
      break;
    case Collective::allgather:
      result.input = {of_rank(blocks[rank], rank)};
      result.output = from_each_rank(its_block);
      break;
    case Collective::alltoall:
      if (const PeerCounts* counts = job.peer_counts) {
        result.input = {of_rank({0, 0, counts->sent_by(rank)}, rank)};
        result.output = from_each_rank([&](int owner) { return counts->in_input(owner, rank); });
      } else {
        result.output = from_each_rank([&](int /*owner*/) { return blocks[rank]; });
      }
      break;
    case Collective::broadcast:
      if (rank != 0) result.input.clear();
      result.output = {of_rank(whole, 0)};
      break;
    case Collective::reduce:
      if (rank == 0) result.output = {{job.count, 0, everyone}};
      break;
    case Collective::gather:
      result.input = {of_rank(blocks[rank], rank)};
      if (rank == 0) result.output = from_each_rank(its_block);
      break;
    case Collective::barrier:
      result.waits_for = everyone;
      break;
    case Collective::permutation:
    case Collective::sendrecv:
    case Collective::pingpong:
    case Collective::bandwidth:
      if (const int from = partners_of(job, rank, ranks).from; from != Partners::nobody) {
        result.output = {of_rank(whole, from)};
      }
      break;
  }
  return result;
}

}  // namespace collsim
