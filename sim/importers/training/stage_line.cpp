#include "sim/importers/training/stage_line.hpp"

namespace collsim::training {

NodeIndex StageLine::follow(NodeIndex node) {
  for (const NodeIndex tail : tails_) builder_->order(tail, node);
  tails_ = {node};
  is_entering_ = false;
  return node;
}

void StageLine::close_compute() {
  if (open_seconds_ == 0) return;
  follow(builder_->add_work(open_operation_, Time::from_seconds(std::exchange(open_seconds_, 0)),
                            draw_));
}

NodeIndex StageLine::anchor() {
  close_compute();
  return tails_.size() == 1 && !is_entering_ ? tails_[0]
                                             : follow(builder_->add_join(launch_operation_));
}

void StageLine::begin_pass() {
  synchronise();
  draw_ = builder_->next_draw();
  depth_of_pass_ = depth_;
}

void StageLine::synchronise() {
  close_compute();
  await(late_launches());
  if (dispatch_ > 0) last_launch_ = anchor();
  work_ = {};
  kernels_launched_ = 0;
}

std::optional<NodeIndex> StageLine::late_launches() {
  if (depth_ != depth_of_pass_ || work_.kernels * dispatch_ <= work_.seconds) return std::nullopt;
  constexpr std::uint16_t cpu_stream = 1;
  const double kernels = work_.kernels - std::exchange(kernels_launched_, work_.kernels);
  if (kernels == 0) return last_launch_;
  const NodeIndex node = builder_->add_compute(
      launch_operation_, Time::from_seconds(kernels * dispatch_), draw_, cpu_stream);
  builder_->order(std::exchange(last_launch_, node), node);
  return node;
}

void StageLine::end_pass() {
  close_compute();
  await(late_launches());
  depth_of_pass_ = -1;
}

void StageLine::compute(int operation, Work work) {
  if (operation != open_operation_) close_compute();
  open_operation_ = operation;
  open_seconds_ += work.seconds;
  work_ = work_ + work;
}

void StageLine::call(const Call& call) {
  if (!call) return;
  close_compute();
  ++work_.kernels;
  follow(builder_->add_collective(*call));
}

std::optional<NodeIndex> StageLine::start(const Call& call, Count times) {
  if (!call || times == 0) return std::nullopt;
  const NodeIndex before = anchor();
  ++work_.kernels;
  const std::optional<NodeIndex> launch = late_launches();
  // More would exceed the builder's limit too.
  const NodeIndex node = builder_->add_collective(
      *call, static_cast<std::uint32_t>(std::min<Count>(times, INT32_MAX)));
  builder_->order(before, node);
  if (launch) builder_->order(*launch, node);
  return node;
}

void StageLine::await(std::optional<NodeIndex> node) {
  if (!node) return;
  close_compute();
  tails_.push_back(*node);
}

void StageLine::finish(int operation) {
  close_compute();
  if (tails_.size() != 1) follow(builder_->add_join(operation));
}

Work StageLine::begin_repetition(int times) {
  close_compute();
  builder_->begin_repetition(times, true);
  is_entering_ = true;
  ++depth_;
  return work_;
}

void StageLine::end_repetition(int times, Work before) {
  close_compute();
  if (is_entering_) anchor();
  follow(builder_->end_repetition());
  --depth_;
  work_ = (work_ * times) + (before * (1 - times));
}

}  // namespace collsim::training
