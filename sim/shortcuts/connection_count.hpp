#pragma once

#include <bit>
#include <cmath>

#include "common/base/flat_map.hpp"

namespace collsim {

/// About how many connections are on a resource, by linear counting in one word. A connection moves
/// one message at a time, so no more than that many compete.
class ConnectionCount {
 public:
  static std::uint64_t bit_of(const PairKey& connection) {
    const std::uint64_t ends = (static_cast<std::uint64_t>(connection.from) << 32) + connection.to;
    return std::uint64_t{1} << (scramble(scramble(ends) + connection.label) % bits);
  }

  void add(std::uint64_t bit) {
    if ((seen_ & bit) != 0) return;
    seen_ |= bit;
    const auto share_unseen = [](int seen) { return 1 - (static_cast<float>(seen) / bits); };
    count_ = std::log(share_unseen(std::popcount(seen_))) / std::log(share_unseen(1));
  }
  /// Infinite from a few hundred on.
  float count() const { return count_; }

 private:
  static constexpr int bits = 64;

  std::uint64_t seen_ = 0;
  float count_ = 0;
};

}  // namespace collsim
