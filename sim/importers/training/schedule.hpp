#pragma once

#include "sim/importers/training/setup.hpp"

namespace collsim::training {

enum Direction : std::uint8_t { forward, backward };

/// One micro-batch through one chunk.
struct Pass {
  int chunk = 0;
  Direction direction = forward;
  /// The chunk's first forward pass, or its last backward one.
  bool is_outermost = false;

  bool operator==(const Pass&) const = default;
};

/// Micro-batches go through a stage's chunks in groups, the largest first. A group needs one for
/// each stage to keep the pipeline busy, and the rest is spread over the groups unless the layout
/// has a short one.
int group_size(const Layout& layout, int group);

/// One forward, one backward: a stage runs ahead only as far as the pipeline is deep behind it.
/// With virtual stages it is the interleaved schedule of Narayanan et al. (2021).
std::vector<Pass> schedule_of(const Layout& layout, int stage, int most_groups = INT32_MAX);

}  // namespace collsim::training
