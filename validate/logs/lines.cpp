#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

#include "common/base/text.hpp"
#include "validate/logs/nccl_facts.hpp"

namespace collsim::logs {
namespace {

constexpr auto none = std::string::npos;

/// mpirun --tag-output marks every write, so a row that is printed in parts has several tags.
void erase_tags(std::string& text) {
  for (const std::string_view tag : {"]<stdout>:", "]<stderr>:"}) {
    for (std::size_t at = text.find(tag); at != none; at = text.find(tag)) {
      const std::size_t start = std::min(text.rfind('[', at), at);
      text.replace(start, at + tag.size() - start, " ");
    }
  }
}

void erase_colours(std::string& text) {
  for (std::size_t at = text.find("\x1b["); at != none; at = text.find("\x1b[", at)) {
    const std::size_t last = text.find_first_not_of("0123456789;", at + 2);
    text.erase(at, last == none ? none : last + 1 - at);
  }
}

/// The length of a leading `3:` (srun -l), `node7:` (pdsh), `[0]` (Hydra) or date and time.
std::size_t prefix_length(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  if (word.empty() || word[0] == '#') return 0;
  if (word[0] == '[') return text.find(']') == none ? 0 : text.find(']') + 1;
  const bool is_date = word.size() >= 10 && count_in(word.substr(0, 4)) && word[4] == '-';
  const bool is_time =
      word.size() >= 8 && count_in(word.substr(0, 2)) && word[2] == ':' && word[5] == ':';
  return word.ends_with(':') || is_date || is_time ? word.size() : 0;
}

Line make_line(int number, std::string text) {
  erase_tags(text);
  erase_colours(text);
  std::string_view rest = trim(text);
  Line line{number, std::string(rest), {}};
  while (const std::size_t length = prefix_length(rest)) rest = trim(rest.substr(length));
  line.is_comment = rest.starts_with('#');
  line.words = words_of(rest.substr(line.is_comment ? 1 : 0));
  return line;
}

/// A line of NCCL's that holds no piece of a row, and names no variable.
bool is_chatter(const Line& line) {
  const Words& words = line.words;
  return words.size() > 3 && words[2] == "NCCL" && words[3] == "INFO" && !line.has("NCCL_") &&
         std::isalpha(static_cast<unsigned char>(words[0][0])) != 0 && !words[0].starts_with("N/A");
}

template <class T>
std::optional<T> whole_word_as(std::string_view word) {
  T value{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc{} && end == word.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::string Line::after(std::string_view word) const {
  const auto found = std::ranges::find(words, word);
  return words.end() - found > 1 ? found[1] : "";
}

std::vector<Line> lines_of(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  bool has_chatter = false;
  std::set<std::string> facts;
  int number = 0;
  for (std::string each; std::getline(stream, each);) {
    Line line = make_line(++number, each);
    // NCCL_DEBUG=INFO can make a log a thousand times as long.
    if (is_chatter(line)) {
      const std::string fact = NcclFacts::gist_of(line);
      const bool is_news = !fact.empty() && facts.insert(fact).second;
      if (std::exchange(has_chatter, true) && !is_news) continue;
    } else if (line.is_comment) {
      facts.clear();
    }
    if (line.text.empty() && !lines.empty() && lines.back().text.empty()) continue;
    lines.push_back(std::move(line));
  }
  return lines;
}

Words words_of(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  Words words;
  for (std::size_t end = 0, start = 0; (start = text.find_first_not_of(blanks, end)) != none;) {
    end = text.find_first_of(blanks, start);
    words.emplace_back(text.substr(start, end - start));
  }
  return words;
}

std::optional<double> number_in(std::string_view word) {
  const std::optional<double> value = whole_word_as<double>(word);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> count_in(std::string_view word) {
  return word.starts_with('-') ? std::nullopt : whole_word_as<std::int64_t>(word);
}

std::optional<int> small_count_in(std::string_view word) {
  const std::optional<std::int64_t> count = count_in(word);
  return count && *count <= max_ranks ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

}  // namespace collsim::logs
