#pragma once

#include <string>
#include <vector>

namespace collsim::slurm {

/// What one call of sbatch submits. Task i runs the shard `first_shard` + i.
struct Array {
  int first_shard = 0;
  /// Empty for a plain job, which runs `first_shard`.
  std::vector<int> tasks{};
  /// What Slurm expands to the shard's number in the name of a log.
  std::string shard_pattern{};
};

/// The site's limit on the tasks of an array and on their indices, or Slurm's default if scontrol
/// does not tell. 0 means that arrays are off.
int most_array_tasks();

/// The shards must ascend.
std::vector<Array> arrays_for(const std::vector<int>& shards, int most_tasks);

}  // namespace collsim::slurm
