// The short form: a transformer's training step, from its size and its parallelism. Ranks count
// through the tensor group first, then the replicas, then the stages, as in Megatron-LM.

#include <fmt/format.h>

#include <cmath>

#include "common/job/keys.hpp"
#include "sim/importers/workloads/step_builder.hpp"

namespace collsim {
namespace short_form {
namespace {

namespace key = keys::workload;

int count_or(const Settings& settings, const Key<std::int64_t>& count, std::int64_t otherwise) {
  return static_cast<int>(settings.find(count).value_or(otherwise));
}

/// Half of the makers' dense 16-bit figures. Hosts without a GPU count as Hopper.
double usual_tflops(GpuGeneration generation) {
  return std::array{989, 125, 312, 989, 2250}[static_cast<int>(generation)] / 2.0;
}

struct Layout {
  Layout(const Settings& settings, int ranks)
      : tensor(count_or(settings, key::tensor, 1)),
        stages(count_or(settings, key::pipeline, 1)),
        expert(count_or(settings, key::expert, 1)),
        data(static_cast<int>(ranks / (1LL * tensor * stages))),
        micro_batch(count_or(settings, key::micro_batch, 1)) {
    if (1LL * data * tensor * stages != ranks) {
      settings.refuse(settings.given(key::tensor) ? key::tensor : key::pipeline,
                      fmt::format("{} ranks make no whole number of replicas of {} x {}; change "
                                  "job.ranks or the parallelism",
                                  ranks, tensor, stages));
    }
    if (data % expert != 0) {
      settings.refuse(key::expert, fmt::format("it must divide the {} replicas", data));
    }
    const std::int64_t at_once = 1LL * data * micro_batch;
    const std::int64_t batch =
        settings.find(key::batch).value_or(at_once * (stages > 1 ? 4 * stages : 1));
    if (batch % at_once != 0) {
      settings.refuse(key::batch,
                      fmt::format("{} replicas compute {} sequences at once; use a multiple of "
                                  "that, such as {}",
                                  data, at_once, (batch / at_once + 1) * at_once));
    }
    micro_batches = static_cast<int>(batch / at_once);
  }

