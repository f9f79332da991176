// The program of one pipeline stage.

#include "sim/importers/training/stage.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "sim/importers/training/unit_calls.hpp"

namespace collsim::training {
namespace {

/// Gradients that one set of replicas sums in buckets. In elements, on one rank.
struct Buckets {
  Traffic::Replicas replicas;
  double computed = 0;
  Count sent = 0;
  std::optional<NodeIndex> last{};
};

/// Under ZeRO 3 a pass starts on the weights of the next, and may keep those of the one before.
struct Turn {
  Pass pass;
  std::optional<Pass> previous{};
  std::optional<Pass> next{};

  bool operator==(const Turn&) const = default;
};

class Stage {
 public:
  Stage(const Setup& setup, const Traffic& traffic, StepBuilder& builder)
      : setup_(&setup),
        layout_(&setup.layout),
        overlaps_(&setup.overlaps),
        traffic_(&traffic),
        kernels_(setup),
        line_(builder, traffic.launch, setup.flat_rate ? Time{} : setup.gpu.dispatch),
        buckets_{{{traffic.of_dense}, {traffic.of_experts}}} {}

  void add(int stage) {
    std::vector<Pass> passes = schedule_of(*layout_, stage);
    // Passes that do nothing special can be repeated with the others.
    for (Pass& pass : passes) {
      pass.is_outermost =
          pass.is_outermost && (pass.direction == forward ? gathers_once() : layout_->zero < 2);
    }
    if (gathers_once() && layout_->copies() > 1) start_gathers(passes);
    add_turns(turns_of(passes));
    for (Buckets& buckets : buckets_) {
      send_buckets(buckets, bucket_);
      send_buckets(buckets, std::llround(buckets.computed) - buckets.sent);
    }
    for (const Buckets& buckets : buckets_) line_.await(buckets.last);
    line_.begin_pass();
    line_.compute(traffic_->update, {kernels_.update(stage).seconds});
    line_.end_pass();
    line_.finish(traffic_->update);
    if (overlaps_->parameters) return;
    for (const Buckets& buckets : buckets_) {
      line_.start(Traffic::call_of(buckets.replicas.gather, static_cast<double>(bucket_)),
                  buckets.sent / bucket_);
      line_.start(
          Traffic::call_of(buckets.replicas.gather, static_cast<double>(buckets.sent % bucket_)));
    }
  }

 private:
  bool gathers_once() const {
    return overlaps_->parameters && layout_->zero > 0 && layout_->zero < 3;
  }

  /// Weights that stay need no room to be freed first. So all are fetched from the step's start,
  /// also while the stage waits for its first input.
  void start_gathers(std::span<const Pass> passes) {
    for (const Pass& pass : passes) {
      if (pass.direction != forward || !pass.is_outermost) continue;
      for (const Units& run : setup_->units_of(pass.chunk)) {
        for (int index = 0; index < run.number; ++index) {
          early_gathers_[pass.chunk].push_back(
              start_among_replicas(run.unit, &Traffic::Replicas::gather));
        }
      }
    }
  }

  bool gathers_always() const { return layout_->zero == 3 && layout_->copies() > 1; }

  /// Without a pipeline, FSDP and DeepSpeed begin each micro-batch with no weights.
  std::vector<Turn> turns_of(std::span<const Pass> passes) const {
    std::vector<Turn> turns;
    turns.reserve(passes.size());
    for (const Pass& pass : passes) {
      Turn turn{pass};
      if (gathers_always() && !turns.empty() &&
          (layout_->stages > 1 || pass.direction == backward)) {
        turn.previous = turns.back().pass;
        turns.back().next = pass;
      }
      turns.push_back(turn);
    }
    return turns;
  }

