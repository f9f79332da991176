#pragma once

#include <vector>

#include "algorithms/span.hpp"

namespace collsim {

/// The elements that each rank of an alltoall has for each other, as in MPI_Alltoallv. A rank's
/// input and its output hold their blocks in rank order, without gaps.
class PeerCounts {
 public:
  /// `rows[from][to]`. Throws an InputError unless it is square and has no negative count.
  explicit PeerCounts(const std::vector<std::vector<Count>>& rows);

  int ranks() const { return static_cast<int>(sent_before_.size()); }
  /// Where the block lies in the sender's input, and in the receiver's output. See Span::at.
  Span in_input(int from, int to) const { return block(sent_before_[from], to); }
  Span in_output(int from, int to) const { return block(received_before_[to], from); }
  /// These include the rank's block for itself.
  Count sent_by(int rank) const { return sent_before_[rank].back(); }
  Count received_by(int rank) const { return received_before_[rank].back(); }
  /// The longest input or output of any rank.
  Count longest_vector() const;

 private:
  static Span block(const std::vector<Count>& starts, int peer) {
    return {0, starts[peer], starts[peer + 1] - starts[peer]};
  }

  /// By rank, then peer: the sum of the counts of all earlier peers.
  std::vector<std::vector<Count>> sent_before_;
  std::vector<std::vector<Count>> received_before_;
};

}  // namespace collsim
