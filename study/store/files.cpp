#include "study/store/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <random>

#include "common/input/inputs.hpp"
#include "common/input/text_file.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

/// FNV-1a.
class Digest {
 public:
  void add(std::string_view text) {
    for (const unsigned char byte : text) state_ = (state_ ^ byte) * 0x100000001b3;
  }
  std::string text() const { return fmt::format("{:016x}", state_); }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

/// A file beside its target, which goes away unless it has been renamed.
struct Draft {
  explicit Draft(const fs::path& target)
      : path(target.parent_path() / (".draft-" + unique_word())),
        stream(std::fopen(path.c_str(), "wx")) {
    if (stream == nullptr) cannot_write(target);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::fclose(stream);
    unlink(path.c_str());
  }

  fs::path path;
  std::FILE* stream;
};

void write_and_flush(const fs::path& file, std::FILE* stream,
                     const std::function<void(std::FILE*)>& write) {
  try {
    write(stream);
  } catch (const std::system_error& error) {
    if (std::ferror(stream) == 0) throw;
    errno = error.code().value();
    cannot_write(file);
  }
  if (std::fflush(stream) != 0) cannot_write(file);
}

}  // namespace

void cannot_write(const fs::path& file) {
  const int error = errno;
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw RunError(
      fmt::format("cannot write '{}': {}{}", file.string(), std::generic_category().message(error),
                  is_full ? ". Stored rows are safe; make room and repeat the command" : ""));
}

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error); error) {
    const std::string message =
        fmt::format("cannot make the folder '{}': {}", folder.string(), error.message());
    if (error == std::errc::no_space_on_device) throw RunError(message);
    throw CannotMakeFolder(message);
  }
}

FolderInUse::FolderInUse(const fs::path& folder, const std::string& difference)
    : InputError(fmt::format("'{}' holds another scenario's results ({}); use another folder, or "
                             "remove this one",
                             folder.string(), difference)) {}

std::string FolderInUse::cause() const {
  const std::string message = what();
  return message.substr(0, message.rfind(';'));
}

std::string unique_word() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

void write_whole_file(const fs::path& file, const std::function<void(std::FILE*)>& write,
                      IfPresent if_present) {
  if (if_present == IfPresent::replace) refuse_to_replace_input(file);
  std::error_code missing;
  if (fs::is_other(file, missing)) {  // a pipe or a device, which must not be replaced
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::fopen(file.c_str(), "w"),
                                                              std::fclose);
    if (!out) cannot_write(file);
    write_and_flush(file, out.get(), write);
    return;
  }
  const fs::path real = fs::exists(file, missing) ? fs::canonical(file) : file;
  const Draft draft(real);
  write_and_flush(real, draft.stream, write);
  if (fsync(fileno(draft.stream)) != 0) cannot_write(real);
  // A link is the one way to create without replacing that is atomic on NFS too.
  if (if_present == IfPresent::keep &&
      (link(draft.path.c_str(), real.c_str()) == 0 || fs::exists(real))) {
    return;
  }
  if (std::rename(draft.path.c_str(), real.c_str()) != 0) cannot_write(real);
}

void write_whole_file(const fs::path& file, const std::string& text, IfPresent if_present) {
  write_whole_file(file, [&text](std::FILE* out) { fmt::print(out, "{}", text); }, if_present);
}

std::string digest_of_text(std::string_view text) {
  Digest digest;
  digest.add(text);
  return digest.text();
}

std::string digest_of_file(const fs::path& file) {
  Digest digest;
  InputFile{file}.pieces([&digest](std::string_view piece) { digest.add(piece); });
  return digest.text();
}

}  // namespace collsim
