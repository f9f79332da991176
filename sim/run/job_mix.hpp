#pragma once

#include "common/scenario.hpp"
#include "sim/importers/tables/measured_arrivals.hpp"
#include "sim/importers/traces/trace_file.hpp"
#include "sim/importers/workloads/workload.hpp"
#include "sim/run/experiment.hpp"
#include "sim/run/neighbour.hpp"

namespace collsim {

/// The file that a `jobs.*.scenario` names. It is read once, so that all the rows of a sweep have
/// the same even if it is edited meanwhile.
const Scenario& scenario_of_job(const std::string& file);

/// One job, read and checked.
struct JobSpec {
  /// Throws an InputError for a job that cannot run.
  JobSpec(Settings of_job, int fabric_hosts, const HostSpec& host);

  /// Of its workload or its trace. Null for a single collective.
  const JobGraph* graph() const {
    if (trace) return &trace->graph;
    return workload ? &*workload : nullptr;
  }
  bool is_collective() const { return graph() == nullptr; }
  /// False for a trace without collectives.
  bool uses_algorithm() const { return !trace || !trace->graph.calls.empty(); }
  /// For a row: "workload", "trace", or the collective's name.
  std::string kind() const;
  /// The trial with this job's own algorithm and size, where it has them.
  Trial own_trial(Trial trial) const;
  /// For each operation of its graph: its own algorithm, or else the job's.
  std::vector<Choice> algorithms_of_operations(const Choice& of_job) const;
  /// Its draws follow its place among the jobs, so that another name changes nothing.
  Seed seed_in(Seed of_row) const {
    return name.empty() ? of_row : of_row.child("job").child(place);
  }

  // Reading the files settles job.ranks in the settings, so this order matters.
  Settings settings;
  std::shared_ptr<const TraceFile> trace;
  std::shared_ptr<const MeasuredArrivals> measured;
  Placement placement;
  ArrivalPattern arrival;
  std::optional<JobGraph> workload;
  /// Which of the measured steps the calls take in turn.
  std::vector<std::size_t> steps;
  /// No algorithm is named, and the host preset's cannot run this job.
  bool preset_algorithm_fails = false;
  /// The same for single operations of its graph, which other jobs may share.
  std::vector<int> operations_left_to_auto;

  /// These are for an entry of `jobs`.
  std::string name;
  std::uint64_t place = 0;
  Time start;
  std::optional<Choice> algorithm;
  std::optional<Bytes> size;
};

/// The jobs on one fabric: those under `jobs`, or else the scenario's only one.
struct JobMix {
  JobMix(const Settings& settings, int fabric_hosts, const HostSpec& host);

  bool is_list() const { return !own().name.empty(); }
  /// The job that the point's rows describe.
  const JobSpec& own() const { return jobs[own_index]; }
  /// For each job and then for the neighbour, the host of each of its nodes.
  std::vector<std::vector<int>> hosts(const Fabric& fabric, Seed seed) const;

  std::vector<JobSpec> jobs;
  std::size_t own_index = 0;
  /// Both or neither.
  std::optional<Neighbour> neighbour;
  std::optional<JobSpec> neighbours_job;
  std::vector<std::string> warnings;
};

/// Makes the scenario's rows fit its jobs: an axis for the entries of `jobs`, and no rows for sizes
/// or algorithms that nothing uses. Returns warnings.
std::vector<std::string> shape_rows(Scenario& scenario, const JobMix& mix);

}  // namespace collsim
