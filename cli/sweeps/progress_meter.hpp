#pragma once

#include <chrono>

#include "study/sweeps/sweep.hpp"

namespace collsim {

/// Shows progress on standard error: a bar on a terminal, and elsewhere a line now and then.
class ProgressMeter {
 public:
  ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter() { clear(); }

  double seconds() const;
  void show(const Progress& progress);
  /// Call it before printing anything else.
  void clear();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool has_terminal_;
  bool is_drawn_ = false;
  bool has_shown_estimate_ = false;
  double next_line_seconds_ = 2;
};

}  // namespace collsim
