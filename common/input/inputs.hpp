#pragma once

#include <string>

namespace collsim {

/// The program has read this file, or its input names it. InputFile notes all that it reads.
void note_input(const std::string& path);

/// Throws an InputError if the path leads to a noted file, by any name or link. Whatever writes a
/// file calls this first.
void refuse_to_replace_input(const std::string& path);

}  // namespace collsim
