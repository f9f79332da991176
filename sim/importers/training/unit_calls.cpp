#include "sim/importers/training/unit_calls.hpp"

#include <utility>

namespace collsim::training {

void UnitCalls::compute(Work work) {
  line_->compute(traffic_->passes[direction_], work);
}

void UnitCalls::wait_for(const Call& call) {
  if (call && !setup_->flat_rate) compute({setup_->gpu.call_overhead.seconds()});
  line_->call(call);
}

/// The call and the work that it feeds, or that feeds it, are cut into a piece for each rank of
/// the group. So all but one piece of the work can run beside the call.
void UnitCalls::compute_beside(Work work, std::optional<NodeIndex> call, int pieces) {
  compute(work * (1 - (1.0 / pieces)));
  line_->await(call);
  compute(work * (1.0 / pieces));
}

void UnitCalls::enter_split(Work work) {
  if (overlaps_->tensor) {
    compute_beside(work, line_->start(traffic_->tensor_entry), layout_->tensor);
    return;
  }
  wait_for(traffic_->tensor_entry);
  compute(work);
}

void UnitCalls::leave_split(Work work, Weights yielded) {
  if (overlaps_->tensor) {
    compute_beside(work, line_->start(traffic_->tensor_exit), layout_->tensor);
  } else {
    compute(work);
  }
  yield_gradients_(yielded);
  if (!overlaps_->tensor) wait_for(traffic_->tensor_exit);
}

/// The backward pass mirrors the forward one, since an allgather's gradient is a reduce-scatter.
template <class Middle>
void UnitCalls::add_block(const Block& block, Direction direction, Weights weights, Middle middle) {
  if (direction == forward) compute(block.norm[forward]);
  enter_split((direction == forward ? block.first : block.last)[direction]);
  middle();
  leave_split((direction == forward ? block.last : block.first)[direction],
              direction == backward ? weights : Weights{});
  if (direction == backward) compute(block.norm[backward]);
}

/// Selective recomputation with fused attention also keeps no outputs of these kernels.
void UnitCalls::recompute_cheap(Work work, Direction direction) {
  if (direction == backward && layout_->recompute == Recompute::selective &&
      setup_->gpu.fuses_attention)
    compute(work);
}

void UnitCalls::add_attention(Direction direction) {
  recompute_cheap(attention_.norm[forward], direction);
  if (setup_->shape.kv_rank > 0) recompute_cheap(attention_.first[forward], direction);
  add_block(attention_, direction, setup_->attention_weights(), [&] {
    Work scores = attention_.middle[direction];
    if (direction == backward && layout_->recompute == Recompute::selective)
      scores = scores + attention_.middle[forward];
    const Call gradients = direction == backward ? traffic_->their_gradients : Call{};
    if (overlaps_->context) {
      // The two calls share a stream, so the second ends last.
      const std::optional<NodeIndex> gathered = line_->start(traffic_->keys_and_values);
      compute_beside(scores, gradients ? line_->start(gradients) : gathered, layout_->context);
      return;
    }
    wait_for(traffic_->keys_and_values);
    compute(scores);
    wait_for(gradients);
  });
}

/// With overlap, one of the two calls runs beside the experts, and the other beside the rest of
/// the layer, as they do when two micro-batches take turns.
void UnitCalls::add_routed_experts(Direction direction) {
  const auto work = [&] {
    line_->compute(traffic_->expert_passes[direction_], routed_[direction]);
  };
  if (!overlaps_->experts) {
    wait_for(traffic_->dispatch);
    work();
    wait_for(traffic_->combine);
    return;
  }
  line_->await(std::exchange(travelling_, {}));
  const auto beside = line_->start(direction == forward ? traffic_->combine : traffic_->dispatch);
  work();
  line_->await(beside);
  if (direction == backward) travelling_ = line_->start(traffic_->combine);
}

void UnitCalls::add_layer(Unit unit, Direction direction) {
  const bool with_experts = unit == Unit::expert_layer;
  const Block& block = with_experts ? shared_experts_ : feed_forward_;
  if (direction == forward) {
    if (with_experts && overlaps_->experts) travelling_ = line_->start(traffic_->dispatch);
    add_attention(forward);
  }
  recompute_cheap(block.norm[forward] + block.middle[forward], direction);
  add_block(block, direction, setup_->weights_of(unit) + (setup_->attention_weights() * -1), [&] {
    compute(block.middle[direction]);
    if (with_experts) add_routed_experts(direction);
  });
  if (direction == backward) add_attention(backward);
  line_->await(std::exchange(travelling_, {}));
}

void UnitCalls::add(Unit unit, Direction direction) {
  direction_ = direction;
  if (unit == Unit::embedding) {
    // Each rank looks up its part of the vocabulary.
    wait_for(direction == backward ? traffic_->tensor_entry : Call{});
    compute(embedding_[direction]);
    wait_for(direction == forward ? traffic_->tensor_exit : Call{});
    yield_gradients_(setup_->weights_of(unit));
  } else if (unit == Unit::head) {
    // The CPU waits for the loss, so the head's long kernels hide none of the layers' launches.
    if (direction == forward) line_->synchronise();
    compute(head_.norm[direction] + head_.middle[direction]);
    direction == forward ? enter_split(head_.first[forward])
                         : leave_split(head_.first[backward], setup_->weights_of(unit));
    if (direction == backward) line_->synchronise();
  } else {
    if (direction == backward && layout_->recompute == Recompute::full) add_layer(unit, forward);
    add_layer(unit, direction);
  }
}

}  // namespace collsim::training