  int tensor, stages, expert, data, micro_batch;
  int micro_batches = 0;
};

/// A layer is an attention part and a feed-forward part. Each expert has twice the attention's
/// parameters, and embeddings count as spread over the layers.
struct Model {
  Model(const Settings& settings, const Layout& layout)
      : experts(count_or(settings, key::experts, layout.expert)),
        active(count_or(settings, key::active_experts, std::min(2, experts))),
        sequence(count_or(settings, key::sequence, 2048)) {
    if (experts % layout.expert != 0) {
      settings.refuse(key::experts, fmt::format("{} ranks cannot share them evenly; use a multiple",
                                                layout.expert));
    }
    if (active > experts) {
      settings.refuse(key::active_experts,
                      fmt::format("a layer has only {}; raise workload.model.experts", experts));
    }
    // Attention has 4 * hidden^2 parameters a layer. Left open, the width is 128 for each layer.
    const double in_attention =
        parse_parameter_count(settings[key::parameters]) / (1 + (2 * experts));
    const double width = count_or(settings, key::hidden, 0);
    const double depth =
        width > 0 ? in_attention / (4 * width * width) : std::cbrt(in_attention / (4 * 128 * 128));
    layers = count_or(settings, key::layers,
                      std::clamp<long long>(std::llround(depth), layout.stages, 10'000));
    hidden = width > 0 ? width : std::ceil(std::sqrt(in_attention / (4 * layers)));
    attention = in_attention / layers;
    if (layers < layout.stages) {
      settings.refuse(key::pipeline,
                      fmt::format("the model has only {} layers; use at most that many", layers));
    }
  }

  int experts, active, sequence;
  int layers = 0;
  double hidden = 0;
  double attention = 0;  ///< parameters of one layer
};

/// Gradients that one set of replicas sums, in buckets.
struct Gradients {
  std::optional<int> reduce{};
  std::optional<int> gather{};
  /// In elements, on one rank of the stage that is being built.
  double computed = 0;
  Count sent = 0;
  std::optional<NodeIndex> last{};
};

class Step {
 public:
  Step(const Settings& settings, int ranks, const HostSpec& host)
      : layout_(settings, ranks),
        model_(settings, layout_),
        builder_(ranks, layout_.stages, settings.assignments().at(key::parameters.key).origin),
        everyone_(first_ranks(ranks)),
        activation_(element_size_of(settings.find(key::activation_type).value_or("bfloat16"))),
        gradient_(element_size_of(settings.find(key::gradient_type).value_or("float32"))),
        bucket_(settings.find(key::bucket).value_or(Bytes{25 << 20}).count / gradient_.count),
        overlaps_(settings.find(key::overlap).value_or(true)),
        is_sharded_(settings.find(key::sharded_optimizer).value_or(false)),
        update_(settings.find(key::update).value_or(Time{})),
        tokens_(1.0 * layout_.micro_batch * model_.sequence) {
    const double tflops = settings.find(key::tflops).value_or(usual_tflops(host.costs.generation));
    // A multiplication and an addition for each parameter, and for the scores and their use.
    const double seconds_per_flop = tokens_ / layout_.tensor / (tflops * 1e12);
    attention_seconds_ =
        ((2 * model_.attention) + (4 * model_.hidden * model_.sequence)) * seconds_per_flop;
    feed_forward_seconds_ = 4 * model_.attention * model_.active * seconds_per_flop;
    const double pass_seconds = (attention_seconds_ + feed_forward_seconds_) * model_.layers;
    if (3 * pass_seconds * layout_.micro_batches > 86400 ||
        activations() * model_.active * activation_.count > Count{4} << 40) {
      settings.refuse(key::parameters,
                      "a step would compute for over a day, or a call exceed "
                      "4TiB; check the batch, the sequence and workload.tflops");
    }
    add_operations();
    builder_.graph.facts = {fmt::format("{} parameters in {} layers of {:.0f}",
                                        settings[key::parameters], model_.layers, model_.hidden),
                            fmt::format("{} data", layout_.data),
                            fmt::format("{} tensor", layout_.tensor),
                            fmt::format("{} pipeline", layout_.stages),
                            fmt::format("{} expert", layout_.expert),
                            fmt::format("{} micro-batches", layout_.micro_batches),
                            fmt::format("{:g} TFLOP/s", tflops)};
  }

  JobGraph build() {
    for (int stage = 0; stage < layout_.stages; ++stage) add_stage(stage);
    return builder_.finish();
  }

 private:
  enum Direction : std::uint8_t { forward, backward };

  Count activations() const { return static_cast<Count>(std::min(tokens_ * model_.hidden, 1e13)); }

  std::optional<int> add_collective(std::string name, Collective collective, Bytes element,
                                    int size, int stride) {
    if (size == 1) return std::nullopt;
    return builder_.add_operation(
        {std::move(name), strided_groups(everyone_, size, stride), collective, element});
  }

  Gradients add_gradients(const std::string& prefix, int size, int stride) {
    Gradients gradients{add_collective(
        prefix + "gradients", is_sharded_ ? Collective::reduce_scatter : Collective::allreduce,
        gradient_, size, stride)};
    if (is_sharded_) {
      gradients.gather =
          add_collective(prefix + "parameters", Collective::allgather, activation_, size, stride);
    }
    return gradients;
  }

  /// A stage talks to both of its neighbours at once, so even and odd boundaries are apart.
  void add_boundaries(Direction direction, int parity) {
    const int width = layout_.tensor * layout_.data;
    JobGraph::Operation transfers{"pipeline", {}, Collective::sendrecv, activation_};
    transfers.is_one_way = true;
    for (int rank = 0; rank + width < std::ssize(everyone_); ++rank) {
      if (rank / width % 2 != parity) continue;
      transfers.groups.push_back(direction == forward ? std::vector{rank, rank + width}
                                                      : std::vector{rank + width, rank});
    }
    boundaries_[direction][parity] = builder_.add_operation(std::move(transfers));
  }

  void add_operations() {
    passes_ = {builder_.add_operation({"forward"}), builder_.add_operation({"backward"})};
    optimizer_ = builder_.add_operation({"update"});
    tensor_ = add_collective("tensor", Collective::allreduce, activation_, layout_.tensor, 1);
    routing_ = add_collective("experts", Collective::alltoall, activation_, layout_.expert,
                              layout_.tensor);
    for (int parity = 0; parity < std::min(2, layout_.stages - 1); ++parity) {
      add_boundaries(forward, parity);
      add_boundaries(backward, parity);
    }
    shared_ = add_gradients("", layout_.data, layout_.tensor);
    if (layout_.expert == 1) return;
    of_experts_ =
        add_gradients("expert_", layout_.data / layout_.expert, layout_.tensor * layout_.expert);
  }

  NodeIndex follow(NodeIndex node) {
    if (tail_) builder_.order(*tail_, node);
    return node;
  }
  /// Compute becomes a node only where something waits for it.
  void close_compute() {
    if (open_seconds_ == 0) return;
    tail_ = follow(builder_.add_work(open_operation_,
                                     Time::from_seconds(std::exchange(open_seconds_, 0)), draw_));
  }
  NodeIndex start_call(int operation, Count count, Count times = 1) {
    close_compute();
    // More would exceed the builder's limit too.
    const auto in_a_row = static_cast<std::uint32_t>(std::min<Count>(times, INT32_MAX));
    return follow(builder_.add_collective({operation, count}, in_a_row));
  }
  void wait_for(std::optional<int> operation, Count count) {
    if (operation) tail_ = start_call(*operation, count);
  }

  /// Adds the body once, as a repetition of the stage's own line of work.
  template <class Body>
  void repeat(int times, Body body) {
    if (times == 1) body();
    if (times <= 1) return;
    builder_.begin_repetition(times, true);
    body();
    close_compute();
    tail_ = follow(builder_.end_repetition());
  }

  /// Those that are full.
  void send_buckets(Gradients& gradients, Count size) {
    const Count number = size > 0 ? (std::llround(gradients.computed) - gradients.sent) / size : 0;
    if (!gradients.reduce || number == 0) return;
    gradients.sent += number * size;
    gradients.last = start_call(*gradients.reduce, size, number);
  }

  void add_part(bool is_attention, Direction direction, bool yields_gradients) {
    const Count routed = activations() * model_.active / layout_.tensor;
    if (!is_attention) wait_for(routing_, routed);
    open_seconds_ += (is_attention ? attention_seconds_ : feed_forward_seconds_) *
                     (direction == forward ? 1 : 2);
    if (yields_gradients) {
      Gradients& gradients = is_attention || layout_.expert == 1 ? shared_ : of_experts_;
      gradients.computed += model_.attention / layout_.tensor *
                            (is_attention ? 1 : 2.0 * model_.experts / layout_.expert);
      if (overlaps_) send_buckets(gradients, bucket_);
    }
    if (!is_attention) wait_for(routing_, routed);
    wait_for(tensor_, activations());
  }

  /// A stage waits for its input, but not for its output to leave.
  void add_pass(int stage, Direction direction, bool yields_gradients) {
    const int layers =
        ((stage + 1) * model_.layers / layout_.stages) - (stage * model_.layers / layout_.stages);
    const int before = direction == forward ? stage - 1 : stage;
    const int behind = direction == forward ? stage : stage - 1;
    const auto exists = [this](int boundary) {
      return boundary >= 0 && boundary < layout_.stages - 1;
    };
    const Count handed_on = std::max<Count>(1, activations() / layout_.tensor);
    draw_ = builder_.next_draw();
    open_operation_ = passes_[direction];
    if (exists(before)) wait_for(boundaries_[direction][before % 2], handed_on);
    const auto add_layer = [&] {
      add_part(direction == forward, direction, yields_gradients);
      add_part(direction != forward, direction, yields_gradients);
    };
    // Buckets fill at uneven places, and layers without a call merge into one computation.
    if (yields_gradients || (!tensor_ && !routing_)) {
      for (int layer = 0; layer < layers; ++layer) add_layer();
    } else {
      repeat(layers, add_layer);
    }
    close_compute();
    if (exists(behind)) start_call(boundaries_[direction][behind % 2], handed_on);
  }

  /// One forward, one backward: a stage runs ahead only as far as the pipeline is deep behind it.
  void add_stage(int stage) {
    const std::size_t width = everyone_.size() / layout_.stages;
    builder_.begin_role(std::span(everyone_).subspan(stage * width, width));
    tail_.reset();
    const int batches = layout_.micro_batches;
    const int ahead = std::min(layout_.stages - 1 - stage, batches);
    // The last backward pass stands apart, since it yields the gradients.
    repeat(ahead, [&] { add_pass(stage, forward, false); });
    repeat(batches - std::max(ahead, 1), [&] {
      add_pass(stage, forward, false);
      add_pass(stage, backward, false);
    });
    if (ahead == 0) add_pass(stage, forward, false);
    repeat(ahead - 1, [&] { add_pass(stage, backward, false); });
    add_pass(stage, backward, true);
    for (Gradients* gradients : {&shared_, &of_experts_}) {
      send_buckets(*gradients, bucket_);
      send_buckets(*gradients, std::llround(gradients->computed) - gradients->sent);
    }
    tail_ = follow(builder_.add_work(optimizer_, update_, builder_.next_draw()));
    for (Gradients* gradients : {&shared_, &of_experts_}) {
      if (gradients->last) builder_.order(*gradients->last, *tail_);
      if (const Count full = gradients->sent / bucket_; gradients->gather && full > 0) {
        start_call(*gradients->gather, bucket_, full);
      }
      if (const Count rest = gradients->sent % bucket_; gradients->gather && rest > 0) {
        start_call(*gradients->gather, rest);
      }
      *gradients = {gradients->reduce, gradients->gather};
    }
    builder_.end_role();
  }

  Layout layout_;
  Model model_;
  StepBuilder builder_;
  std::vector<int> everyone_;
  Bytes activation_;
  Bytes gradient_;
  Count bucket_;
  bool overlaps_;
  bool is_sharded_;
  Time update_;
  double tokens_;  ///< of a micro-batch
  /// Of one layer's forward pass on one rank.
  double attention_seconds_ = 0;
  double feed_forward_seconds_ = 0;

  // The graph's operations.
  std::array<int, 2> passes_{};
  int optimizer_ = 0;
  std::optional<int> tensor_;
  std::optional<int> routing_;
  std::array<std::array<int, 2>, 2> boundaries_{};
  Gradients shared_;
  Gradients of_experts_;

  /// The node that the stage's own line of work has reached, and the compute since.
  std::optional<NodeIndex> tail_;
  double open_seconds_ = 0;
  int open_operation_ = 0;
  std::uint32_t draw_ = 0;
};

}  // namespace
}  // namespace short_form

std::optional<std::int64_t> ranks_of_model(const Settings& settings) {
  namespace key = keys::workload;
  if (!settings.given(key::data)) return std::nullopt;
  return settings[key::data] * settings.find(key::tensor).value_or(1) *
         settings.find(key::pipeline).value_or(1);
}

JobGraph read_short_form(const Settings& settings, int ranks, const HostSpec& host) {
  return short_form::Step(settings, ranks, host).build();
}

}  // namespace collsim
