#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "common/base/prefetch.hpp"

namespace collsim {

/// Two ends and a label, such as sender, receiver and tag. None is negative.
struct PairKey {
  int from = -1;
  int to = 0;
  std::uint32_t label = 0;

  bool operator==(const PairKey&) const = default;
};

/// A hash map for keys that come and go with every message. Unlike the standard one, it allocates
/// only to grow. Inserting and erasing invalidate pointers.
template <class T>
class FlatMap {
 public:
  struct Entry {
    PairKey key;
    T value{};
  };

  Entry* find(const PairKey& key) {
    Entry& entry = probe(key);
    return is_free(entry) ? nullptr : &entry;
  }

  /// The key's entry, and whether it is new.
  std::pair<Entry*, bool> insert(const PairKey& key) {
    if (3 * size_ > mask_ + 1) [[unlikely]]
      grow();
    Entry& entry = probe(key);
    if (!is_free(entry)) return {&entry, false};
    entry = {key, {}};
    ++size_;
    return {&entry, true};
  }

  /// Moves later entries into the gap, so that no tombstones build up.
  void erase(Entry* entry) {
    auto gap = static_cast<std::size_t>(entry - entries_.data());
    for (std::size_t i = (gap + 1) & mask_; !is_free(entries_[i]); i = (i + 1) & mask_) {
      if (((i - home(entries_[i].key)) & mask_) < ((i - gap) & mask_)) continue;
      entries_[gap] = entries_[i];
      gap = i;
    }
    entries_[gap].key.from = -1;
    --size_;
  }

  void prefetch(const PairKey& key) const { collsim::prefetch(entries_[home(key)]); }

  std::size_t size() const { return size_; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_) {
      if (!is_free(entry)) visit(entry.key, entry.value);
    }
  }

 private:
  static bool is_free(const Entry& entry) { return entry.key.from < 0; }

  std::size_t home(const PairKey& key) const {
    // Neighbours that send equally far get nearby entries, which spares the cache.
    const std::uint64_t mixed =
        (static_cast<std::uint64_t>(key.to - key.from) * 0xbf58476d1ce4e5b9) +
        (key.label * std::uint64_t{0x94d049bb133111eb});
    return ((mixed >> 32) + (static_cast<std::size_t>(key.from) * 3)) & mask_;
  }

  Entry& probe(const PairKey& key) {
    std::size_t i = home(key);
    while (!is_free(entries_[i]) && entries_[i].key != key) i = (i + 1) & mask_;
    return entries_[i];
  }

  [[gnu::noinline]] void grow() {
    const std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    mask_ = entries_.size() - 1;
    for (const Entry& entry : old) {
      if (!is_free(entry)) probe(entry.key) = entry;
    }
  }

  std::size_t mask_ = 15;
  std::size_t size_ = 0;
  std::vector<Entry> entries_ = std::vector<Entry>(mask_ + 1);
};

}  // namespace collsim