  /// Stores once what repeats: a pass, a forward and a backward one, or a group of micro-batches.
  void add_turns(std::span<const Turn> turns) {
    const int per_batch = 2 * layout_->virtual_stages;
    const int largest = group_size(*layout_, 0);
    const int smallest = group_size(*layout_, layout_->micro_batches);
    while (!turns.empty()) {
      std::size_t period = 1;
      std::size_t times = 1;
      for (const std::size_t length : {1, 2, per_batch * smallest, per_batch * largest}) {
        if (2 * length > turns.size()) break;
        const auto end = std::ranges::mismatch(turns.subspan(length), turns).in1;
        const std::size_t number = (end - turns.begin()) / length;
        if (number > 1 && number * length > times * period)
          std::tie(period, times) = std::pair(length, number);
      }
      if (times == 1) {
        add_turn(turns.front());
      } else {
        await_prefetched();
        line_.repeat(static_cast<int>(times), [&] {
          add_turns(turns.first(period));
          await_prefetched();
        });
      }
      turns = turns.subspan(times * period);
    }
  }

  /// No edge can cross the border of a repetition.
  void await_prefetched() {
    for (std::optional<NodeIndex>& call : prefetched_) line_.await(std::exchange(call, {}));
  }

  void receive_input(const Pass& pass) {
    line_.call(traffic_->handover(pass.direction == forward ? pass.chunk - 1 : pass.chunk,
                                  pass.direction));
  }

  /// A stage waits for its input, but not for its output to leave. Weights travel meanwhile, so a
  /// turn that has started on the next one's also receives its input.
  void add_turn(const Turn& turn) {
    pass_ = turn.pass;
    const bool is_forward = pass_.direction == forward;
    const bool gathers = layout_->zero == 3 || (is_forward && pass_.is_outermost);
    const bool scatters = layout_->zero >= 2 && !is_forward;
    if (!turn.previous) {
      prefetched_ = early_gathers_[pass_.chunk];
      if (gathers_always()) prefetch(units_in_order(pass_), {}, setup_->prefetch);
      receive_input(pass_);
    }
    line_.begin_pass();
    std::optional<NodeIndex> scattered;
    if ((gathers || scatters) && layout_->copies() > 1) {
      scattered = add_sharded_units(turn, gathers, scatters);
    } else {
      for (const Units& run : runs_in_order(pass_)) add_units(run);
    }
    if (!turn.next) prefetched_.clear();
    line_.end_pass();
    line_.start(traffic_->handover(is_forward ? pass_.chunk : pass_.chunk - 1, pass_.direction));
    line_.await(scattered);
    if (turn.next) receive_input(*turn.next);
  }

  std::vector<Units> runs_in_order(const Pass& pass) const {
    std::vector<Units> runs = setup_->units_of(pass.chunk);
    if (pass.direction == backward) std::ranges::reverse(runs);
    return runs;
  }

  std::vector<Unit> units_in_order(const Pass& pass) const {
    std::vector<Unit> units;
    for (const Units& run : runs_in_order(pass)) units.insert(units.end(), run.number, run.unit);
    return units;
  }

  void add_units(const Units& run) {
    const bool is_layer = run.unit == Unit::dense_layer || run.unit == Unit::expert_layer;
    const bool has_calls = traffic_->tensor_exit || traffic_->keys_and_values ||
                           (traffic_->dispatch && run.unit == Unit::expert_layer);
    // Buckets fill at uneven places, and layers without a call merge into one computation.
    if (is_layer && has_calls && !fills_buckets()) {
      line_.repeat(run.number, [&] { units_.add(run.unit, pass_.direction); });
      return;
    }
    for (int index = 0; index < run.number; ++index) units_.add(run.unit, pass_.direction);
  }

  /// Starts a call for the unit's dense weights and one for its experts, and returns the later.
  std::optional<NodeIndex> start_among_replicas(Unit unit,
                                                std::optional<int> Traffic::Replicas::* kind) {
    const Weights weights = by_replicas(setup_->weights_of(unit));
    const auto dense = line_.start(Traffic::call_of(traffic_->of_dense.*kind, weights.dense));
    const auto routed = line_.start(Traffic::call_of(traffic_->of_experts.*kind, weights.routed));
    return routed ? routed : dense;
  }

