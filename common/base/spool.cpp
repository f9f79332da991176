#include "common/base/spool.hpp"

#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace collsim {
namespace {

[[noreturn]] void fail() {
  throw std::system_error(errno, std::generic_category(),
                          "cannot keep rows in a temporary file (TMPDIR sets its folder)");
}

}  // namespace

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

Spool::~Spool() {
  if (file_ >= 0) close(file_);
}

Spool::Place Spool::put(const std::string& text) {
  if (tail_.size() >= std::size_t{1} << 20) {
    if (file_ < 0) {
      std::string name = std::filesystem::temp_directory_path() / "collsim-XXXXXX";
      file_ = mkstemp(name.data());
      if (file_ < 0) fail();
      unlink(name.c_str());
    }
    if (!write_all(file_, tail_)) fail();
    in_file_ += std::ssize(tail_);
    tail_.clear();
  }
  const Place place = in_file_ + std::ssize(tail_);
  const std::size_t size = text.size();
  tail_.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  return place;
}

void Spool::read(Place place, void* target, std::size_t size) const {
  if (place >= in_file_) {
    std::memcpy(target, tail_.data() + (place - in_file_), size);
  } else if (pread(file_, target, size, place) != static_cast<ssize_t>(size)) {
    fail();
  }
}

std::string Spool::get(Place place) const {
  std::size_t size = 0;
  read(place, &size, sizeof size);
  std::string text(size, '\0');
  read(place + static_cast<Place>(sizeof size), text.data(), size);
  return text;
}

}  // namespace collsim
