#include "native/shared/node_link.hpp"

namespace collsim::native {

NodeLink::NodeLink(const NodeMemory& memory, int rank)
    : memory_(memory),
      chunk_bytes_(chunk_bytes_among(memory.ranks())),
      board_(&memory.board(rank)),
      own_cells_(memory.cells(rank)),
      peers_(memory.ranks()),
      cells_(cell_memory_per_rank / chunk_bytes_) {
  for (int other = 0; other < memory.ranks(); ++other) {
    peers_[other].out = &memory.ring(rank, other);
    peers_[other].in = &memory.ring(other, rank);
    peers_[other].cells = memory.cells(other);
    peers_[other].early_readies.reserve(Ring::size);
  }
  active_.reserve(peers_.size());
  for (std::size_t cell = 0; cell < cells_.size(); ++cell)
    free_cells_.push_back(static_cast<std::int16_t>(cell));
}

void NodeLink::activate(Peer& peer) {
  if (!std::exchange(peer.active, true)) active_.push_back(&peer);
}

bool NodeLink::poll() {
  last_send_ = nullptr;
  blocked_ = false;
  bool moved = false;
  // One chunk for each peer in turn, so that none takes all the cells.
  for (Peer* peer : active_) moved = post_next(*peer) || moved;
  for (Peer* peer : active_) moved = read_next(*peer) || moved;
  if (!moved) return false;
  std::erase_if(active_, [](Peer* peer) {
    peer->active = !peer->sends.empty() || !peer->receives.empty();
    return !peer->active;
  });
  if (board_->starved.load(std::memory_order_relaxed)) {
    board_->starved.store(false, std::memory_order_relaxed);
  }
  return true;
}

bool NodeLink::relieve(const std::function<bool(const Label&)>& can_wait) {
  if (blocked_) board_->starved.store(true, std::memory_order_relaxed);
  bool moved = false;
  for (int other = 0; other < memory_.ranks(); ++other) {
    if (!memory_.board(other).starved.load(std::memory_order_relaxed)) continue;
    while (read_next(peers_[other])) moved = true;
    moved = spill(peers_[other], can_wait) || moved;
  }
  return moved;
}

}  // namespace collsim::native
