#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "native/operation.hpp"

namespace collsim::native {

/// Processors fetch cache lines in pairs, so what different ranks write lies this far apart.
inline constexpr std::size_t apart = 128;

/// A message travels in chunks. Each lies in a cell of its sender's.
inline constexpr std::size_t cell_memory_per_rank = std::size_t{512} * 1024;
inline constexpr int most_cells = 32;
inline constexpr std::size_t shortest_chunk = cell_memory_per_rank / most_cells;

/// Long chunks copy faster, but a rank that sends to all the others needs two cells for each.
constexpr std::size_t chunk_bytes_among(int ranks) {
  return cell_memory_per_rank /
         std::bit_ceil(static_cast<unsigned>(std::clamp(2 * ranks, 8, most_cells)));
}

/// One cache line that announces a chunk, or that a receive is ready.
struct alignas(64) Notice {
  enum class Sort : std::uint8_t { eager, cleared, ready };
  static constexpr std::size_t capacity = 40;

  /// The notice's number in its ring, from 1. Storing it publishes the rest.
  std::atomic<std::uint32_t> stamp;
  Label label;
  std::uint32_t bytes;
  std::int16_t cell;
  Sort sort;
  /// A chunk that fits needs no cell.
  alignas(8) std::array<std::byte, capacity> data;
};
static_assert(sizeof(Notice) == 64);

/// Notices from one rank to another. The counters wrap around.
struct Ring {
  static constexpr std::uint32_t size = 16;

  /// How many the receiver has finished with, cells included.
  alignas(apart) std::atomic<std::uint32_t> released;
  alignas(apart) std::array<Notice, size> notices;
};

/// What a rank tells all the others. Only it writes here.
struct Board {
  alignas(apart) std::atomic<std::uint32_t> barrier_counter;
  /// It cannot send until receivers release notices.
  alignas(apart) std::atomic<bool> starved;
  std::atomic<bool> has_left;
  /// An error has put it out of step, and it takes part in no further call.
  std::atomic<bool> has_failed;
};

/// Where one group of ranks takes its tickets.
struct alignas(apart) TicketDesk {
  std::uint64_t key;  ///< 0 while the desk is free. Guarded, like `users`, by Header::desks_locked.
  int users;
  std::atomic<std::uint64_t> taken;
};

/// The layout of a node's segment. It starts as zeros. Its ranks count from 0.
class NodeMemory {
 public:
  static constexpr int desk_count = 256;
  struct alignas(apart) Header {
    std::uint64_t identity;
    std::atomic<bool> desks_locked;
  };

  explicit NodeMemory(int ranks, std::byte* base = nullptr)
      : base_(base),
        ranks_(ranks),
        desk_bytes_(round_up(sizeof(TicketDesk) + (2 * sizeof(std::uint64_t) * ranks), apart)),
        common_bytes_(round_up(sizeof(Header) + (desk_count * desk_bytes_), page)),
        cells_offset_(round_up(sizeof(Board) + (ranks * sizeof(Ring)), page)) {}

  int ranks() const { return ranks_; }
  /// A common part comes first, and then a part for each rank, with what it writes.
  std::size_t start_of(int rank) const {
    return common_bytes_ + (rank * (cells_offset_ + cell_memory_per_rank));
  }
  std::size_t bytes() const { return start_of(ranks_); }

  Header& header() const { return at<Header>(0); }
  TicketDesk& desk(int index) const { return at<TicketDesk>(desk_offset(index)); }
  /// Two for each rank of the node.
  std::atomic<std::uint64_t>* holders(int desk) const {
    return &at<std::atomic<std::uint64_t>>(desk_offset(desk) + sizeof(TicketDesk));
  }
  Board& board(int rank) const { return at<Board>(start_of(rank)); }
  Ring& ring(int from, int to) const {
    return at<Ring>(start_of(from) + sizeof(Board) + (to * sizeof(Ring)));
  }
  std::byte* cells(int rank) const { return base_ + start_of(rank) + cells_offset_; }

 private:
  static constexpr std::size_t page = 4096;
  static constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
    return (bytes + unit - 1) / unit * unit;
  }
  std::size_t desk_offset(int index) const { return sizeof(Header) + (index * desk_bytes_); }
  template <class T>
  T& at(std::size_t offset) const {
    return *reinterpret_cast<T*>(base_ + offset);
  }

  std::byte* base_;
  int ranks_;
  std::size_t desk_bytes_;
  std::size_t common_bytes_;
  std::size_t cells_offset_;
};

}  // namespace collsim::native
