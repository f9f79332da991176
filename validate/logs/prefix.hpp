#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collsim::logs {

/// What a launcher, a container or a logger puts before each line. It is whatever stands before a
/// line that only a benchmark prints. Other lines lose a prefix of the same shape: the same marks
/// between any letters and any digits.
class Prefix {
 public:
  /// Starts with the shape of the first such line in the log.
  explicit Prefix(std::string_view log);

  /// Takes the log's lines in order.
  std::string strip(std::string_view line);

 private:
  /// Where the prefix ends, if it starts at `at`.
  std::optional<std::size_t> end_from(std::string_view line, std::size_t at) const;

  std::string shape_;
};

/// Without the escape sequences of a terminal.
std::string without_colours(std::string_view line);

}  // namespace collsim::logs
