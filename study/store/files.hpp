#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "common/error.hpp"

namespace collsim {

/// Throws a RunError that names the file and `errno`.
[[noreturn]] void cannot_write(const std::filesystem::path& file);

/// The folder that was named for results cannot be made.
class CannotMakeFolder : public InputError {
 public:
  using InputError::InputError;
};

/// The folder that was named for results holds other ones, and has not been changed.
class FolderInUse : public InputError {
 public:
  FolderInUse(const std::filesystem::path& folder, const std::string& difference);

  /// The message without its advice.
  std::string cause() const;
};

void make_output_folder(const std::filesystem::path& folder);

/// Differs between processes and machines.
std::string unique_word();

enum class IfPresent : std::uint8_t { replace, keep };

/// Others see the whole file or none of it, whenever the program is killed. Throws an InputError in
/// place of replacing a file that the program has read.
void write_whole_file(const std::filesystem::path& file,
                      const std::function<void(std::FILE*)>& write,
                      IfPresent if_present = IfPresent::replace);
void write_whole_file(const std::filesystem::path& file, const std::string& text,
                      IfPresent if_present = IfPresent::replace);

/// 16 hexadecimal digits. They detect accidental changes, not deliberate ones.
std::string digest_of_text(std::string_view text);
std::string digest_of_file(const std::filesystem::path& file);

}  // namespace collsim
