#include "sim/importers/traces/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace collsim {

bool LineReader::is_word(std::string_view word, std::string_view keyword) {
  return std::ranges::equal(word, keyword, [](char letter, char wanted) {
    return letter == wanted || (letter >= 'A' && letter <= 'Z' && letter - 'A' + 'a' == wanted);
  });
}

std::string LineReader::quoted(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string shown;
  for (const char letter : word.substr(0, longest)) {
    const bool is_plain = letter >= ' ' && letter <= '~';
    shown += is_plain ? std::string(1, letter)
                      : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return word.empty() ? "the end of the line" : "'" + shown + "'";
}

void LineReader::refuse(std::uint32_t at_line, const std::string& cause) const {
  throw InputError(fmt::format("{}:{}", file, at_line), cause);
}

std::int64_t LineReader::whole(std::string_view word, std::string_view what, std::int64_t least,
                               std::int64_t most) const {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || end != word.end() || value < least || value > most) {
    refuse(line, fmt::format("{} is {}; use a whole number from {} to {}", what, quoted(word),
                             least, most));
  }
  return value;
}

}  // namespace collsim
