#pragma once

#include <cstdint>

namespace collsim {

/// After so many failed attempts, no call is skipped.
inline constexpr int most_attempts = 3;
/// So many messages are simulated in about a second.
inline constexpr std::int64_t affordable_messages = 1'000'000;
inline constexpr std::int64_t messages_of_minutes = 100 * affordable_messages;
/// In a step of more, it evens out which of them meet.
inline constexpr std::int64_t many_messages = 2'000'000;

}  // namespace collsim
