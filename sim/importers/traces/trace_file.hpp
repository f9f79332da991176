#pragma once

#include "sim/graph/job_graph.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

/// What job.trace names, read and checked.
struct TraceFile {
  /// Null without job.trace. Throws an InputError for a trace that is wrong or cannot run to its
  /// end.
  static std::shared_ptr<const TraceFile> named_in(const Settings& settings);

  JobGraph graph;
  /// For the heading of a table.
  std::string summary;
  std::vector<std::string> warnings{};
  /// If the trace takes cables down: adds them to the settings' faults. Throws an InputError if the
  /// fabric lacks one.
  std::function<void(const Fabric& fabric, Settings& settings)> add_faults{};
  /// By rank, unless it is empty: how long after the first it began.
  std::vector<Time> arrivals{};
  /// The name of its format, which `named_in` fills in.
  std::string format{};
};

class LineReader;

/// Define a `Registered<TraceFormat>` to add one. It gives one of the two sets of functions.
struct TraceFormat {
  std::string name;
  std::string help;

  /// For a format that opens its files itself, such as a folder or a binary file. These are asked
  /// first, and one that finds files claims the path. That may be a pipe, so `files_at` must read
  /// from regular files only.
  std::vector<std::string> (*files_at)(const std::string& path) = nullptr;
  TraceFile (*read)(const std::string& path, const Settings& settings) = nullptr;

  /// For one text file. It gets the first line that is no `#` comment, trimmed and in lower case.
  bool (*claims_line)(const std::string& line) = nullptr;
  std::unique_ptr<LineReader> (*make_reader)(const std::string& file,
                                             const Settings& settings) = nullptr;

  /// The keys that only this format reads. Their names start with job.trace_.
  std::vector<const Declaration*> reads{};
};

/// The files that a value of job.trace stands for. Its own folder holds them, or one below that.
std::vector<std::string> files_of_trace(const std::string& path);

}  // namespace collsim
