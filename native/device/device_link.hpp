#pragma once

#include <deque>

#include "native/device/allocator.hpp"
#include "native/host_link.hpp"

namespace collsim::native {

/// Operations on device memory. A message takes the first of these ways that is open to it:
///
/// - In a node, the sender offers a handle, and the receiver copies from the sender's memory.
///   Data that lie in a buffer which cannot or must not be lent are first copied to scratch.
/// - Between nodes, an MPI library that takes device memory gets it.
/// - Otherwise it is staged through pinned memory, in pieces, so that copies overlap transfers.
class DeviceLink {
 public:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20;

  /// All ranks must agree on `gpu_aware_mpi`. `lends_buffers` is Options::lend_device_buffers.
  DeviceLink(Device& device, HostLink& host, Allocator& allocator, bool gpu_aware_mpi,
             bool lends_buffers)
      : device_(&device),
        host_(&host),
        allocator_(&allocator),
        gpu_aware_mpi_(gpu_aware_mpi),
        lends_buffers_(lends_buffers) {}

  Device& device() const { return *device_; }
  /// Whether a peer may have some of this device's memory open.
  bool has_lent() const { return has_lent_; }
  void forget_loans() { has_lent_ = false; }

  /// Finishes once the stream has done all that it has now.
  void await(Operation operation, Device::Stream stream);
  void send(Transfer& transfer);
  void receive(Transfer& transfer);
  void reduce(Operation operation, Reduction reduction, const Sweep& sweep);
  void copy(Operation operation, Device::Stream stream, std::byte* target, const std::byte* source,
            std::size_t bytes);
  bool poll();

 private:
  struct Offer {
    Export memory;
    std::int32_t serial = 0;  ///< the tag of the answer, and of the data if they must be staged
    std::int32_t shared = 0;
  };

  /// A part of a transfer, on its way through several operations.
  struct Piece final : Owner {
    void finished(int /*id*/) override {
      if (--awaited == 0) link->ready_.push_back(this);
    }
    /// An operation after which, and after any others still open, `then` runs.
    Operation before(void (DeviceLink::*then)(Piece&)) {
      next = then;
      ++awaited;
      return {this, 0};
    }

    DeviceLink* link = nullptr;
    void (DeviceLink::*next)(Piece&) = nullptr;
    int awaited = 0;
    Transfer* whole = nullptr;
    Label label;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    Block staging;
    Offer offer;
    std::int32_t accepted = 0;
    std::array<Transfer, 2> messages;
  };

  Piece& begin_piece(Transfer& whole, Label label);
  void end_piece(Piece& piece);
  static Transfer& message(Piece& piece, void* data, std::size_t bytes, Label label,
                           void (DeviceLink::*then)(Piece&));
  static Label reply_label(const Piece& piece, Label::Purpose purpose);

  void stage(Transfer& whole, Label label, bool sends);
  void send_staged(Piece& piece);
  void copy_staged_in(Piece& piece);

  void offer(Piece& piece);
  void send_queued_offer(Piece& piece);
  void send_offer(Piece& piece);
  void take_offer(Piece& piece);
  void answer_offer(Piece& piece);
  void after_answering(Piece& piece);
  void after_answer(Piece& piece);

  Device* device_;
  HostLink* host_;
  Allocator* allocator_;
  bool gpu_aware_mpi_;
  bool lends_buffers_;
  bool has_lent_ = false;
  int queued_offers_ = 0;
  std::uint32_t serial_ = 0;
  std::array<std::deque<Operation>, Device::streams> marked_;
  std::deque<Piece> pieces_;
  std::vector<Piece*> idle_;
  std::vector<Piece*> ready_;
};

}  // namespace collsim::native
