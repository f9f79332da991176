#pragma once

#include "sim/graph/graph_builder.hpp"
#include "sim/importers/workloads/workload.hpp"

namespace collsim {

/// Makes a workload's step, and refuses one that grows too large to simulate. All compute is on one
/// stream, and each collective operation on a stream of its own.
class StepBuilder : public GraphBuilder {
 public:
  /// The ranks are parted evenly among the roles. A refusal points at `origin`.
  StepBuilder(int ranks, int roles, const Origin& origin);

  /// Work that takes no time does not wait for the stream.
  NodeIndex add_work(int operation, Time time, std::uint32_t draw) {
    return time == Time{} ? add_join(operation) : add_compute(operation, time, draw);
  }
};

std::vector<int> first_ranks(int number);
/// Groups of `size` members that lie `stride` apart. `size * stride` must divide their number.
std::vector<std::vector<int>> strided_groups(const std::vector<int>& members, int size, int stride);
/// Throws an InputError for a rank that the job does not have.
std::vector<int> listed_ranks(const Settings& settings, const Key<std::string>& key, int ranks);

JobGraph read_long_form(const Settings& settings, int ranks, const HostSpec& host);

}  // namespace collsim
