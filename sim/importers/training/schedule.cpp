#include "sim/importers/training/schedule.hpp"

namespace collsim::training {
namespace {

/// Micro-batches go through a stage's chunks in groups of one for each stage. The first group also
/// takes those that are left over.
int first_group(const Layout& layout) {
  return std::min(layout.micro_batches, layout.stages + (layout.micro_batches % layout.stages));
}

std::vector<Pass> passes_in_order(const Layout& layout, int stage, Direction direction) {
  const int outermost = direction == forward ? 0 : layout.micro_batches - 1;
  std::vector<Pass> passes;
  for (int first = 0, end = first_group(layout); first < layout.micro_batches;
       first = end, end += layout.stages) {
    for (int turn = 0; turn < layout.virtual_stages; ++turn) {
      const int own = direction == forward ? turn : layout.virtual_stages - 1 - turn;
      for (int batch = first; batch < end; ++batch) {
        passes.push_back({stage + (own * layout.stages), direction, batch == outermost});
      }
    }
  }
  return passes;
}

}  // namespace

std::vector<Pass> schedule_of(const Layout& layout, int stage) {
  const std::vector<Pass> forwards = passes_in_order(layout, stage, forward);
  const std::vector<Pass> backwards = passes_in_order(layout, stage, backward);
  const auto all = static_cast<int>(forwards.size());
  int ahead = layout.stages - 1 - stage;
  if (layout.virtual_stages > 1) {
    // Too few micro-batches to fill the pipeline all go forward first.
    ahead = layout.micro_batches < layout.stages
                ? all
                : (2 * ahead) + ((layout.virtual_stages - 1) * first_group(layout));
  }
  ahead = std::min(ahead, all);
  std::vector<Pass> passes;
  passes.reserve(2 * forwards.size());
  for (int slot = 0; slot < all + ahead; ++slot) {
    if (slot < all) passes.push_back(forwards[slot]);
    if (slot >= ahead) passes.push_back(backwards[slot - ahead]);
  }
  return passes;
}

}  // namespace collsim::training
