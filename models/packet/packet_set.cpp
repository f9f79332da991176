#include "models/packet/packet_set.hpp"

#include <algorithm>
#include <bit>

namespace collsim::packet {

std::uint64_t PacketSet::word(Sequence index) const {
  const Sequence first_index = first_missing_ / word_bits;
  if (index < first_index) return UINT64_MAX;
  const auto offset = static_cast<std::size_t>(index - first_index);
  if (offset < words_.size()) return words_[offset];
  return offset == 0 ? (std::uint64_t{1} << (first_missing_ % word_bits)) - 1 : 0;
}

std::uint64_t PacketSet::bits_from(Sequence first) const {
  const Sequence index = first / word_bits;
  const auto shift = static_cast<int>(first % word_bits);
  if (shift == 0) return word(index);
  return (word(index) >> shift) | (word(index + 1) << (word_bits - shift));
}

bool PacketSet::insert_out_of_order(Sequence sequence) {
  const std::uint64_t bit = std::uint64_t{1} << (sequence % word_bits);
  if (sequence < first_missing_) return false;

  Sequence first_index = first_missing_ / word_bits;
  const auto offset = static_cast<std::size_t>((sequence / word_bits) - first_index);
  if (words_.empty()) words_.push_back(word(first_index));
  while (words_.size() <= offset) words_.push_back(0);
  if ((words_[offset] & bit) != 0) return false;
  words_[offset] |= bit;
  end_ = std::max(end_, sequence + 1);
  if (sequence != first_missing_) return true;

  for (; !words_.empty() && words_.front() == UINT64_MAX; ++first_index) words_.pop_front();
  first_missing_ =
      (first_index * word_bits) + (words_.empty() ? 0 : std::countr_one(words_.front()));
  if (!has_gap()) words_.clear();
  return true;
}

}  // namespace collsim::packet
