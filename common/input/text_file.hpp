#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace collsim {

/// A file that the user names. Reading throws an InputError if it is unreadable or too large, which
/// for a file on a disk is known before anything is read.
struct InputFile {
  std::string path;
  std::uint64_t most_mib = 1 << 20;

  std::string bytes() const;
  /// The same, for a file that need not fit in memory.
  void pieces(const std::function<void(std::string_view)>& take) const;
  /// With plain blanks and without a byte-order mark. These two also refuse what is not UTF-8 text.
  std::string text() const;
  /// Lines count from 1, and come without their ends.
  void lines(const std::function<void(std::string_view text, std::uint32_t number)>& take) const;
};

/// With \n for every kind of line end, and plain spaces for the no-break ones of a web page.
std::string with_plain_blanks(std::string_view text);

}  // namespace collsim
