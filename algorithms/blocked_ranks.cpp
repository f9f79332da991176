#include "algorithms/blocked_ranks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace collsim {

std::string list_blocked_ranks(const std::vector<std::string>& lines) {
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(lines), 8);
  std::string text = fmt::format("{}", fmt::join(lines.begin(), lines.begin() + shown, "; "));
  if (shown < std::ssize(lines)) text += fmt::format("; and {} more", std::ssize(lines) - shown);
  return text;
}

}  // namespace collsim
