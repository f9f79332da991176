#include "algorithms/call.hpp"

#include <vector>

namespace collsim {

Partners partners_of(const Job& job, int rank, int ranks) {
  if (job.collective == Collective::sendrecv) return {wrap(rank + 1, ranks), wrap(rank - 1, ranks)};
  if (runs_in_pairs(job.collective)) {
    const int pairs = ranks / 2;
    if (rank >= 2 * pairs) return {Partners::nobody, Partners::nobody};
    if (rank >= pairs) return {rank - pairs, rank - pairs};
    return {rank + pairs, job.collective == Collective::pingpong ? rank : Partners::nobody};
  }
  // Every rank of a process asks about the same draw, which takes time in proportion to the ranks.
  static thread_local Seed drawn_from;
  static thread_local std::vector<Partners> drawn;
  if (std::ssize(drawn) != ranks || drawn_from.value != job.seed.value) {
    const std::vector<int> to = Random(job.seed.child("permutation")).derangement(ranks);
    drawn_from = job.seed;
    drawn.resize(ranks);
    for (int from = 0; from < ranks; ++from) {
      drawn[from].to = to[from];
      drawn[to[from]].from = from;
    }
  }
  return drawn[rank];
}

Call make_call(const Job& job, int rank, int ranks, bool in_place) {
  const bool rooted = job.collective == Collective::reduce || job.collective == Collective::gather;
  const bool has_output = runs_in_pairs(job.collective)
                              ? partners_of(job, rank, ranks).from != Partners::nobody
                              : rank == 0 || !rooted;
  const bool shared = in_place && has_output;
  const Span output{Span::output_buffer, 0, has_output ? job.count : 0};
  const Span input{shared ? Span::output_buffer : Span::input_buffer, 0, job.count};
  const auto own_block_of = [&](Span whole) {
    const Span block = Blocks(whole, ranks)[rank];
    return shared ? block : whole.sized_like(block);
  };

  Call call{input, output, job.count, job.element_size};
  switch (job.collective) {
    case Collective::reduce_scatter:
      call.output = own_block_of(output);
      break;
    case Collective::allgather:
    case Collective::gather:
      call.input = own_block_of(input);
      break;
    case Collective::alltoall:
      call.output.count = ranks * own_block_of(output).count;
      if (job.peer_counts != nullptr) {
        call.peer_counts = job.peer_counts;
        call.count = call.input.count = job.peer_counts->sent_by(rank);
        call.output.count = job.peer_counts->received_by(rank);
      }
      break;
    case Collective::broadcast:
      if (rank != 0) call.input.count = 0;
      break;
    case Collective::permutation:
    case Collective::sendrecv:
    case Collective::pingpong:
    case Collective::bandwidth:
      call.partners = partners_of(job, rank, ranks);
      break;
    case Collective::allreduce:
    case Collective::reduce:
    case Collective::barrier:
      break;
  }
  return call;
}

}  // namespace collsim
