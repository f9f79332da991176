#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

/// The files that a path stands for, in order: itself, those of a folder, or else those whose paths
/// start with it. Only regular files count, and only those whose name passes the test.
std::vector<std::string> rank_files(const std::string& path, bool (*is_one)(std::string_view name));

/// The first bytes of a regular file, and nothing of anything else.
std::string start_of_file(const std::string& path);

/// A file's bytes, unpacked if it is gzipped. Throws an InputError above 4 GiB.
std::string unpacked_bytes(const std::string& path);

}  // namespace collsim
