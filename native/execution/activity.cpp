#include "native/execution/activity.hpp"

namespace collsim::native {

void Activity::forget_plans() {
  index_.clear();
  cache_.clear();
}

Execution& Activity::execution_for(const Shape& shape, bool recurs) {
  bool is_new = false;
  if (cache_.empty() || cache_.front().shape != shape) {
    const auto found = index_.find(shape);
    is_new = found == index_.end();
    if (is_new) {
      cache_.push_front({shape, planner_->routine(shape), nullptr});
      index_.emplace(shape, cache_.begin());
    } else {
      cache_.splice(cache_.begin(), cache_, found->second);
    }
    if (cache_.size() > capacity_) {
      index_.erase(cache_.back().shape);
      cache_.pop_back();
    }
  }
  Entry& entry = cache_.front();
  if (entry.settled) return *entry.execution;
  const Routine& routine = entry.routine;
  const bool must_run_live = routine.choice.takes_tickets();
  entry.settled = must_run_live || recurs || !is_new;
  entry.execution = entry.settled && !must_run_live
                        ? make_replay(*backend_, context_, routine, planner_->plan(routine))
                        : make_live_run(*backend_, context_, routine);
  return *entry.execution;
}

void Activity::prepare(const Invocation& invocation, bool recurs) {
  gpu_ = backend_->devices().link_for(invocation);
  // No step writes to the input.
  binding_ = {static_cast<std::byte*>(const_cast<void*>(invocation.input)),
              static_cast<std::byte*>(invocation.output), invocation.reduction};
  Shape shape = planner_->shape_of(invocation);
  slices_ = 0;
  if (const Count slice = planner_->slice(shape); shape.count > slice) {
    const Count count = std::exchange(shape.count, slice);
    slices_ = (count - 1) / slice;
    slice_bytes_ = slice * shape.element_size;
    slice_ = &execution_for(shape, true);
    shape.count = count - (slices_ * slice);
  }
  rest_ = &execution_for(shape, recurs);
}

void Activity::start() {
  started_ = 0;
  if (gpu_ == nullptr) {
    start_slice();
    return;
  }
  gate_.start(binding_);
  gpu_->await({&gate_, 0}, Device::Stream::application);
  current_ = &gate_;
}

void Activity::start_slice() {
  Binding binding = binding_;
  for (std::byte** buffer : {&binding.input, &binding.output}) {
    if (*buffer != nullptr) *buffer += started_ * slice_bytes_;
  }
  current_ = started_++ < slices_ ? slice_ : rest_;
  ++context_.label.round;
  current_->start(binding);
}

bool Activity::advance() {
  if (gpu_ != nullptr) backend_->use(*gpu_);
  const bool moved = current_->advance();
  if (!current_->done()) return moved;
  const bool has_more = started_ <= slices_;
  // The peer may have no further slice, and its next call must not be taken for one.
  if (has_more && current_->met_wrong_length) throw LengthError();
  current_ = nullptr;
  if (has_more) start_slice();
  return true;
}

}  // namespace collsim::native
