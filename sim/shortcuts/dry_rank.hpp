#pragma once

#include "algorithms/algorithm.hpp"
#include "sim/shortcuts/tape.hpp"

namespace collsim {

/// Runs one rank's program after another with no time and no peers: every operation ends at once.
/// Of a long loop it runs the first pass, the last ones, and one that stands for the rest.
class DryRank : public Endpoint {
 public:
  explicit DryRank(const RankContext& context) : Endpoint(0), context_(&context) {}

  void run(const Script& script, const Group& group, int place) {
    begin_call(script.run(Comm(*this, group, place)));
    resume();
  }
  /// An algorithm that another rank was about to run. It stands for so many.
  void run(Comm comm, Collective collective, const Call& call, Count weight) {
    comm.endpoint_ = this;
    weight_ = weight;
    begin_call(call.choice->algorithm->method(collective)->run(comm, call));
    resume();
  }
  static int tag_of(const Comm& comm) { return comm.tag_; }
  static bool is_plain(const Comm& comm) { return comm.protocol_ == &plain_protocol; }

  /// False if a loop was left early or started a task. The weights are then wrong.
  bool has_kept_count() const { return open_.empty() && !has_spawned_in_loop_; }
  /// Of all loops so far: whether such a tape would shorten one.
  bool has_long_loop(Cut cut) const;
  /// That the programs so far have sent.
  Count messages() const { return messages_; }

 protected:
  /// For how many the operation that starts now stands.
  Count weight() const { return weight_; }

  void start_send(OperationId id, const Posting& posting) override {
    messages_ += weight_ * messages_in(*posting.protocol, posting.span.count);
    complete(id);
  }
  void start_receive(OperationId id, const Posting& /*posting*/) override { complete(id); }
  void start_reduce(OperationId id, Span /*target*/, std::span<const Span> /*sources*/,
                    const Protocol& /*protocol*/) override {
    complete(id);
  }

 private:
  static constexpr int passes_run = 2 + Passes::last_ones;

  struct Loop {
    Count number;
    int depth;
    int done = 0;
  };

  // Calls that take tickets are never rehearsed.
  int take_ticket(const Group& /*group*/) override { return 0; }
  void start_ticket_wait(OperationId id, const Group& /*group*/, int /*position*/) override {
    complete(id);
  }
  int ticket_holder(const Group& /*group*/, int position) override { return position; }

  bool may_merge_lanes(const Group& group) const override {
    return context_->merges_lanes_of(group);
  }
  Count passes_to_run(Count number, int depth) override;
  void on_end_of_pass() override;
  void on_spawn(OperationId /*task*/) override {
    has_spawned_in_loop_ = has_spawned_in_loop_ || !open_.empty();
  }

  const RankContext* context_;
  std::vector<Loop> open_;
  std::vector<Loop> seen_;
  Count weight_ = 1;
  Count messages_ = 0;
  bool has_spawned_in_loop_ = false;
};

}  // namespace collsim
