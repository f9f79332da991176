#include "sim/importers/training/schedule.hpp"

namespace collsim::training {
namespace {

/// A short group keeps the places of the micro-batches that it lacks, and those stay empty.
std::vector<std::optional<Pass>> passes_in_order(const Layout& layout, int stage,
                                                 Direction direction, int most_groups) {
  const int outermost = direction == forward ? 0 : layout.micro_batches - 1;
  std::vector<std::optional<Pass>> passes;
  for (int group = 0, first = 0; first < layout.micro_batches && group < most_groups; ++group) {
    const int end = first + group_size(layout, group);
    for (int turn = 0; turn < layout.virtual_stages; ++turn) {
      const int own = direction == forward ? turn : layout.virtual_stages - 1 - turn;
      for (int batch = first; batch < end; ++batch) {
        const Pass pass{stage + (own * layout.stages), direction, batch == outermost};
        passes.push_back(batch < layout.micro_batches ? std::optional(pass) : std::nullopt);
      }
    }
    first = end;
  }
  return passes;
}

}  // namespace

int group_size(const Layout& layout, int group) {
  const int groups = layout.micro_batches / layout.stages;
  if (groups == 0 || layout.virtual_stages == 1 || layout.has_short_group) return layout.stages;
  return (layout.micro_batches / groups) + (group < layout.micro_batches % groups ? 1 : 0);
}

std::vector<Pass> schedule_of(const Layout& layout, int stage, int most_groups) {
  const auto forwards = passes_in_order(layout, stage, forward, most_groups);
  const auto backwards = passes_in_order(layout, stage, backward, most_groups);
  const auto all = static_cast<int>(forwards.size());
  int ahead = layout.stages - 1 - stage;
  if (layout.virtual_stages > 1)
    ahead = (2 * ahead) + ((layout.virtual_stages - 1) * group_size(layout, 0));
  ahead = std::min(ahead, all);
  std::vector<Pass> passes;
  passes.reserve(2 * forwards.size());
  const auto add = [&](const std::optional<Pass>& pass) {
    if (pass) passes.push_back(*pass);
  };
  for (int slot = 0; slot < all + ahead; ++slot) {
    if (slot < all) add(forwards[slot]);
    if (slot >= ahead) add(backwards[slot - ahead]);
  }
  return passes;
}

}  // namespace collsim::training
