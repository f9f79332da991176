#pragma once

#include <cstdint>

namespace collsim {

/// A step starts again for a doubt above one of so many parts of its time, unless that is too
/// costly.
inline constexpr std::int64_t parts_for_doubts = 70;
/// After so many failed attempts, no call is skipped.
inline constexpr int most_attempts = 3;
/// So many messages are simulated in about a second.
inline constexpr std::int64_t affordable_messages = 1'000'000;

}  // namespace collsim
