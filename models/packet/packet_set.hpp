#pragma once

#include "models/packet/fifo.hpp"
#include "models/packet/packet.hpp"

namespace collsim::packet {

/// The packets that a receiver holds. It takes one bit for each packet beyond the first gap.
class PacketSet {
 public:
  Sequence first_missing() const { return first_missing_; }
  /// One past the highest.
  Sequence end() const { return end_; }
  bool has_gap() const { return end_ != first_missing_; }

  /// False if the packet was there already.
  bool insert(Sequence sequence) {
    if (sequence != end_ || has_gap()) return insert_out_of_order(sequence);
    end_ = ++first_missing_;
    return true;
  }
  /// Bit i tells whether packet `first + i` is there.
  std::uint64_t bits_from(Sequence first) const;

 private:
  static constexpr int word_bits = 64;

  bool insert_out_of_order(Sequence sequence);
  std::uint64_t word(Sequence index) const;

  Sequence first_missing_ = 0;
  Sequence end_ = 0;
  /// From the word that holds `first_missing_`. Empty without a gap.
  Fifo<std::uint64_t, 2> words_;
};

}  // namespace collsim::packet
