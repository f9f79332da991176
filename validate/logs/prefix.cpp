#include "validate/logs/prefix.hpp"

#include <algorithm>

#include "validate/logs/nccl_table.hpp"

namespace collsim::logs {
namespace {

constexpr std::size_t longest_prefix = 400;

/// 'a' for a letter, '9' for a digit, ' ' for a blank, and a mark for itself.
char class_of(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  if (std::isalpha(code) != 0) return 'a';
  if (std::isdigit(code) != 0) return '9';
  return std::isspace(code) != 0 ? ' ' : letter;
}

/// The end of a mark, or of a run of letters, digits or blanks.
std::size_t end_of_token(std::string_view text, std::size_t at) {
  const char first = class_of(text[at++]);
  const bool is_run = first == 'a' || first == '9' || first == ' ';
  while (is_run && at < text.size() && class_of(text[at]) == first) ++at;
  return at;
}

std::string shape_of(std::string_view prefix) {
  std::string shape;
  for (std::size_t at = 0; at < prefix.size(); at = end_of_token(prefix, at)) {
    if (class_of(prefix[at]) != ' ') shape += class_of(prefix[at]);
  }
  return shape;
}

bool is_benchmark_text(std::string_view text) {
  if (text[0] != '#' && text[0] != 'n' && text[0] != 'R' && text[0] != 's' &&
      class_of(text[0]) != '9') {
    return false;
  }
  constexpr std::size_t enough = 64;
  const bool is_comment = text[0] == '#';
  Words words = words_of(text.substr(is_comment ? 1 : 0, enough));
  words.resize(3);
  const std::string& first = words[0];
  if (is_comment && (first == "OSU" || first == "Size" || first == "Benchmarking" ||
                     first == "nccl-tests" || first == "rccl-tests" || first == "Collective")) {
    return true;
  }
  return (first == "nThread" && words[2] == "nGpus") || (first == "size" && words[1] == "count") ||
         (first == "Rank" && (words[2] == "Group" || words[2] == "Pid")) ||
         (count_in(first) && count_in(words[1]) && nccl_type_bytes(words[2]) > 0);
}

std::optional<std::size_t> start_of_benchmark_text(std::string_view line) {
  // What follows a message of NCCL's on its line was cut off from its own prefix.
  const std::size_t end = std::min({line.size(), longest_prefix, line.find("NCCL INFO")});
  for (std::size_t at = 0; at < end; at = end_of_token(line, at)) {
    if (is_benchmark_text(line.substr(at))) return at;
  }
  return std::nullopt;
}

}  // namespace

Prefix::Prefix(std::string_view log) {
  for (std::size_t at = 0, end = 0; at < log.size(); at = end + 1) {
    end = std::min(log.find('\n', at), log.size());
    const std::string line = without_colours(log.substr(at, end - at));
    if (const auto start = start_of_benchmark_text(line)) {
      shape_ = shape_of(std::string_view(line).substr(0, *start));
      return;
    }
  }
}

std::optional<std::size_t> Prefix::end_from(std::string_view line, std::size_t at) const {
  for (const char wanted : shape_) {
    if (at < line.size() && class_of(line[at]) == ' ') at = end_of_token(line, at);
    if (at == line.size() || class_of(line[at]) != wanted) return std::nullopt;
    at = end_of_token(line, at);
  }
  return at;
}

std::string Prefix::strip(std::string_view line) {
  std::optional<std::size_t> start = start_of_benchmark_text(line);
  if (start) {
    shape_ = shape_of(line.substr(0, *start));
  } else {
    start = end_from(line, 0);
  }
  line.remove_prefix(start.value_or(0));
  // A logger that quotes the line has more to say after it.
  if (start && shape_.ends_with('"')) {
    line = line.substr(0, std::min(line.find("\\n\""), line.find("\",")));
  }
  // A launcher may mark every write, and a row is written in parts. A short shape could be a
  // figure's.
  constexpr std::size_t telling_shape = 8;
  if (shape_.size() < telling_shape) return std::string(line);
  std::string text;
  for (std::size_t at = 0; at < line.size();) {
    const std::optional<std::size_t> repeat = end_from(line, at);
    const std::size_t end = repeat.value_or(end_of_token(line, at));
    text += repeat ? " " : line.substr(at, end - at);
    at = end;
  }
  return text;
}

std::string without_colours(std::string_view line) {
  std::string text;
  for (std::size_t at = line.find("\x1b["); at != std::string_view::npos; at = line.find("\x1b[")) {
    text += line.substr(0, at);
    const std::size_t last = line.find_first_not_of("0123456789;", at + 2);
    line.remove_prefix(last == std::string_view::npos ? line.size() : last + 1);
  }
  return text += line;
}

}  // namespace collsim::logs
