#pragma once

#include <stdexcept>
#include <string>

namespace collsim {

/// Where a value was written: "file.yaml:12", "command line", or empty for a default.
using Origin = std::string;

/// The user's input is wrong (exit status 2). The message gives the cause, then the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Origin& origin, const std::string& message)
      : std::runtime_error(origin.empty() ? message : origin + ": " + message) {}
};

/// Values that are each allowed, but impossible together. In a sweep it rules out only its point.
class Conflict : public InputError {
 public:
  Conflict(const Origin& origin, const std::string& message)
      : InputError(origin, message), cause_at_(origin.empty() ? 0 : origin.size() + 2) {}

  /// The message without its origin.
  const char* cause() const { return what() + cause_at_; }

 private:
  std::size_t cause_at_;
};

/// A check failed or a run could not finish (exit status 1).
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace collsim
