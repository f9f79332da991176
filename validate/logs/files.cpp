// From a file to its measurements, or to the reason why it has none.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/base/text.hpp"
#include "common/input/text_file.hpp"
#include "validate/logs/log.hpp"

namespace collsim {
namespace {

using logs::Line;

std::string text_of_log(const std::string& file) {
  if (std::filesystem::is_directory(file)) {
    throw InputError(file, "this is a folder; name the logs in it, as in FOLDER/*");
  }
  return InputFile{.path = file, .most_mib = 256}.text();
}

struct Symptom {
  std::string_view sign;  ///< in lower case
  std::string_view cause;
};

/// Causes come before the errors that follow from them.
constexpr std::array<Symptom, 17> symptoms{{
    {"error while loading shared libraries", "a library was missing; check LD_LIBRARY_PATH"},
    {"not enough slots", "mpirun had fewer slots than ranks"},
    {"out of memory", "it ran out of memory; lower the largest size"},
    {"invalid device ordinal", "it asked for more GPUs than a node has"},
    {"invalid number of gpus", "it asked for more GPUs than a node has"},
    {"driver version is insufficient", "the GPU driver is too old for this CUDA"},
    {"duplicate gpu detected", "two ranks were given the same GPU"},
    {"time limit", "the job reached its time limit"},
    {"command not found", "the program was not found"},
    {"unable to launch", "the launcher could not start the program"},
    {"segmentation fault", "it crashed"},
    {"nccl warn", "NCCL could not set up its connections"},
    {"nccl failure", "NCCL failed; run again with NCCL_DEBUG=WARN"},
    {"cuda failure", "a CUDA call failed"},
    {"hip failure", "a HIP call failed"},
    {"no such file", "a file or the program was not found"},
    {"error", "the run failed"},
}};

std::string why_no_table(const std::vector<Line>& lines) {
  constexpr std::size_t longest_quote = 160;
  for (const auto& [sign, cause] : symptoms) {
    for (const Line& line : lines) {
      if (line.has("algbw") || lower_case(line.text).find(sign) == std::string::npos) continue;
      std::string quote = line.text.substr(0, longest_quote);
      std::erase_if(quote, [](char each) { return each < ' '; });
      return fmt::format("probably {}. Line {}: {}", cause, line.number, quote);
    }
  }
  const auto any_has = [&](std::string_view part) {
    return std::ranges::any_of(lines, [part](const Line& line) { return line.has(part); });
  };
  if (any_has("nThread") || any_has("NCCL INFO") || any_has("# OSU") || any_has("MPI Benchmarks")) {
    return "the benchmark started but printed no row, so it probably hung or was killed";
  }
  if (std::ranges::all_of(lines, [](const Line& line) { return line.text.empty(); })) {
    return "the file is empty, so the job probably never started or wrote elsewhere";
  }
  return "expected the output of nccl-tests, rccl-tests, OSU or Intel MPI Benchmarks, or CSV with "
         "the columns collective,algorithm,nodes,ranks,size_bytes,time_us";
}

logs::Log read_log(const std::string& file, const LogHints& hints) {
  const std::string text = text_of_log(file);
  logs::Log log(file, hints);
  std::string cause = "the table has a header but no row with a size and a time";
  if (!read_table(text, log)) {
    const std::vector<Line> lines = logs::lines_of(text);
    read_nccl_tests(lines, log);
    read_osu(lines, log);
    read_imb(lines, log);
    if (log.measurements().empty()) cause = why_no_table(lines);
  }
  if (log.measurements().empty()) {
    throw InputError(file, "no table of results: " +
                               (log.warnings().empty() ? cause : join(log.warnings(), "; ")));
  }
  return log;
}

}  // namespace

Measurements read_measurements(const std::vector<std::string>& files, const LogHints& hints,
                               std::vector<std::string>& warnings) {
  Measurements all;
  for (const std::string& file : files) {
    const logs::Log log = read_log(file, hints);
    all.insert(all.end(), log.measurements().begin(), log.measurements().end());
    warnings.insert(warnings.end(), log.warnings().begin(), log.warnings().end());
  }
  return all;
}

}  // namespace collsim
