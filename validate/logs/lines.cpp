#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

#include "common/base/text.hpp"
#include "validate/logs/nccl_facts.hpp"
#include "validate/logs/prefix.hpp"

namespace collsim::logs {
namespace {

constexpr auto none = std::string::npos;

/// mpirun --tag-output marks every write, also where a log has lost the tags before its lines.
void erase_tags(std::string& text) {
  for (const std::string_view tag : {"]<stdout>:", "]<stderr>:"}) {
    for (std::size_t at = text.find(tag); at != none; at = text.find(tag)) {
      const std::size_t start = std::min(text.rfind('[', at), at);
      text.replace(start, at + tag.size() - start, " ");
    }
  }
}

Line make_line(int number, const std::string& raw, Prefix& prefix) {
  std::string text = prefix.strip(without_colours(raw));
  erase_tags(text);
  const std::string_view rest = trim(text);
  const bool is_comment = rest.starts_with('#');
  return {number, std::string(rest), words_of(rest.substr(is_comment ? 1 : 0)), is_comment};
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
  Prefix prefix(text);
  std::set<std::string> facts;
  int number = 0;
  for (std::string each; std::getline(stream, each);) {
    Line line = make_line(++number, each, prefix);
    // NCCL_DEBUG=INFO can make a log a thousand times as long.
    if (is_chatter(line)) {
      const std::string fact = NcclFacts::gist_of(line);
      if (fact.empty() || !facts.insert(fact).second) continue;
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
