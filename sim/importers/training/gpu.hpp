#pragma once

#include "models/hosts/host_keys.hpp"

namespace collsim {

/// What `calibrate` fits to a table of steps.
namespace keys::software {
extern const Key<double> matmul_efficiency, attention_efficiency, memory_efficiency, interference;
extern const Key<double> activation_factor;
extern const Key<Time> dispatch, call_overhead, step_overhead;
extern const Key<bool> fused_attention, padded_vocabulary, late_allreduce;
}  // namespace keys::software

namespace keys {
extern const Key<Bytes> gpu_memory;
}

namespace training {

/// A GPU and the framework that drives it. Rates are in operations or bytes a second.
struct Gpu {
  Gpu(const Settings& settings, const HostSpec& host);

  double peak;  ///< dense, in 16 bits
  double bandwidth;
  int multiprocessors;
  bool has_fp8;
  /// False for a host without GPUs, whose memory has no limit unless the scenario gives one.
  bool is_real;
  std::optional<Bytes> memory;

  double matmul_efficiency, attention_efficiency, memory_efficiency, interference;
  Time dispatch, call_overhead, step_overhead;
  double activation_factor;
  bool fuses_attention;
  bool pads_vocabulary;
  bool allreduces_late;
};

}  // namespace training
}  // namespace collsim
