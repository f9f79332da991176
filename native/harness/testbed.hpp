#pragma once

#include "common/job/arrival.hpp"
#include "common/row.hpp"
#include "native/options.hpp"

namespace collsim::native {

/// How the rows of a native run are measured.
struct Manner {
  Memory memory = Memory::host;
  bool in_place = false;
  /// `auto` is what the library picks for itself, in slices, and not what a simulation would pick.
  bool tuned = false;
};

/// Runs jobs for real on all the ranks of the world, times them and checks them.
class Testbed {
 public:
  /// Collective, like `run`.
  Testbed(const Options& options, const Manner& manner);
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  ~Testbed();

  int ranks() const;
  int nodes() const;
  /// Whether some host has more ranks than processors.
  bool crowded() const;

  /// Only rank 0's row has the times, and none has `point` or `repeat`.
  Row run(const std::string& algorithm, const Job& job, Reduction reduction,
          const ArrivalPattern& arrival);

 private:
  class Trial;
  struct State;
  std::unique_ptr<State> state_;
};

/// From job.type and job.op.
Reduction reduction_in(const Settings& settings);

}  // namespace collsim::native
