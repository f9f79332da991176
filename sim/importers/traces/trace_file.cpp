#include "sim/importers/traces/trace_file.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/input/text_file.hpp"
#include "common/job/keys.hpp"
#include "sim/graph/blockages.hpp"
#include "sim/importers/read_once.hpp"
#include "sim/importers/traces/line_reader.hpp"

namespace collsim {
namespace {

using Formats = Registry<TraceFormat>;

const TraceFormat& format_of_text(const std::string& file, std::string_view first_line) {
  if (first_line.find('\0') != std::string_view::npos) {
    throw InputError(file, "it is not text; give the GOAL file that txt2bin read, not its output");
  }
  const std::string line = lower_case(first_line);
  for (const TraceFormat* format : Formats::all()) {
    if (format->claims_line != nullptr && format->claims_line(line)) return *format;
  }
  // GOAL may begin with comments of any length, and its reader says what is wrong with other text.
  return Formats::find("goal");
}

/// The format is told while the file is read, since a pipe can be read only once.
TraceFile read_text(const std::string& file, const Settings& settings) {
  const TraceFormat* format = nullptr;
  std::unique_ptr<LineReader> reader;
  const auto take = [&](std::string_view text, std::uint32_t number) {
    if (!reader) {
      text = trim(text);
      if (text.empty() || text.starts_with('#')) return;
      format = &format_of_text(file, text);
      reader = format->make_reader(file, settings);
    }
    reader->read(text, number);
  };
  InputFile{.path = file, .most_mib = 32 << 10}.lines(take);
  if (!reader) {
    throw InputError(file, "it is empty; a GOAL file starts with num_ranks, a matrix with Nodes");
  }
  TraceFile trace = reader->finish();
  trace.format = format->name;
  return trace;
}

TraceFile read_any(const std::string& path, const Settings& settings) {
  for (const TraceFormat* format : Formats::all()) {
    if (format->claims_path == nullptr || !format->claims_path(path)) continue;
    TraceFile trace = format->read(path, settings);
    trace.format = format->name;
    return trace;
  }
  return read_text(path, settings);
}

TraceFile read_checked(const std::string& path, const Settings& settings) {
  TraceFile trace = read_any(path, settings);
  trace.graph.file = path;
  if (const std::optional<Blockage> blockage = find_blockage(trace.graph)) {
    throw InputError(fmt::format("{}:{}", path, blockage->line), blockage->cause);
  }
  return trace;
}

}  // namespace

std::shared_ptr<const TraceFile> TraceFile::named_in(const Settings& settings) {
  const std::optional<std::string> path = settings.find(keys::trace);
  if (!path) return nullptr;
  const std::string unit = settings.find(keys::trace_start_unit).value_or("");
  return read_once<TraceFile>(unit + " " + *path, [&] { return read_checked(*path, settings); });
}

}  // namespace collsim
