#include <fmt/format.h>

#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"

namespace collsim::gather_command {
namespace {

/// Only the sweep knows which shard a row falls to. Its files may be gone from an older folder.
std::optional<Sweep> sweep_of(const Manifest& manifest) {
  try {
    Sweep sweep(load_scenario(manifest.folder / Manifest::scenario_name));
    if (sweep.row_count() == manifest.rows) return sweep;
  } catch (const InputError& error) {
    warn(fmt::format("cannot tell which shards are missing: {}", error.what()));
  }
  return std::nullopt;
}

int run(const Arguments& arguments) {
  ResultFolder folder(Manifest::read(arguments.subject), warn);
  const Manifest& manifest = folder.manifest();
  if (manifest.fingerprint.empty() && folder.latest_shard_count() > 1) {
    warn(fmt::format(
        "collsim {} did not mark its rows, so those copied in from other folders cannot be checked",
        manifest.collsim));
  }
  if (folder.stored_rows() == manifest.rows) return print_stored(folder, arguments.flags);
  std::string advice = "repeat their commands, or run without --shard to fill in all";
  if (!manifest.is_of_this_collsim()) advice += ", with collsim " + manifest.collsim;
  if (const std::optional<Sweep> sweep = sweep_of(manifest)) {
    return gather(*sweep, folder, arguments.flags, folder.latest_shard_count(), advice);
  }
  throw RunError(fmt::format("{} of {} rows are missing; {}", manifest.rows - folder.stored_rows(),
                             manifest.rows, advice));
}

const Registered<Command> command{
    {.name = "gather",
     .help =
         "Prints the results that a run or its shards have stored, or names the missing shards.",
     .example = "results --format csv",
     .subject = {"DIR", "A folder given to --output.", true},
     .flags = {&format_flag, &rows_flag, &explain_flag},
     .run = run}};

}  // namespace
}  // namespace collsim::gather_command
