#include "sim/communicator/matcher.hpp"

namespace collsim {

std::optional<std::uint32_t> Matcher::post_wild_send(const PairKey& key, std::uint32_t ticket) {
  const auto is_used = [&](int pattern) { return (in_use_[key.to] >> pattern & 1) != 0; };
  std::uint32_t oldest = KeyedQueues::none;
  for (int pattern = 0; pattern < patterns; ++pattern) {
    if (!is_used(pattern)) continue;
    const std::uint32_t first = queues_.first(widened(key, pattern));
    if (first == KeyedQueues::none || entries_[first].posting.is_send) continue;
    if (oldest == KeyedQueues::none || entries_[first].turn < entries_[oldest].turn) oldest = first;
  }
  if (oldest != KeyedQueues::none) {
    queues_.pop(entries_[oldest].posting.key);
    return remove(oldest);
  }

  std::optional<std::uint32_t> original;
  for (int pattern = 0; pattern < patterns; ++pattern) {
    if (!is_used(pattern)) continue;
    const std::uint32_t index = add({key, ticket, true});
    queues_.push(widened(key, pattern), index);
    if (original) {
      entries_[index].is_copy = true;
      entries_[index].sibling = std::exchange(entries_[*original].sibling, index);
    } else {
      original = index;
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> Matcher::post_wild_receive(const PairKey& key, std::uint32_t ticket) {
  std::uint32_t first = queues_.first(key);
  for (; first != KeyedQueues::none && !entries_[first].is_open; first = queues_.pop(key)) {
    entries_.release(first);
  }
  if (first == KeyedQueues::none || !entries_[first].posting.is_send) {
    const std::uint32_t index = add({key, ticket, false});
    entries_[index].turn = turns_++;
    queues_.push(key, index);
    return std::nullopt;
  }
  for (std::uint32_t other = entries_[first].sibling; other != first;
       other = entries_[other].sibling) {
    entries_[other].is_open = false;
  }
  queues_.pop(key);
  return remove(first);
}

std::vector<Matcher::Posting> Matcher::unmatched() const {
  std::vector<Posting> open;
  if (entries_.in_use() == 0) return open;
  for (std::uint32_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.is_open && !entry.is_copy) open.push_back(entry.posting);
  }
  return open;
}

}  // namespace collsim
