#include <algorithm>

#include "native/length_error.hpp"
#include "native/shared/node_link.hpp"

namespace collsim::native {

const std::byte* NodeLink::chunk_of(const Peer& peer, const Notice& notice) const {
  return notice.cell == no_cell ? notice.data.data() : peer.cells + (notice.cell * chunk_bytes_);
}

/// Counts a chunk as moved, and returns whether it is as long as expected.
bool NodeLink::admit(Transfer& receive, std::size_t bytes) const {
  if (bytes == std::min(chunk_bytes_, receive.bytes - receive.moved)) {
    receive.moved += bytes;
    return true;
  }
  // Where both ends have a single chunk, dropping it leaves the ranks in step.
  if (std::max(bytes, receive.bytes) >= chunk_bytes_) throw LengthError();
  receive.note_wrong_length();
  receive.moved = receive.bytes;
  return false;
}

void NodeLink::receive(int from, Transfer& transfer) {
  Peer& peer = peers_[from];
  transfer.moved = 0;
  transfer.cleared = transfer.bytes <= eager_bytes();
  if (!transfer.cleared) {
    ++peer.readies_owed;
  } else if (take_unexpected(peer, transfer)) {
    transfer.finish();
    return;
  }
  peer.receives.push(transfer);
  activate(peer);
}

/// Returns whether that completes the receive. The stash is older than the ring.
bool NodeLink::take_unexpected(Peer& peer, Transfer& transfer) {
  for (auto chunk = peer.stash.begin(); chunk != peer.stash.end();) {
    if (chunk->label != transfer.label) {
      ++chunk;
      continue;
    }
    std::byte* place = transfer.data + transfer.moved;
    if (admit(transfer, chunk->data.size())) std::ranges::copy(chunk->data, place);
    chunk = peer.stash.erase(chunk);
    if (transfer.moved == transfer.bytes) return true;
  }
  for (std::uint32_t number = peer.released; number != peer.read; ++number) {
    const std::uint32_t index = number % Ring::size;
    const Reading& reading = peer.readings[index];
    if (reading.held && reading.borrower == nullptr &&
        peer.in->notices[index].label == transfer.label && deliver(peer, index, transfer)) {
      return true;
    }
  }
  return false;
}

bool NodeLink::read_next(Peer& peer) {
  const std::uint32_t index = peer.read % Ring::size;
  const Notice& notice = peer.in->notices[index];
  if (notice.stamp.load(std::memory_order_acquire) != peer.read + 1) return false;
  ++peer.read;
  if (notice.sort == Notice::Sort::ready) {
    clear_send(peer, notice.label);
    release(peer);
    return true;
  }
  // Short messages may overtake long ones, which is harmless: both ends know which is which.
  Transfer* receive = peer.receives.find([&](const Transfer& each) {
    return each.label == notice.label &&
           (each.bytes <= eager_bytes()) == (notice.sort == Notice::Sort::eager);
  });
  if (receive == nullptr) {
    peer.readings[index] = {.held = true};
  } else if (deliver(peer, index, *receive)) {
    peer.receives.remove(*receive);
    receive->finish();
  }
  return true;
}

/// Returns whether it was the last chunk.
bool NodeLink::deliver(Peer& peer, std::uint32_t index, Transfer& transfer) {
  const Notice& notice = peer.in->notices[index];
  const std::size_t offset = transfer.moved;
  const bool has_data = admit(transfer, notice.bytes) && notice.bytes > 0;
  if (transfer.may_borrow && has_data) {
    peer.readings[index] = {true, &transfer, offset};
  } else {
    if (has_data) copy_chunk(transfer.data + offset, chunk_of(peer, notice), notice.bytes);
    peer.readings[index] = {};
    release(peer);
  }
  return transfer.moved == transfer.bytes;
}

void NodeLink::release(Peer& peer) {
  const std::uint32_t before = peer.released;
  while (peer.released != peer.read && !peer.readings[peer.released % Ring::size].held) {
    ++peer.released;
  }
  if (peer.released != before) peer.in->released.store(peer.released, std::memory_order_release);
}

std::uint32_t NodeLink::Peer::loan(const Transfer& transfer, std::size_t offset) const {
  for (std::uint32_t number = released; number != read; ++number) {
    const Reading& reading = readings[number % Ring::size];
    if (reading.borrower == &transfer && reading.offset == offset) return number % Ring::size;
  }
  return Ring::size;
}

const std::byte* NodeLink::view(int from, const Transfer& transfer, std::size_t offset) const {
  const Peer& peer = peers_[from];
  const std::uint32_t index = peer.loan(transfer, offset);
  return index == Ring::size ? transfer.data + offset : chunk_of(peer, peer.in->notices[index]);
}

void NodeLink::give_back(int from, const Transfer& transfer, std::size_t offset) {
  Peer& peer = peers_[from];
  const std::uint32_t index = peer.loan(transfer, offset);
  if (index == Ring::size) return;
  peer.readings[index] = {};
  release(peer);
}

bool NodeLink::spill(Peer& peer, const std::function<bool(const Label&)>& can_wait) {
  const std::uint32_t before = peer.released;
  for (std::uint32_t number = peer.released; number != peer.read; ++number) {
    Reading& reading = peer.readings[number % Ring::size];
    if (!reading.held) continue;
    const Notice& notice = peer.in->notices[number % Ring::size];
    const std::byte* chunk = chunk_of(peer, notice);
    if (reading.borrower != nullptr) {
      copy_chunk(reading.borrower->data + reading.offset, chunk, notice.bytes);
    } else if (can_wait(notice.label)) {
      break;
    } else {
      peer.stash.push_back({notice.label, {chunk, chunk + notice.bytes}});
    }
    reading = {};
  }
  release(peer);
  return peer.released != before;
}

}  // namespace collsim::native
