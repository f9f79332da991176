#include "sim/importers/traces/trace_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "common/base/text.hpp"
#include "common/input/file_kinds.hpp"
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
  if (const std::string kind = kind_of_file(file); !kind.empty() && !kind.starts_with("a GOAL")) {
    throw InputError(file, fmt::format("this is {}, not a trace; `collsim list` shows the formats "
                                       "of traces",
                                       kind));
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
    if (format->files_at == nullptr || format->files_at(path).empty()) continue;
    TraceFile trace = format->read(path, settings);
    trace.format = format->name;
    return trace;
  }
  if (std::error_code missing; std::filesystem::is_directory(path, missing)) {
    throw InputError(path,
                     "this folder has no trace: no PyTorch profile (*.json, *.json.gz), no Chakra "
                     "trace (NAME.RANK.et), and no rank's file from SMPI");
  }
  return read_text(path, settings);
}

void note_keys_of_other_formats(TraceFile& trace, const Settings& settings) {
  for (const TraceFormat* format : Formats::all()) {
    for (const Declaration* key : format->reads) {
      if (format->name == trace.format || !settings.given(*key)) continue;
      trace.warnings.push_back(
          fmt::format("{} has no effect on a {} trace", key->key, trace.format));
    }
  }
}

TraceFile read_checked(const std::string& path, const Settings& settings) {
  TraceFile trace = read_any(path, settings);
  trace.graph.file = path;
  note_keys_of_other_formats(trace, settings);
  if (const std::optional<Blockage> blockage = find_blockage(trace.graph)) {
    throw InputError(fmt::format("{}:{}", path, blockage->line), blockage->cause);
  }
  return trace;
}

}  // namespace

std::shared_ptr<const TraceFile> TraceFile::named_in(const Settings& settings) {
  const std::optional<std::string> path = settings.find(keys::trace);
  if (!path) return nullptr;
  std::string inputs;
  for (const auto& [key, assignment] : settings.assignments()) {
    if (!key.starts_with(keys::trace.key) && key != keys::ranks.key) continue;
    inputs += fmt::format("{}={}\n", key, to_text(assignment.value));
  }
  return read_once<TraceFile>(inputs, [&] { return read_checked(*path, settings); });
}

std::vector<std::string> files_of_trace(const std::string& path) {
  for (const TraceFormat* format : Formats::all()) {
    if (format->files_at == nullptr) continue;
    if (std::vector<std::string> files = format->files_at(path); !files.empty()) return files;
  }
  return {path};
}

}  // namespace collsim
