#pragma once

#include "sim/importers/training/setup.hpp"

namespace collsim::training {

/// Bytes on one GPU, at the step's peak.
struct Memory {
  double weights = 0, gradients = 0, optimizer = 0, activations = 0, workspace = 0;

  double total() const { return weights + gradients + optimizer + activations + workspace; }
};

/// Of the fullest GPU.
Memory peak_memory(const Setup& setup);

/// What became of the ways to save memory that a scenario leaves open.
struct Fitting {
  Memory memory;
  /// Those that were taken, as `key=value` words.
  std::string taken;
  /// With the figures, if it does not fit even so.
  std::optional<std::string> refusal;
};

/// Changes the layout to the cheapest of those ways that fits, or to the thriftiest if none does.
Fitting fit_into_memory(const Settings& settings, Setup& setup);

}  // namespace collsim::training
