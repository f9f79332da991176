#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collsim::slurm {

struct QueuedJob {
  std::string id;
  int shard_count = 1;
  /// Those that wait or run, ascending. A task that Slurm is cleaning up is not among them.
  std::vector<int> shards{};
};

/// The jobs that were submitted for one result folder. Each has a note there for as long
/// as Slurm has it, which is how a later command finds it.
class Jobs {
 public:
  explicit Jobs(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Runs `sbatch --parsable`, and returns the job's id. Throws a RunError if Slurm refuses.
  std::string submit(std::vector<std::string> sbatch, int shard_count, int first_shard);
  /// Forgets those that have ended. Throws a RunError if Slurm does not answer.
  std::vector<QueuedJob> queued();

 private:
  std::filesystem::path folder_;
};

}  // namespace collsim::slurm
