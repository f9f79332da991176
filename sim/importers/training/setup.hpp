#pragma once

#include "common/job/job.hpp"
#include "sim/importers/training/gpu.hpp"
#include "sim/importers/training/shape.hpp"

namespace collsim::training {

/// In the order of workload.recompute's options.
enum class Recompute : std::uint8_t { none, selective, full };

/// Ranks count through the tensor group first, then the context, the replicas and the stages, as in
/// Megatron-LM.
struct Layout {
  /// Throws a Conflict unless it divides the ranks, the batch and the model.
  Layout(const Settings& settings, int ranks, const Shape& shape);

  /// The ranks that hold the same dense weights, and those that hold the same experts.
  int copies() const { return data * context; }
  int expert_copies() const { return copies() / expert; }
  int chunks() const { return stages * virtual_stages; }

  int tensor, context, stages, virtual_stages, expert, data, micro_batch;
  int micro_batches = 0;
  int zero = 0;
  Recompute recompute = Recompute::none;
  bool is_sequence_parallel = false;
  /// Micro-batches that the stages do not divide go last, as a group of their own. That leaves
  /// bubbles, but takes no more memory than whole groups do.
  bool has_short_group = false;
};

/// What a pass goes through in one piece, and what is gathered in one call.
enum class Unit : std::uint8_t { embedding, dense_layer, expert_layer, head };

/// Equal units in a row.
struct Units {
  Unit unit;
  int number;
};

/// The calls that run beside compute.
struct Overlaps {
  explicit Overlaps(const Settings& settings);

  bool gradients, context, tensor, experts, parameters;
};

/// A model, its layout and its GPUs.
struct Setup {
  Setup(const Settings& settings, int ranks, const HostSpec& host);

  /// In forward order. Stage s holds the chunks s, s + stages, and so on.
  std::vector<Units> units_of(int chunk) const;
  /// These three are for one rank, before ZeRO divides them.
  Weights attention_weights() const { return {shape.attention_parameters() / layout.tensor}; }
  Weights weights_of(Unit unit) const;
  Weights weights_of_stage(int stage) const;
  /// The rank's part of them, if ZeRO has reached this stage.
  double share_from(int zero, Weights weights) const;
  Count bucket_elements() const;
  bool allreduces_late() const { return layout.zero == 1 && gpu.allreduces_late; }
  /// Of a micro-batch, in a tensor group.
  double tokens() const { return layout.micro_batch * shape.sequence / layout.context; }
  /// What falls to a rank of the tokens outside the matrix products.
  double own_tokens() const { return tokens() / (layout.is_sequence_parallel ? layout.tensor : 1); }
  /// Of a token on one rank, which holds at least one head.
  double key_value_width() const;

  Shape shape;
  Layout layout;
  Gpu gpu;
  Overlaps overlaps;
  std::optional<Bytes> bucket;
  std::optional<Time> update;
  /// One rate for all compute, in place of the kernels' own times.
  std::optional<double> flat_rate;
  bool is_fp8;
  Bytes activation;
  Bytes gradient;
  int prefetch;
  double expert_imbalance;
  /// That an all-to-all carries of each token.
  int token_copies;
};

}  // namespace collsim::training
