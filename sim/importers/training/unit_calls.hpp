#pragma once

#include <functional>

#include "sim/importers/training/kernels.hpp"
#include "sim/importers/training/stage_line.hpp"
#include "sim/importers/training/traffic.hpp"

namespace collsim::training {

/// Adds the computations of a layer, the embedding or the head to a stage's line, with the tensor,
/// context and expert calls between them.
class UnitCalls {
 public:
  /// `yield_gradients` hears of each set of weights whose gradients a backward pass has finished.
  UnitCalls(const Setup& setup, const Traffic& traffic, const Kernels& kernels, StageLine& line,
            std::function<void(Weights)> yield_gradients)
      : setup_(&setup),
        layout_(&setup.layout),
        overlaps_(&setup.overlaps),
        traffic_(&traffic),
        kernels_(&kernels),
        line_(&line),
        yield_gradients_(std::move(yield_gradients)) {}

  void add(Unit unit, Direction direction);

 private:
  using Call = Traffic::Call;

  void compute(Work work);
  void wait_for(const Call& call);
  void compute_beside(Work work, std::optional<NodeIndex> call, int pieces);
  void enter_split(Work work);
  void leave_split(Work work, Weights yielded);
  template <class Middle>
  void add_block(const Block& block, Direction direction, Weights weights, Middle middle);
  void recompute_cheap(Work work, Direction direction);
  void add_attention(Direction direction);
  void add_routed_experts(Direction direction);
  void add_layer(Unit unit, Direction direction);

  const Setup* setup_;
  const Layout* layout_;
  const Overlaps* overlaps_;
  const Traffic* traffic_;
  const Kernels* kernels_;
  StageLine* line_;
  std::function<void(Weights)> yield_gradients_;
  Works embedding_ = kernels_->embedding();
  Block attention_ = kernels_->attention();
  Block feed_forward_ = kernels_->feed_forward(false);
  Block shared_experts_ = kernels_->feed_forward(true);
  Works routed_ = kernels_->routed_experts();
  Block head_ = kernels_->head();
  /// Of the pass. A backward one may recompute a layer forward.
  Direction direction_ = forward;
  /// Tokens that are on their way to or from experts.
  std::optional<NodeIndex> travelling_;
};

}  // namespace collsim::training
