// The time-independent traces that `smpirun -trace-ti` writes of an MPI program. A line is a rank,
// an action and its arguments.

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "common/input/text_file.hpp"
#include "sim/importers/traces/rank_files.hpp"
#include "sim/importers/traces/smpi_rank.hpp"

namespace collsim::smpi {
namespace {

/// SimGrid's default for smpi/host-speed.
constexpr double default_flops = 20'000;

const Key<double> flops_key{
    {.key = "job.trace_flops",
     .kind = Kind::number,
     .help = "For an SMPI trace: a rank's operations a second.",
     .when_absent = "20000, as smpi/host-speed is, which replays the traced machine's times",
     .min = "1"}};

std::string first_line_of(const std::string& file) {
  const std::string start = with_plain_blanks(start_of_file(file));
  for (std::string_view rest = start; !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    const std::string_view line = trim(rest.substr(0, end));
    if (!line.empty() && !line.starts_with('#')) return std::string(line);
    rest.remove_prefix(end);
  }
  return "";
}

void split_words(std::string_view text, std::vector<std::string_view>& words) {
  words.clear();
  text = text.substr(0, text.find('#'));
  for (std::size_t start = 0; (start = text.find_first_not_of(" \t", start)) < text.size();) {
    words.push_back(text.substr(start, text.find_first_of(" \t", start) - start));
    start += words.back().size();
  }
}

bool has_actions(const std::string& file) {
  const std::string line = lower_case(first_line_of(file));
  std::vector<std::string_view> words;
  split_words(line, words);
  return words.size() >= 2 && is_numeral(words[0]) && words[1] == "init";
}

/// An index has paths from where smpirun ran. Once it is moved, its files lie beside it.
std::string listed_file(const std::string& index, const std::filesystem::path& listed) {
  const std::filesystem::path folder = std::filesystem::path(index).parent_path();
  const std::filesystem::path beside = folder / listed.parent_path().filename() / listed.filename();
  for (const std::filesystem::path& place : {beside, folder / listed.filename(), folder / listed}) {
    if (std::error_code error; std::filesystem::is_regular_file(place, error)) return place;
  }
  return beside;
}

bool is_index(const std::string& path) {
  const std::string first = first_line_of(path);
  return (first.find("_rank-") != std::string::npos && first.ends_with(".txt")) ||
         (!first.empty() && has_actions(listed_file(path, first)));
}

std::vector<std::string> files_with_actions(const std::string& path) {
  if (!is_index(path)) {
    std::vector<std::string> files = rank_files(path, [](std::string_view) { return true; });
    std::erase_if(files, std::not_fn(has_actions));
    return files;
  }
  std::vector<std::string> files;
  std::set<std::string> seen;
  InputFile{path, 256}.lines([&](std::string_view line, std::uint32_t number) {
    if (trim(line).empty()) return;
    const std::string file = listed_file(path, trim(line));
    if (std::error_code error; !std::filesystem::is_regular_file(file, error)) {
      throw InputError(fmt::format("{}:{}", path, number),
                       fmt::format("a rank's file is missing: {}", file));
    }
    if (seen.insert(file).second) files.push_back(file);
  });
  return files;
}

std::vector<std::string> files_at(const std::string& path) {
  std::vector<std::string> files = files_with_actions(path);
  if (is_index(path)) files.push_back(path);
  return files;
}

/// Calls `take` with the rank and the other words of each action.
template <class Take>
void for_each_action(const std::vector<std::string>& files, Take take) {
  std::vector<std::string_view> words;
  for (const std::string& file : files) {
    InputFile{file, 32 << 10}.lines([&](std::string_view text, std::uint32_t line) {
      split_words(text, words);
      if (words.empty()) return;
      int rank = -1;
      const char* end = std::from_chars(words[0].begin(), words[0].end(), rank).ptr;
      if (end != words[0].end() || rank < 0 || rank >= max_ranks || words.size() < 2) {
        throw InputError(fmt::format("{}:{}", file, line),
                         "a line is a rank, an action and its arguments; is the file cut off?");
      }
      take(file, line, rank, std::span(words).subspan(1));
    });
  }
}

/// The arguments of some actions go by the number of ranks, so this has to come first.
std::map<int, std::string> files_by_rank(const std::string& path,
                                         const std::vector<std::string>& files) {
  std::map<int, std::string> found;
  for_each_action(files, [&](const std::string& file, std::uint32_t line, int rank,
                             auto /*words*/) {
    if (const std::string& first = found.try_emplace(rank, file).first->second; first != file) {
      throw InputError(fmt::format("{}:{}", file, line),
                       fmt::format("rank {} is in {} too; give the index of one run", rank, first));
    }
  });
  for (int rank = 0; rank < std::max<std::int64_t>(1, std::ssize(found)); ++rank) {
    if (!found.contains(rank)) throw InputError(path, fmt::format("rank {} is missing", rank));
  }
  return found;
}

/// SMPI writes MPI_ANY_SOURCE and MPI_PROC_NULL alike. The messages that are left over tell which.
void settle_unnamed_sources(RecordedJob& recording) {
  std::vector<std::int64_t> left_over(recording.world_size);
  std::vector<std::vector<RecordedJob::Event*>> unnamed(recording.world_size);
  for (auto& [number, rank] : recording.ranks) {
    for (RecordedJob::Event& event : rank.events) {
      if (event.kind == RecordedJob::Kind::send) ++left_over[event.peer];
      if (event.kind != RecordedJob::Kind::receive) continue;
      if (event.peer == Matcher::any_sender) {
        unnamed[number].push_back(&event);
      } else {
        --left_over[number];
      }
    }
  }
  for (const auto& [number, rank] : recording.ranks) {
    if (unnamed[number].empty() || left_over[number] == std::ssize(unnamed[number])) continue;
    if (left_over[number] > 0) {
      throw InputError(
          recording.origin(rank, unnamed[number][0]->place),
          fmt::format("rank {} has {} without a source, and {} left for them. SMPI writes "
                      "MPI_ANY_SOURCE and MPI_PROC_NULL alike, so a rank may use only one",
                      number, counted(unnamed[number].size(), "receive"),
                      counted(left_over[number], "message")));
    }
    for (RecordedJob::Event* event : unnamed[number]) event->kind = RecordedJob::Kind::join;
  }
}

TraceFile read_actions(const std::string& path, const Settings& settings) {
  const std::vector<std::string> files = files_with_actions(path);
  const std::map<int, std::string> by_rank = files_by_rank(path, files);
  RecordedJob recording(path, static_cast<int>(by_rank.size()), ":");
  Program program{.ranks = recording.world_size,
                  .flops = settings.find(flops_key).value_or(default_flops),
                  .communicators = Communicators(recording)};
  std::vector<RankReader> readers;
  readers.reserve(by_rank.size());
  for (const auto& [rank, file] : by_rank) readers.emplace_back(program, rank, file);
  std::size_t actions = 0;
  for_each_action(files,
                  [&](const std::string& /*file*/, std::uint32_t line, int rank, auto words) {
                    readers.at(rank).read(words, line);
                    ++actions;
                  });
  for (RankReader& reader : readers) recording.add(reader.finish());
  settle_unnamed_sources(recording);
  TraceFile trace;
  try {
    trace = recording.finish();
  } catch (const InputError& error) {
    if (program.has_notes) throw;
    throw InputError(fmt::format("{}\n{}", error.what(), advice_on_notes));
  }
  trace.summary = fmt::format("SMPI trace of {}", counted(actions, "action"));
  for (const std::string& doubt : program.doubts) {
    trace.warnings.push_back(fmt::format("{}: {}", path, doubt));
  }
  return trace;
}

const Registered<TraceFormat> format{
    {.name = "smpi",
     .help = "An MPI program, as `smpirun -trace-ti` records it: the index, or the ranks' files.",
     .files_at = files_at,
     .read = read_actions,
     .reads = {&flops_key}}};

}  // namespace
}  // namespace collsim::smpi
