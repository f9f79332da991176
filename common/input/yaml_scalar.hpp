#pragma once

#include <string>

namespace collsim {

/// Reads back as the same text, also inside brackets.
std::string yaml_scalar(const std::string& text);

}  // namespace collsim
