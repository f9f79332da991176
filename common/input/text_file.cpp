#include "common/input/text_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "common/error.hpp"
#include "common/input/inputs.hpp"

namespace collsim {
namespace {

constexpr std::size_t longest_line_mib = 64;

class PieceReader {
 public:
  explicit PieceReader(const InputFile& file) : file_(&file), stream_(file.path, std::ios::binary) {
    if (!stream_.is_open()) refuse_unreadable();
    note_input(file.path);
    std::error_code unknown;  // a pipe has no size
    if (const std::uintmax_t size = std::filesystem::file_size(file.path, unknown); !unknown) {
      check_size(size);
    }
  }

  bool has_ended() const { return stream_.eof(); }

  /// Pieces grow with `bytes`, so that searching it after each one stays linear.
  void append_to(std::string& bytes) {
    const std::size_t kept = bytes.size();
    const std::size_t piece = std::max<std::size_t>(1 << 16, kept / 4);
    bytes.resize(kept + piece);
    if (stream_.read(&bytes[kept], static_cast<std::streamsize>(piece)).bad()) refuse_unreadable();
    bytes.resize(kept + stream_.gcount());
    check_size(read_ += stream_.gcount());
  }

 private:
  [[noreturn]] void refuse_unreadable() const {
    throw InputError(fmt::format("cannot read '{}': {}; check the path", file_->path,
                                 std::generic_category().message(errno)));
  }

  void check_size(std::uintmax_t size) const {
    if (size <= file_->most_mib << 20) return;
    throw InputError(
        file_->path,
        fmt::format("larger than the limit of {} MiB; is this the right file?", file_->most_mib));
  }

  const InputFile* file_;
  std::ifstream stream_;
  std::uintmax_t read_ = 0;
};

void refuse_other_than_text(const std::string& file, std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw InputError(file, "it is UTF-16; save it as UTF-8");
  }
  if (start.starts_with("\x1f\x8b")) throw InputError(file, "it is compressed; unpack it first");
  if (start.starts_with("PK\x03")) {
    throw InputError(file, "it is a workbook or an archive; save the table as CSV, or unpack it");
  }
}

/// Each piece holds whole lines.
void read_in_pieces(const InputFile& file, const std::function<void(std::string_view)>& take) {
  PieceReader reader(file);
  std::string raw;
  for (bool first = true; !reader.has_ended(); first = false) {
    reader.append_to(raw);
    if (first) refuse_other_than_text(file.path, raw);
    if (first && raw.starts_with("\xef\xbb\xbf")) raw.erase(0, 3);
    // A carriage return at the very end may be half of a line end.
    const std::size_t whole =
        reader.has_ended() ? raw.size() : raw.find_last_of("\r\n", raw.size() - 2) + 1;
    if (whole == 0 && raw.size() > longest_line_mib << 20) {
      throw InputError(
          file.path,
          fmt::format("a line is longer than {} MiB; is this the right file?", longest_line_mib));
    }
    const bool splits_a_line_end = whole > 0 && raw[whole - 1] == '\r' && raw[whole] == '\n';
    const std::size_t length = whole + (splits_a_line_end ? 1 : 0);
    take(with_plain_blanks(std::string_view(raw).substr(0, length)));
    raw.erase(0, length);
  }
}

}  // namespace

std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (text[at] == '\xc2' && next == '\xa0') {
      plain += ' ';
      ++at;
    } else if (text[at] != '\r' || next != '\n') {
      plain += text[at] == '\r' ? '\n' : text[at];
    }
  }
  return plain;
}

std::string InputFile::bytes() const {
  std::string bytes;
  for (PieceReader reader(*this); !reader.has_ended();) reader.append_to(bytes);
  return bytes;
}

std::string InputFile::text() const {
  std::string text;
  read_in_pieces(*this, [&text](std::string_view piece) { text += piece; });
  return text;
}

void InputFile::pieces(const std::function<void(std::string_view)>& take) const {
  std::string piece;
  for (PieceReader reader(*this); !reader.has_ended(); piece.clear()) {
    reader.append_to(piece);
    take(piece);
  }
}

void InputFile::lines(
    const std::function<void(std::string_view text, std::uint32_t number)>& take) const {
  std::uint32_t number = 0;
  read_in_pieces(*this, [&](std::string_view piece) {
    while (!piece.empty()) {
      const std::size_t end = std::min(piece.find('\n'), piece.size());
      take(piece.substr(0, end), ++number);
      piece.remove_prefix(std::min(end + 1, piece.size()));
    }
  });
}

}  // namespace collsim
