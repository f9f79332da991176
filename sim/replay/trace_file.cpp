#include "sim/replay/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/input/text_file.hpp"
#include "common/jobs/keys.hpp"
#include "common/text.hpp"
#include "sim/replay/read_once.hpp"
#include "sim/replay/trace_reader.hpp"

namespace collsim {
namespace {

bool opens_a_matrix(std::string_view line) {
  const std::string text = lower_case(line);
  return text.starts_with("nodes") || text.starts_with("connections") ||
         text.starts_with("trigger") || text.starts_with("failure") ||
         (std::isdigit(static_cast<unsigned char>(text[0])) != 0 &&
          text.find("->") != std::string::npos);
}

TraceFile read_trace(const std::string& file, const std::string& start_unit) {
  std::unique_ptr<TraceReader> reader;
  InputFile{.path = file, .most_mib = 32 << 10}.lines([&](std::string_view text,
                                                          std::uint32_t number) {
    if (!reader) {
      text = trim(text);
      if (text.empty() || text.starts_with('#')) return;
      if (text.find('\0') != std::string_view::npos) {
        throw InputError(file,
                         "it is not text; give the GOAL file that txt2bin read, not its output");
      }
      reader = opens_a_matrix(text) ? make_matrix_reader(file, start_unit) : make_goal_reader(file);
    }
    reader->read(text, number);
  });
  if (!reader) {
    throw InputError(file, "it is empty; a GOAL file starts with num_ranks, a matrix with Nodes");
  }
  return reader->finish();
}

}  // namespace

bool TraceReader::is_word(std::string_view word, std::string_view keyword) {
  return std::ranges::equal(word, keyword, [](char letter, char wanted) {
    return letter == wanted || (letter >= 'A' && letter <= 'Z' && letter - 'A' + 'a' == wanted);
  });
}

std::string TraceReader::quoted(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string shown;
  for (const char letter : word.substr(0, longest)) {
    const bool is_plain = letter >= ' ' && letter <= '~';
    shown += is_plain ? std::string(1, letter)
                      : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return word.empty() ? "the end of the line" : "'" + shown + "'";
}

void TraceReader::refuse(std::uint32_t at_line, const std::string& cause) const {
  throw InputError(fmt::format("{}:{}", file, at_line), cause);
}

std::int64_t TraceReader::whole(std::string_view word, std::string_view what, std::int64_t least,
                                std::int64_t most) const {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || end != word.end() || value < least || value > most) {
    refuse(line, fmt::format("{} is {}; use a whole number from {} to {}", what, quoted(word),
                             least, most));
  }
  return value;
}

std::shared_ptr<const TraceFile> TraceFile::named_in(const Settings& settings) {
  const std::optional<std::string> file = settings.find(keys::trace);
  if (!file) return nullptr;
  const std::string unit = settings.find(keys::trace_start_unit).value_or("");
  return read_once<TraceFile>(unit + " " + *file, [&] { return read_trace(*file, unit); });
}

int TraceFile::ranks() const {
  return matrix ? matrix->nodes : schedule->ranks();
}

std::string TraceFile::summary() const {
  if (matrix) return fmt::format("connection matrix of {} flows", matrix->flows.size());
  return fmt::format("GOAL schedule of {} operations", schedule->operations.size());
}

}  // namespace collsim
