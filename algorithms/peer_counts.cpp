#include "algorithms/peer_counts.hpp"

#include "common/error.hpp"

namespace collsim {

PeerCounts::PeerCounts(const std::vector<std::vector<Count>>& rows)
    : sent_before_(rows.size(), {0}), received_before_(rows.size(), {0}) {
  for (std::size_t from = 0; from < rows.size(); ++from) {
    if (rows[from].size() != rows.size() || std::ranges::min(rows[from]) < 0) {
      throw InputError("an alltoall needs a count of 0 or more from each rank to each rank");
    }
    for (std::size_t to = 0; to < rows.size(); ++to) {
      sent_before_[from].push_back(sent_before_[from].back() + rows[from][to]);
      received_before_[to].push_back(received_before_[to].back() + rows[from][to]);
    }
  }
}

Count PeerCounts::longest_vector() const {
  Count longest = 0;
  for (int rank = 0; rank < ranks(); ++rank) {
    longest = std::max({longest, sent_by(rank), received_by(rank)});
  }
  return longest;
}

}  // namespace collsim
