#pragma once

#include <string>

namespace collsim::fuzz {

/// Gives the bytes, as a file, to the reader that a folder in tests/fuzz/samples is named after.
/// Anything other than returning or throwing an InputError is a fault.
void read(const std::string& reader, const std::string& bytes);

}  // namespace collsim::fuzz
