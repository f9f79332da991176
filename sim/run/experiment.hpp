#pragma once

#include "algorithms/algorithm.hpp"
#include "common/job/arrival.hpp"
#include "common/results/explanation.hpp"
#include "models/hosts/host_keys.hpp"
#include "topologies/placement.hpp"
#include "topologies/topology.hpp"

namespace collsim {

struct JobMix;

/// One point of a scenario, read and checked.
struct Experiment {
  /// Throws an InputError for anything that would stop it from running.
  explicit Experiment(Settings point);

  /// Settings that have no effect, and the like.
  std::vector<std::string> warnings() const;

  /// With the rates that the NICs achieve.
  Fabric build_fabric() const;

  Settings settings;
  FabricPlan fabric;
  HostSpec host;
  std::shared_ptr<const JobMix> jobs;
  /// These are of the job that the point's rows describe.
  Placement placement;
};

/// What sets a row apart from the others of its point.
struct Trial {
  Choice algorithm;
  Bytes size;
  int repeat = 0;
};

/// The row without its results.
Row describe_trial(const Experiment& experiment, const Trial& trial);

/// What to record beside the row. Neither changes it.
struct Recording {
  bool explanation = false;
  /// Where to write a timeline for Perfetto, if anywhere.
  std::string timeline_file{};
};

/// Throws a RunError if the run cannot finish. A process can simulate only once; see open_engine.
Result simulate(const Experiment& experiment, const Trial& trial, const Recording& recording = {});

class Simulation;

/// A point's fabric and models, built once for all the entries of `jobs`, which go by their places.
/// A process can call one of its functions, once; fork it for more.
class SharedRun {
 public:
  SharedRun(const Experiment& experiment, const Trial& trial);
  SharedRun(const SharedRun&) = delete;
  SharedRun& operator=(const SharedRun&) = delete;
  ~SharedRun();

  /// Runs all jobs until these have ended, and returns for each what `simulate` gives for its row.
  /// A timeline, or an explanation under `packet`, can be of only one.
  std::vector<Result> together(const std::vector<std::size_t>& jobs, const Recording& recording);
  Result alone(std::size_t job);

 private:
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace collsim