  /// For each of the pass's units, whether it is still there. A unit is not freed if its next use
  /// would be prefetched at once.
  std::vector<bool> kept_units(const std::optional<Pass>& before, const Pass& pass,
                               std::size_t units) const {
    std::vector<bool> kept(units);
    if (!before || before->chunk != pass.chunk) return kept;
    for (std::size_t index = 0; index < units; ++index) {
      const std::size_t between = before->direction == pass.direction ? units - 1 : 2 * index;
      kept[index] = std::cmp_less_equal(between, setup_->prefetch);
    }
    return kept;
  }

  /// Sees to it that the first `number` units are there or on their way.
  void prefetch(const std::vector<Unit>& units, const std::vector<bool>& kept, std::size_t number) {
    for (std::size_t next = prefetched_.size(); next < std::min(units.size(), number); ++next) {
      prefetched_.push_back(next < kept.size() && kept[next]
                                ? std::nullopt
                                : start_among_replicas(units[next], &Traffic::Replicas::gather));
    }
  }

  /// Returns the last call that sums gradients.
  std::optional<NodeIndex> add_sharded_units(const Turn& turn, bool gathers, bool scatters) {
    std::vector<Unit> units = units_in_order(pass_);
    const std::size_t own = units.size();
    std::vector<bool> kept = kept_units(turn.previous, pass_, own);
    if (turn.next) {
      const std::vector<Unit> coming = units_in_order(*turn.next);
      std::ranges::copy(coming, std::back_inserter(units));
      std::ranges::copy(kept_units(pass_, *turn.next, coming.size()), std::back_inserter(kept));
    }
    std::optional<NodeIndex> scattered;
    for (std::size_t index = 0; index < own; ++index) {
      if (gathers) {
        prefetch(units, kept, index + 1 + setup_->prefetch);
        line_.await(prefetched_[index]);
      }
      units_.add(units[index], pass_.direction);
      if (!scatters) continue;
      const auto call = start_among_replicas(units[index], &Traffic::Replicas::reduce);
      if (!overlaps_->gradients) {
        line_.await(call);
      } else if (call) {
        scattered = call;
      }
    }
    if (gathers)
      prefetched_.erase(prefetched_.begin(),
                        prefetched_.begin() + static_cast<std::ptrdiff_t>(own));
    return scattered;
  }

  /// Experts that are not divided have the same replicas as the rest.
  Weights by_replicas(Weights weights) const {
    return layout_->expert > 1 ? weights : Weights{weights.all()};
  }

  bool fills_buckets() const {
    return pass_.direction == backward && pass_.is_outermost && layout_->copies() > 1;
  }

  /// Those that are full.
  void send_buckets(Buckets& buckets, Count size) {
    const Count number = size > 0 ? (std::llround(buckets.computed) - buckets.sent) / size : 0;
    if (!buckets.replicas.reduce || number == 0) return;
    buckets.sent += number * size;
    buckets.last = line_.start(JobGraph::Call{*buckets.replicas.reduce, size}, number);
  }

  void yield_gradients(Weights weights) {
    if (!fills_buckets()) return;
    buckets_[0].computed += by_replicas(weights).dense;
    buckets_[1].computed += by_replicas(weights).routed;
    if (!overlaps_->gradients || setup_->allreduces_late()) return;
    for (Buckets& buckets : buckets_) send_buckets(buckets, bucket_);
  }

  const Setup* setup_;
  const Layout* layout_;
  const Overlaps* overlaps_;
  const Traffic* traffic_;
  Kernels kernels_;
  StageLine line_;
  UnitCalls units_{*setup_, *traffic_, kernels_, line_,
                   [this](Weights weights) { yield_gradients(weights); }};
  /// Of the dense weights, and of the experts'.
  std::array<Buckets, 2> buckets_;
  Count bucket_ = setup_->bucket_elements();
  Pass pass_;
  /// By chunk, for each of its units.
  std::map<int, std::vector<std::optional<NodeIndex>>> early_gathers_;
  /// The gathers of the open pass's units, and then of the next one's.
  std::vector<std::optional<NodeIndex>> prefetched_;
};

}  // namespace

void add_stage(const Setup& setup, const Traffic& traffic, int stage, StepBuilder& builder) {
  Stage(setup, traffic, builder).add(stage);
}

}  // namespace collsim::training
