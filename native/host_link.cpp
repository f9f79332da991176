#include "native/host_link.hpp"

#include <fmt/format.h>

namespace collsim::native {

HostLink::HostLink(MPI_Comm comm, int ranks_per_node, const std::string& folder, bool shared_memory)
    : ranks_(comm, ranks_per_node),
      segment_(std::make_shared<Segment>(shared_memory ? ranks_.share_memory(folder) : Segment())),
      memory_(static_cast<int>(ranks_.neighbours.size()), segment_->data()),
      mpi_(ranks_.all.get()) {
  if (shared_memory && memory_.ranks() > 1)
    node_ = std::make_unique<NodeLink>(memory_, ranks_.local_index[ranks_.rank]);
}

HostLink::~HostLink() {
  // A rank that an error ends has not left in order, and the others must not wait for it.
  if (node_ && std::uncaught_exceptions() == 0) {
    memory_.board(ranks_.local_index[ranks_.rank]).has_left = true;
  }
}

void HostLink::announce_failure() {
  if (node_) memory_.board(ranks_.local_index[ranks_.rank]).has_failed = true;
}

void HostLink::check_neighbours() const {
  if (!node_) return;
  for (const int other : ranks_.neighbours) {
    const int local = ranks_.local_index[other];
    if (memory_.board(local).has_failed) {
      throw RunError(fmt::format("rank {} has met an error, so the call cannot finish", other));
    }
    if (other != ranks_.rank && !segment_->sees_sign_of_life(local) &&
        !memory_.board(local).has_left) {
      throw RunError(fmt::format("rank {} has died, so the call cannot finish", other));
    }
  }
}

std::function<bool()> HostLink::watch_departures() const {
  if (!node_) return [] { return true; };
  // The segment holds this rank's sign of life, which must go if an error ends it.
  if (std::uncaught_exceptions() > 0) return [] { return false; };
  return [segment = segment_, memory = memory_, own = ranks_.local_index[ranks_.rank]] {
    for (int local = 0; local < memory.ranks(); ++local) {
      if (local != own && !memory.board(local).has_left && segment->sees_sign_of_life(local))
        return false;
    }
    return true;
  };
}

}  // namespace collsim::native
