#pragma once

#include <cstdint>

namespace collsim {

/// By default, no step keeps a doubt of more than one of so many parts of its time.
inline constexpr std::int64_t parts_for_doubts = 70;
/// So many messages are simulated in about a second.
inline constexpr std::int64_t affordable_messages = 1'000'000;

}  // namespace collsim
