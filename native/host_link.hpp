#pragma once

#include <memory>

#include "native/mpi/mpi_link.hpp"
#include "native/shared/node_link.hpp"

namespace collsim::native {

/// Messages in host memory, to any rank: through shared memory in the node, by MPI beyond it.
class HostLink {
 public:
  /// Collective.
  HostLink(MPI_Comm comm, int ranks_per_node, const std::string& folder, bool shared_memory = true);
  HostLink(const HostLink&) = delete;
  HostLink& operator=(const HostLink&) = delete;
  ~HostLink();

  const Ranks& ranks() const { return ranks_; }
  bool has_shared_memory() const { return node_ != nullptr; }
  /// Whether any message goes through the MPI library.
  bool uses_mpi() const { return !ranks_.on_one_node() || (ranks_.size > 1 && !node_); }
  /// Only if it has shared memory.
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
  std::size_t chunk_bytes() const { return node_ ? node_->chunk_bytes() : shortest_chunk; }
  bool is_eager(const Transfer& transfer) const {
    return node_ && transfer.bytes <= node_->eager_bytes();
  }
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

  /// Throws a RunError if a rank that shares this one's memory has died or failed.
  void check_neighbours() const;
  void announce_failure();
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
