#pragma once

#include "sim/run/experiment.hpp"

namespace collsim {

struct JobGraph;

/// Guesses a row's processor time from the messages, packets and other tenants' flows in it. Shards
/// on different machines must agree on the result, so it uses nothing from libm.
class RuntimeEstimate {
 public:
  explicit RuntimeEstimate(const Experiment& experiment);

  /// In microseconds.
  float of(const Trial& trial) const;

 private:
  double of_traffic(double messages, double bytes_a_host, int nodes) const;
  double of_call(const Choice& algorithm, Collective collective, Bytes size, int ranks,
                 int nodes) const;
  double of_collectives(const JobGraph& graph, const std::vector<Choice>& algorithms) const;
  double of_other_nodes(const JobGraph& graph, int nodes) const;

  const Experiment* experiment_;
  double us_per_own_byte_ = 0;
  /// For each byte that one host link could carry meanwhile.
  double us_of_tenants_per_byte_ = 0;
  /// By job: what does not depend on the trial.
  std::vector<double> fixed_us_;
};

}  // namespace collsim
