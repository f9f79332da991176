#pragma once

#include "algorithms/choosers/rules.hpp"

namespace collsim::native {

/// What the environment asks of the preloaded library.
struct Preferences {
  enum class Take : std::uint8_t { repeatable, faster, always, never };

  /// Throws an InputError for a bad value.
  static Preferences from_environment();
  /// Equal for equal preferences, as far as they affect what a rank sends.
  std::string text() const;

  Take take = Take::repeatable;
  std::string algorithm;
  Rules rules{};
  /// What is amiss in the rules, but no reason to end the job.
  std::string warning{};
  int ranks_per_node = 0;
  bool takes_device_memory = false;
  bool reports = false;
};

/// This process's, which are read at the first call. Throws an InputError for a bad value.
const Preferences& preferences();

}  // namespace collsim::native
