#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

namespace collsim {

/// Throws a RunError that names the file and `errno`.
[[noreturn]] void cannot_write(const std::filesystem::path& file);

void make_output_folder(const std::filesystem::path& folder);
/// Throws an InputError, which says that the folder holds other results.
[[noreturn]] void refuse_output_folder(const std::filesystem::path& folder,
                                       const std::string& cause);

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

/// 16 hexadecimal digits that show a change by accident.
std::string digest_of_text(std::string_view text);
std::string digest_of_file(const std::filesystem::path& file);

}  // namespace collsim
