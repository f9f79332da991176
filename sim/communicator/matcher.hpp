#pragma once

#include <optional>

#include "common/base/keyed_queues.hpp"
#include "common/base/pool.hpp"

namespace collsim {

/// Pairs sends with receives by sender, receiver and tag. Both sides match in posting order, as in
/// MPI. The caller knows each of them by a ticket of its own choice.
class Matcher {
 public:
  /// Wildcards, for the key of a receive.
  static constexpr int any_sender = INT32_MAX;
  static constexpr std::uint32_t any_tag = UINT32_MAX;

  /// A pattern says what a key leaves open: the sender with bit 0, and the tag with bit 1.
  static constexpr int patterns = 4;
  /// Bit p is set for pattern p.
  using PatternSet = std::uint8_t;
  static constexpr PatternSet only_exact = 1;

  static int pattern_of(const PairKey& key) {
    return (key.from == any_sender ? 1 : 0) + (key.label == any_tag ? 2 : 0);
  }
  static PairKey widened(const PairKey& key, int pattern) {
    return {(pattern & 1) != 0 ? any_sender : key.from, key.to,
            (pattern & 2) != 0 ? any_tag : key.label};
  }

  struct Posting {
    PairKey key;
    std::uint32_t ticket = 0;
    bool is_send = false;
  };

  Matcher() = default;
  /// Takes the patterns of each receiver's receives. Receivers beyond the list use no wildcard.
  explicit Matcher(std::vector<PatternSet> in_use) : in_use_(std::move(in_use)) {}

  /// Each returns the ticket of the other side if that is there already, and otherwise waits.
  std::optional<std::uint32_t> post_send(const PairKey& key, std::uint32_t ticket) {
    return has_wildcards(key) ? post_wild_send(key, ticket) : post_exact({key, ticket, true});
  }
  std::optional<std::uint32_t> post_receive(const PairKey& key, std::uint32_t ticket) {
    return has_wildcards(key) ? post_wild_receive(key, ticket) : post_exact({key, ticket, false});
  }

  /// What still waits for its other side, in no set order.
  std::vector<Posting> unmatched() const;

 private:
  /// A send has an entry in the queue of each pattern that its receiver uses. When one is matched,
  /// the others stay behind, closed, until a receive comes across them.
  struct Entry {
    Posting posting;
    bool is_open = false;
    bool is_copy = false;
    /// The entries of one send form a ring.
    std::uint32_t sibling = 0;
    /// Orders the receives of different patterns.
    std::uint32_t turn = 0;
  };

  bool has_wildcards(const PairKey& key) const {
    return std::cmp_less(key.to, in_use_.size()) && in_use_[key.to] > only_exact;
  }
  std::uint32_t add(const Posting& posting) {
    const std::uint32_t index = entries_.acquire();
    entries_[index] = {posting, true, false, index};
    return index;
  }
  std::uint32_t remove(std::uint32_t index) {
    entries_[index].is_open = false;
    entries_.release(index);
    return entries_[index].posting.ticket;
  }
  std::optional<std::uint32_t> post_exact(const Posting& posting) {
    const std::uint32_t other = queues_.take_or_push(
        posting.key,
        [&](std::uint32_t oldest) { return entries_[oldest].posting.is_send != posting.is_send; },
        [&] { return add(posting); });
    return other == KeyedQueues::none ? std::nullopt : std::optional(remove(other));
  }
  std::optional<std::uint32_t> post_wild_send(const PairKey& key, std::uint32_t ticket);
  std::optional<std::uint32_t> post_wild_receive(const PairKey& key, std::uint32_t ticket);

  std::vector<PatternSet> in_use_;
  /// A queue holds sends or receives, never both.
  KeyedQueues queues_;
  Pool<Entry> entries_;
  std::uint32_t turns_ = 0;
};

}  // namespace collsim
