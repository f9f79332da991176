#pragma once

#include <memory>

#include "native/mpi/mpi_link.hpp"
#include "native/shared/node_link.hpp"

namespace collsim::native {

/// Messages in host memory, to any rank: through shared memory in the node, by MPI beyond it.
class HostLink {
 public:
  /// Collective.
  HostLink(MPI_Comm comm, int ranks_per_node, const std::string& folder);
  HostLink(const HostLink&) = delete;
  HostLink& operator=(const HostLink&) = delete;
  ~HostLink();

  const Ranks& ranks() const { return ranks_; }
  /// Only where the node has several ranks.
  const NodeMemory& memory() const { return memory_; }
  MpiLink& mpi() { return mpi_; }
  bool is_neighbour(int rank) const { return ranks_.local_index[rank] >= 0 && node_; }

  void send(Transfer& transfer) {
    if (is_neighbour(transfer.peer)) {
      node_->send(ranks_.local_index[transfer.peer], transfer);
    } else {
      mpi_.send(transfer);
    }
  }
  void receive(Transfer& transfer) {
    if (is_neighbour(transfer.peer)) {
      node_->receive(ranks_.local_index[transfer.peer], transfer);
    } else {
      mpi_.receive(transfer);
    }
  }
  bool poll() {
    const bool moved = node_ && node_->poll();
    return mpi_.poll() || moved;
  }

  // As in NodeLink.
  const std::byte* view(const Transfer& receive, std::size_t offset) const {
    if (!is_neighbour(receive.peer)) return receive.data + offset;
    return node_->view(ranks_.local_index[receive.peer], receive, offset);
  }
  void give_back(const Transfer& receive, std::size_t offset) {
    if (is_neighbour(receive.peer))
      node_->give_back(ranks_.local_index[receive.peer], receive, offset);
  }
  bool relieve(const std::function<bool(const Label&)>& can_wait) {
    return node_ && node_->relieve(can_wait);
  }

  /// Throws a RunError if a rank of this node has died.
  void check_neighbours() const;
  /// Returns a test that outlives this link: whether the node's other ranks have all ended theirs.
  std::function<bool()> watch_departures() const;

 private:
  Ranks ranks_;
  std::shared_ptr<const Segment> segment_;
  NodeMemory memory_;
  std::unique_ptr<NodeLink> node_;
  MpiLink mpi_;
};

}  // namespace collsim::native
