#include "native/device/device_link.hpp"

#include <fmt/format.h>

#include <atomic>

namespace collsim::native {
namespace {

void warn_of_staging(int rank, int peer) {
  static std::atomic<bool> warned = false;
  if (warned.exchange(true)) return;
  fmt::print(
      stderr,
      "collsim: warning: rank {} cannot open rank {}'s GPU memory, so their messages go through "
      "the host, which is slower; let each rank see the node's GPUs, with peer access\n",
      rank, peer);
}

}  // namespace

void DeviceLink::await(Operation operation, Device::Stream stream) {
  device_->mark(stream);
  marked_[static_cast<int>(stream)].push_back(operation);
}

void DeviceLink::reduce(Operation operation, Reduction reduction, const Sweep& sweep) {
  if (sweep.source_count == 1) {
    copy(operation, Device::Stream::compute, sweep.target, sweep.sources[0], sweep.bytes);
    return;
  }
  device_->reduce(reduction, sweep);
  await(operation, Device::Stream::compute);
}

void DeviceLink::copy(Operation operation, Device::Stream stream, std::byte* target,
                      const std::byte* source, std::size_t bytes) {
  device_->copy(stream, target, source, bytes);
  await(operation, stream);
}

bool DeviceLink::poll() {
  bool moved = false;
  for (int stream = 0; stream < Device::streams; ++stream) {
    std::deque<Operation>& marked = marked_[stream];
    for (; !marked.empty() && device_->passed(static_cast<Device::Stream>(stream)); moved = true) {
      marked.front().finish();
      marked.pop_front();
    }
  }
  // NOLINTNEXTLINE(modernize-loop-convert): a step can append to the list.
  for (std::size_t i = 0; i < ready_.size(); ++i) {
    (this->*ready_[i]->next)(*ready_[i]);
    moved = true;
  }
  ready_.clear();
  return moved;
}

DeviceLink::Piece& DeviceLink::begin_piece(Transfer& whole, Label label) {
  if (idle_.empty()) idle_.push_back(&pieces_.emplace_back());
  Piece& piece = *idle_.back();
  idle_.pop_back();
  piece.link = this;
  piece.whole = &whole;
  piece.label = label;
  ++whole.pieces;
  return piece;
}

void DeviceLink::end_piece(Piece& piece) {
  piece.staging = {};
  idle_.push_back(&piece);
  if (--piece.whole->pieces == 0) piece.whole->finish();
}

Transfer& DeviceLink::message(Piece& piece, void* data, std::size_t bytes, Label label,
                              void (DeviceLink::*then)(Piece&)) {
  Transfer& transfer = piece.messages[label.purpose == Label::Purpose::answer ? 1 : 0];
  return transfer = {piece.before(then), static_cast<std::byte*>(data), bytes, piece.whole->peer,
                     label};
}

Label DeviceLink::reply_label(const Piece& piece, Label::Purpose purpose) {
  return {piece.label.context, piece.offer.serial, piece.label.round, purpose};
}

void DeviceLink::send(Transfer& transfer) {
  // A label of their own keeps host messages from overtaking those that wait for a copy.
  transfer.label.purpose = Label::Purpose::device;
  transfer.pieces = 0;
  if (host_->is_neighbour(transfer.peer)) {
    offer(begin_piece(transfer, transfer.label));
  } else if (gpu_aware_mpi_) {
    host_->send(transfer);
  } else {
    stage(transfer, transfer.label, true);
  }
}

void DeviceLink::receive(Transfer& transfer) {
  transfer.label.purpose = Label::Purpose::device;
  transfer.pieces = 0;
  if (host_->is_neighbour(transfer.peer)) {
    Piece& piece = begin_piece(transfer, transfer.label);
    host_->receive(
        message(piece, &piece.offer, sizeof piece.offer, piece.label, &DeviceLink::take_offer));
  } else if (gpu_aware_mpi_) {
    host_->receive(transfer);
  } else {
    stage(transfer, transfer.label, false);
  }
}

void DeviceLink::offer(Piece& piece) {
  const Transfer& whole = *piece.whole;
  Export& memory = piece.offer.memory;
  bool shared =
      (lends_buffers_ || allocator_->owns(whole.data)) && device_->share(whole.data, memory);
  const bool copies = !shared;
  if (copies) {
    piece.staging = allocator_->take(Place::device, whole.bytes);
    shared = device_->share(piece.staging.data(), memory);
    if (shared) {
      device_->copy(Device::Stream::outwards, piece.staging.data(), whole.data, whole.bytes);
    }
  }
  has_lent_ = has_lent_ || shared;
  piece.offer.serial = static_cast<std::int32_t>(++serial_);
  piece.offer.shared = shared ? 1 : 0;
  // Messages match in posting order, so no offer may overtake one that waits for its copy.
  if (copies || queued_offers_ > 0) {
    ++queued_offers_;
    await(piece.before(&DeviceLink::send_queued_offer), Device::Stream::outwards);
  } else {
    send_offer(piece);
  }
}

void DeviceLink::send_queued_offer(Piece& piece) {
  --queued_offers_;
  send_offer(piece);
}

void DeviceLink::send_offer(Piece& piece) {
  Transfer& answer = message(piece, &piece.accepted, sizeof piece.accepted,
                             reply_label(piece, Label::Purpose::answer), &DeviceLink::after_answer);
  host_->send(
      message(piece, &piece.offer, sizeof piece.offer, piece.label, &DeviceLink::after_answer));
  host_->receive(answer);
}

void DeviceLink::take_offer(Piece& piece) {
  const Transfer& whole = *piece.whole;
  const std::byte* source =
      piece.offer.shared != 0 ? device_->open(whole.peer, piece.offer.memory) : nullptr;
  piece.accepted = source != nullptr ? 1 : 0;
  if (source == nullptr) {
    warn_of_staging(host_->ranks().rank, whole.peer);
    answer_offer(piece);
    return;
  }
  copy(piece.before(&DeviceLink::answer_offer), Device::Stream::inwards, whole.data, source,
       whole.bytes);
}

void DeviceLink::answer_offer(Piece& piece) {
  host_->send(message(piece, &piece.accepted, sizeof piece.accepted,
                      reply_label(piece, Label::Purpose::answer), &DeviceLink::after_answering));
}

void DeviceLink::after_answering(Piece& piece) {
  if (piece.accepted == 0) stage(*piece.whole, reply_label(piece, Label::Purpose::fallback), false);
  end_piece(piece);
}

void DeviceLink::after_answer(Piece& piece) {
  if (piece.accepted == 0) stage(*piece.whole, reply_label(piece, Label::Purpose::fallback), true);
  end_piece(piece);
}

/// The copies share a stream, so the pieces are sent in the order in which they are received.
void DeviceLink::stage(Transfer& whole, Label label, bool sends) {
  for (std::size_t offset = 0; offset < whole.bytes; offset += piece_bytes) {
    Piece& piece = begin_piece(whole, label);
    piece.offset = offset;
    piece.bytes = std::min(piece_bytes, whole.bytes - offset);
    piece.staging = allocator_->take(Place::pinned, piece.bytes);
    if (sends) {
      copy(piece.before(&DeviceLink::send_staged), Device::Stream::outwards, piece.staging.data(),
           whole.data + offset, piece.bytes);
    } else {
      host_->receive(
          message(piece, piece.staging.data(), piece.bytes, label, &DeviceLink::copy_staged_in));
    }
  }
}

void DeviceLink::send_staged(Piece& piece) {
  host_->send(
      message(piece, piece.staging.data(), piece.bytes, piece.label, &DeviceLink::end_piece));
}

void DeviceLink::copy_staged_in(Piece& piece) {
  copy(piece.before(&DeviceLink::end_piece), Device::Stream::inwards,
       piece.whole->data + piece.offset, piece.staging.data(), piece.bytes);
}

}  // namespace collsim::native
