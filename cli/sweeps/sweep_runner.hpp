#pragma once

#include "cli/output/printer.hpp"
#include "study/store/stored_sweep.hpp"

namespace collsim {

/// The flags of the commands that run sweeps: `-j`, `--output`, `--shard`, `--time-limit` and
/// `--memory-limit`.
namespace sweep_flags {
extern const Parameter<std::int64_t> workers;
extern const Parameter<std::string> output;
extern const Parameter<std::string> shard;
extern const Parameter<Time> time_limit;
extern const Parameter<Bytes> memory_limit;
}  // namespace sweep_flags

RunOptions run_options(const Settings& flags);

/// Calls `claim`, and has its complaints about the folder name `--output`.
void claim_output_folder(const std::function<void()>& claim);

/// A sweep as the commands run it: with its warnings, its progress and, under `--output`, its
/// folder.
class SweepRunner {
 public:
  /// Throws an InputError for a folder that holds other results. The sweep must outlive it.
  SweepRunner(const Sweep& sweep, const Settings& flags);

  /// Null without `--output`.
  ResultFolder* folder() const { return folder_.get(); }
  /// Returns the exit status, which is 1 if a row has failed.
  int run(RunOptions options, const std::function<void(const Result&)>& report) const;

 private:
  const Sweep* sweep_;
  std::unique_ptr<ResultFolder> folder_;
};

/// Prints the rows of a complete folder, and returns the exit status. It reads nothing else.
int print_stored(ResultFolder& folder, const Settings& flags);

/// The same if the folder is complete. Otherwise it throws a RunError that names the missing
/// shards, out of `shards`, and ends with the advice.
int gather(const Sweep& sweep, ResultFolder& folder, const Settings& flags, int shards,
           const std::string& advice);

}  // namespace collsim
