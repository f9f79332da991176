#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace collsim {

/// Starts a program from PATH, with no shell in between, on these descriptors for its standard
/// input and output. Throws a RunError that ends with the advice.
pid_t spawn(std::vector<std::string> words, int input, int output, std::string_view advice);

}  // namespace collsim
