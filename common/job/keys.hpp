#pragma once

// The keys of jobs that are more than one collective. Only the simulator runs these, but every
// program knows the keys, so that it can say so.

#include "common/config/file_key.hpp"
#include "common/config/settings.hpp"

namespace collsim {

/// An entry of a section that is written as a list or as a map from names.
struct NamedEntry {
  std::string name;
  bool is_listed = false;
  Origin origin;
  Settings settings;
};

/// Listed entries come first, in order. A map's entry adds to the listed one of its name, so that
/// an override can name it. `name_key` is the section's `SECTION.*.name`.
std::vector<NamedEntry> named_entries(const Settings& settings, const Key<std::string>& name_key);

/// Such as 70B or 7e10.
double parse_parameter_count(std::string_view text);

bool has_section(const Settings& settings, const std::string& section);
/// No workload, trace or list of jobs.
bool is_one_collective(const Settings& settings);
/// For a command that runs nothing else, and names itself in the refusal.
void require_one_collective(const Settings& settings, std::string_view command);
void refuse_measured_arrivals(const Settings& settings, std::string_view command);

/// A key that takes the values of the one called `original`.
Declaration declared_like(const std::string& original, Kind kind, Declaration declaration);
Declaration entry_name_declaration(const std::string& section, std::string help);

namespace keys {
extern const FileKey trace;
extern const Key<std::string> trace_start_unit;
extern const FileKey arrival_file;
extern const Key<std::int64_t> arrival_step;
extern const Key<std::string> job_name;

/// An entry of `jobs`. Its other keys stand for those of `job` with the same last part.
namespace jobs {
extern const Key<std::string> name;
extern const FileKey scenario;
extern const Key<Time> start;
}  // namespace jobs

namespace workload {
extern const Key<double> jitter, slow_factor, tflops;
extern const Key<std::string> slow_ranks, parameters, activation_type, gradient_type;
extern const Key<std::int64_t> passes, layers, hidden, sequence, experts, active_experts;
extern const Key<std::int64_t> data, tensor, pipeline, expert, batch, micro_batch;
extern const Key<Bytes> bucket;
extern const Key<Time> update;
extern const Key<bool> overlap, sharded_optimizer, exact;
}  // namespace workload

/// An entry of `workload.operations`.
namespace operation {
extern const Key<std::string> name, collective, algorithm, type, memory, ranks, groups;
extern const Key<std::string> after, during, each_after;
extern const Key<Time> compute;
extern const Key<Bytes> size, bucket;
extern const Key<std::int64_t> times, group_size, stride;
extern const Key<bool> divided;
}  // namespace operation
}  // namespace keys

}  // namespace collsim
