#pragma once

#include <memory>

#include "algorithms/algorithm.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

/// A run to simulate, and the weight of its time in a sum.
struct Term {
  /// Terms with the same name take the same time.
  std::string name;
  Measurement run;
  /// Resolved for the job that the run stands in for. Without one, the run makes its own choice.
  std::optional<Choice> choice{};
  double weight = 1;
};

/// NCCL on hundreds of nodes sends millions of messages at most sizes, and a log has many sizes.
/// But a node does the same among few nodes as among many, given the same plan. So a few small runs
/// give the large one's time; docs/nccl.md says how closely.
class StandIns {
 public:
  struct Sum {
    std::vector<Term> terms;
    /// The large job's choice. Empty if the only term is the measurement itself.
    std::string selected{};
  };

  explicit StandIns(const Settings& cluster);
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns();

  Sum sum_for(const Measurement& measurement);

 private:
  struct LargeJob;

  const Settings* cluster_;
  /// That of the last measurement, since a log's follow each other.
  std::unique_ptr<LargeJob> job_;
};

}  // namespace collsim
