#pragma once

#include "sim/importers/training/stage_line.hpp"

namespace collsim::training {

/// The operations of a step's graph, and the calls that its stages make of them.
struct Traffic {
  using Call = StageLine::Call;

  /// The ranks that hold the same weights.
  struct Replicas {
    std::optional<int> reduce{};
    std::optional<int> gather{};
  };

  Traffic(const Setup& setup, StepBuilder& builder);

  /// Between this chunk and the next. It is absent beyond the model's ends.
  Call handover(int chunk, Direction direction) const;
  static Call call_of(std::optional<int> operation, double elements);

  /// Computations. Those of passes go by Direction.
  std::array<int, 2> passes{};
  std::array<int, 2> expert_passes{};
  int update = 0;
  int launch = 0;

  /// Before and after the matrix products that a tensor group splits.
  Call tensor_entry, tensor_exit;
  Call keys_and_values, their_gradients;
  /// To the experts, and back.
  Call dispatch, combine;
  Replicas of_dense, of_experts;

 private:
  std::optional<int> add_collective(std::string name, Collective collective, Bytes element,
                                    int size, int stride, std::optional<std::uint16_t> stream = {});
  void add_tensor_calls();
  void add_expert_calls();
  Replicas add_replicas(const std::string& prefix, int size, int stride);
  void add_boundaries();
  int kind_of_boundary(int stage) const;

  const Setup* setup_;
  StepBuilder* builder_;
  std::vector<int> everyone_;
  std::array<std::array<int, 3>, 2> boundaries_{};
};

}  // namespace collsim::training
