#pragma once

#include "study/store/result_folder.hpp"

namespace collsim {

/// Opens the folder for the sweep's rows, and makes it if it is new. Throws FolderInUse if it holds
/// other results, or incomplete ones of another version of collsim.
std::unique_ptr<ResultFolder> open_folder_for(
    const Sweep& sweep, const std::filesystem::path& path, const Warn& warn, Shard shard = {},
    const std::vector<std::filesystem::path>& plugins = {});

/// Runs the rows that the folder lacks and stores them, with their explanations. Writes results.csv
/// once all are there. Without a folder, it only runs the sweep.
void run_and_store(const Sweep& sweep, ResultFolder* folder, RunOptions options,
                   const std::function<void(const Result&)>& report);

/// Reports the rows of a complete folder in order. It reads nothing outside the folder.
void read_stored(ResultFolder& folder, const std::function<void(const Result&)>& report);

/// Adds results.csv to a complete folder that lacks it. That happens when shards end together on
/// different machines, and each misses the other's last rows.
void write_missing_csv(ResultFolder& folder);

/// The shards, out of `count`, that have a row which the folder lacks.
std::vector<int> missing_shards(const Sweep& sweep, const ResultFolder& folder, int count);

/// Overview::fields of a complete folder.
std::vector<std::string> overview_fields(ResultFolder& folder);

}  // namespace collsim
