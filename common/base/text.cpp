#include "common/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace collsim {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, replaced}));
    }
  }
  return row.back();
}

std::string respell(std::string_view text, char from, char to) {
  std::string result = lower_case(trim(text));
  std::ranges::replace(result, from, to);
  return result;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '{') ++depth;
    if (text[i] == ']' || text[i] == '}') --depth;
    if (text[i] == separator && depth == 0) {
      parts.emplace_back(trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  parts.emplace_back(trim(text.substr(start)));
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string canonical_name(std::string_view name) {
  return respell(name, '_', '-');
}

std::string canonical_key(std::string_view key) {
  return respell(key, '-', '_');
}

bool is_numeral(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string counted(std::size_t count, const std::string& noun) {
  const char* const plural = noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

double rounded_to_digits(double number, int digits) {
  return std::strtod(fmt::format("{:.{}g}", number, digits).c_str(), nullptr);
}

std::string nearest(std::string_view name, const std::vector<std::string>& candidates) {
  if (candidates.empty()) return {};
  name = name.substr(0, 64);  // a long one is no misspelling, and would take long
  std::pair best{SIZE_MAX, candidates.data()};
  for (const std::string& other : candidates) {
    // The lengths' difference is the least that the distance can be.
    const auto [shorter, longer] = std::minmax({name.size(), other.size()});
    if (longer - shorter < best.first) best = std::min(best, {edit_distance(name, other), &other});
  }
  return *best.second;
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& candidates) {
  if (candidates.empty()) return fmt::format("unknown {} '{}'; there is none to set", what, name);
  return fmt::format("unknown {} '{}'; did you mean '{}'? The choices are {}", what, name,
                     nearest(canonical_name(name), candidates), join(candidates));
}

}  // namespace collsim
