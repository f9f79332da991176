#pragma once

#include "common/error.hpp"

namespace collsim::native {

/// A message was longer or shorter than its receive.
class LengthError : public RunError {
 public:
  LengthError()
      : RunError("two ranks disagree on the length of a call; all must pass the same count") {}
};

}  // namespace collsim::native
