#pragma once

#include "sim/importers/traces/trace_file.hpp"

namespace collsim {

/// Reads a trace line by line. Every function throws an InputError that names the line.
class LineReader {
 public:
  static constexpr std::int64_t most_bytes = std::int64_t{4} << 40;
  static constexpr std::size_t most_operations = 200'000'000;

  explicit LineReader(std::string name) : file(std::move(name)) {}
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  virtual ~LineReader() = default;

  virtual void read(std::string_view text, std::uint32_t number) = 0;
  virtual TraceFile finish() = 0;

 protected:
  /// The keyword is in lower case, and the word in any.
  static bool is_word(std::string_view word, std::string_view keyword);
  static std::string quoted(std::string_view word);
  /// Empty beyond the end of the statement.
  std::string_view word(std::size_t index) const {
    return index < words.size() ? words[index] : "";
  }
  [[noreturn]] void refuse(std::uint32_t at_line, const std::string& cause) const;
  std::int64_t whole(std::string_view word, std::string_view what, std::int64_t least,
                     std::int64_t most) const;

  std::string file;
  std::uint32_t line = 0;
  std::vector<std::string_view> words;
};

}  // namespace collsim
