#include <algorithm>
#include <cstring>

#include "native/shared/node_link.hpp"

namespace collsim::native {

void NodeLink::send(int to, Transfer& transfer) {
  Peer& peer = peers_[to];
  transfer.moved = 0;
  transfer.cleared = transfer.bytes <= eager_bytes();
  if (transfer.bytes <= Notice::capacity) {
    if (peer.sends.empty() && post_chunk(peer, transfer)) {
      transfer.finish();
      return;
    }
  } else {
    // Both are unfinished, so nothing can have changed the data in between.
    const bool repeats = last_send_ != nullptr && last_send_->data == transfer.data &&
                         last_send_->bytes == transfer.bytes;
    transfer.content = repeats ? contents_ : ++contents_;
    last_send_ = &transfer;
  }
  if (!transfer.cleared) {
    const auto ready = std::ranges::find(peer.early_readies, transfer.label);
    transfer.cleared = ready != peer.early_readies.end();
    if (transfer.cleared) peer.early_readies.erase(ready);
  }
  peer.sends.push(transfer);
  activate(peer);
}

void NodeLink::clear_send(Peer& peer, const Label& label) {
  Transfer* waiting =
      peer.sends.find([&](const Transfer& send) { return !send.cleared && send.label == label; });
  if (waiting == nullptr) {
    peer.early_readies.push_back(label);
  } else {
    waiting->cleared = true;
  }
}

bool NodeLink::post_next(Peer& peer) {
  if (peer.readies_owed > 0) {
    if (!has_room(peer)) return false;
    Transfer& receive = *peer.receives.find([](const Transfer& each) { return !each.cleared; });
    receive.cleared = true;
    --peer.readies_owed;
    publish(peer, receive, Notice::Sort::ready, 0, no_cell);
    return true;
  }
  Transfer* send = peer.sends.find([](const Transfer& each) { return each.cleared; });
  if (send == nullptr || !post_chunk(peer, *send)) return false;
  if (send->moved == send->bytes) {
    peer.sends.remove(*send);
    send->finish();
  }
  return true;
}

bool NodeLink::has_room(Peer& peer) {
  if (peer.posted - peer.reclaimed == Ring::size) reclaim(peer);
  if (peer.posted - peer.reclaimed < Ring::size) return true;
  blocked_ = true;
  return false;
}

bool NodeLink::post_chunk(Peer& peer, Transfer& transfer) {
  if (!has_room(peer)) return false;
  const std::size_t bytes = std::min(chunk_bytes_, transfer.bytes - transfer.moved);
  std::int16_t cell = no_cell;
  if (bytes > Notice::capacity) {
    cell = fill_cell(transfer, bytes);
    if (cell == no_cell) return false;
  } else if (bytes > 0) {
    std::memcpy(peer.out->notices[peer.posted % Ring::size].data.data(),
                transfer.data + transfer.moved, bytes);
  }
  transfer.moved += bytes;
  publish(peer, transfer,
          transfer.bytes <= eager_bytes() ? Notice::Sort::eager : Notice::Sort::cleared, bytes,
          cell);
  return true;
}

void NodeLink::publish(Peer& peer, const Transfer& transfer, Notice::Sort sort, std::size_t bytes,
                       std::int16_t cell) {
  const std::uint32_t index = peer.posted % Ring::size;
  peer.cell_of[index] = cell;
  Notice& notice = peer.out->notices[index];
  notice.label = transfer.label;
  notice.bytes = static_cast<std::uint32_t>(bytes);
  notice.cell = cell;
  notice.sort = sort;
  notice.stamp.store(++peer.posted, std::memory_order_release);
}

std::int16_t NodeLink::fill_cell(const Transfer& transfer, std::size_t bytes) {
  for (std::size_t index = 0; index < cells_.size() && active_.size() > 1; ++index) {
    Cell& cell = cells_[index];
    if (cell.content == transfer.content && cell.offset == transfer.moved && cell.readers > 0) {
      ++cell.readers;
      return static_cast<std::int16_t>(index);
    }
  }
  if (free_cells_.empty()) {
    for (Peer& peer : peers_) reclaim(peer);
  }
  if (free_cells_.empty()) {
    blocked_ = true;
    return no_cell;
  }
  const std::int16_t index = free_cells_.back();
  free_cells_.pop_back();
  cells_[index] = {1, transfer.content, transfer.moved};
  writer_.fill(own_cells_ + (index * chunk_bytes_), transfer.data + transfer.moved, bytes);
  return index;
}

void NodeLink::reclaim(Peer& peer) {
  if (peer.reclaimed == peer.posted) return;
  const std::uint32_t released = peer.out->released.load(std::memory_order_acquire);
  for (; peer.reclaimed != released; ++peer.reclaimed) {
    const std::int16_t cell = peer.cell_of[peer.reclaimed % Ring::size];
    if (cell != no_cell && --cells_[cell].readers == 0) free_cells_.push_back(cell);
  }
}

}  // namespace collsim::native
