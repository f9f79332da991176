#pragma once

#include <cstdint>
#include <string>

namespace collsim {

/// Keeps texts for later: the first megabyte in memory, and the rest in a nameless temporary file.
class Spool {
 public:
  using Place = std::int64_t;

  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  Place put(const std::string& text);
  std::string get(Place place) const;

 private:
  void read(Place place, void* target, std::size_t size) const;

  int file_ = -1;
  Place in_file_ = 0;
  /// What follows the file's bytes.
  std::string tail_;
};

/// Writes all of the text. Returns false, with `errno` set, if it cannot.
bool write_all(int file, std::string_view text);

}  // namespace collsim
