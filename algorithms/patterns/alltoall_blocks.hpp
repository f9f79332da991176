#pragma once

#include "algorithms/call.hpp"
#include "algorithms/comm.hpp"

namespace collsim {

/// Where a rank's blocks lie in an alltoall, with or without a count for each peer.
class AlltoallBlocks {
 public:
  AlltoallBlocks(Comm comm, const Call& call)
      : source_(call.input.overlaps(call.output) ? comm.scratch(call.count) : call.input),
        output_(call.output),
        counts_(call.peer_counts),
        rank_(comm.rank()),
        ranks_(comm.size()) {}

  /// Copy the input here first. It is the input itself unless the call is in place.
  Span source() const { return source_; }
  Span for_rank(int to) const {
    return counts_ != nullptr ? source_.at(counts_->in_input(rank_, to))
                              : Blocks(source_, ranks_)[to];
  }
  Span from_rank(int from) const {
    return counts_ != nullptr ? output_.at(counts_->in_output(from, rank_))
                              : Blocks(output_, ranks_)[from];
  }

 private:
  Span source_;
  Span output_;
  const PeerCounts* counts_;
  int rank_;
  int ranks_;
};

}  // namespace collsim
