#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "native/shared/chunk_copy.hpp"
#include "native/shared/node_memory.hpp"
#include "native/shared/transfer_queue.hpp"

namespace collsim::native {

/// One rank's messages to and from the others of its node, which it knows by their local index.
///
/// The sender copies each chunk into a cell and posts a notice. The receiver copies it out, or
/// reduces straight from the cell, and releases the notice. A long message waits for its receive.
class NodeLink {
 public:
  NodeLink(const NodeMemory& memory, int rank);

  std::size_t chunk_bytes() const { return chunk_bytes_; }
  std::size_t eager_bytes() const { return 8 * chunk_bytes_; }

  /// A send finishes once its last chunk is in a cell.
  void send(int to, Transfer& transfer);
  void receive(int from, Transfer& transfer);
  /// Returns whether anything moved.
  bool poll();

  /// Where a chunk that a receive has `moved` lies: in its own buffer, or borrowed.
  const std::byte* view(int from, const Transfer& transfer, std::size_t offset) const;
  void give_back(int from, const Transfer& transfer, std::size_t offset);

  /// Call it while nothing moves. It copies out the chunks that hold up a starved sender, so that
  /// bounded memory never causes a deadlock. It leaves unexpected chunks that `can_wait`.
  bool relieve(const std::function<bool(const Label&)>& can_wait);

 private:
  static constexpr std::int16_t no_cell = -1;

  /// What became of a notice that has been read.
  struct Reading {
    bool held = false;
    Transfer* borrower = nullptr;  ///< null for a held chunk that no receive expects yet
    std::size_t offset = 0;
  };
  struct Stashed {
    Label label;
    std::vector<std::byte> data;
  };
  struct Peer {
    Ring* out = nullptr;
    std::uint32_t posted = 0;
    std::uint32_t reclaimed = 0;
    std::array<std::int16_t, Ring::size> cell_of{};
    TransferQueue sends;
    std::vector<Label> early_readies;

    Ring* in = nullptr;
    const std::byte* cells = nullptr;
    std::uint32_t read = 0;
    std::uint32_t released = 0;
    std::array<Reading, Ring::size> readings{};
    TransferQueue receives;
    int readies_owed = 0;
    std::vector<Stashed> stash;

    bool active = false;

    /// The index of the notice that holds this chunk of the receive, or Ring::size.
    std::uint32_t loan(const Transfer& transfer, std::size_t offset) const;
  };
  struct Cell {
    int readers = 0;
    std::uint64_t content = 0;
    std::size_t offset = 0;
  };

  void activate(Peer& peer);

  // Sending, in node_link_send.cpp.
  bool post_next(Peer& peer);
  bool has_room(Peer& peer);
  bool post_chunk(Peer& peer, Transfer& transfer);
  static void publish(Peer& peer, const Transfer& transfer, Notice::Sort sort, std::size_t bytes,
                      std::int16_t cell);
  std::int16_t fill_cell(const Transfer& transfer, std::size_t bytes);
  void reclaim(Peer& peer);
  static void clear_send(Peer& peer, const Label& label);

  // Receiving, in node_link_receive.cpp.
  const std::byte* chunk_of(const Peer& peer, const Notice& notice) const;
  bool admit(Transfer& receive, std::size_t bytes) const;
  bool read_next(Peer& peer);
  bool deliver(Peer& peer, std::uint32_t index, Transfer& transfer);
  bool take_unexpected(Peer& peer, Transfer& transfer);
  bool spill(Peer& peer, const std::function<bool(const Label&)>& can_wait);
  static void release(Peer& peer);

  NodeMemory memory_;
  std::size_t chunk_bytes_;
  Board* board_;
  std::byte* own_cells_;
  std::vector<Peer> peers_;
  std::vector<Peer*> active_;
  std::vector<Cell> cells_;
  std::vector<std::int16_t> free_cells_;
  CellWriter writer_;
  /// The last send since the last poll. Sends of the same data share their cells.
  const Transfer* last_send_ = nullptr;
  std::uint64_t contents_ = 0;
  bool blocked_ = false;
};

}  // namespace collsim::native
