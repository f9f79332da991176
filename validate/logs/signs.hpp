#pragma once

#include "validate/logs/environment.hpp"

namespace collsim::logs {

/// The host that printed a message of NCCL's or nccl-tests', or nothing.
std::string host_of(const Line& line);
/// For a message: short, and without control characters.
std::string quote_of(std::string_view text);

/// What a message of NCCL's says of the run's health, if anything.
std::optional<Sign> sign_in(const Line& line);
/// The settings that keep NCCL off its fast paths.
std::vector<Sign> signs_in(const Variables& variables);

/// The lines that tell why a run failed. It keeps the one that is nearest to the cause.
class Symptoms {
 public:
  void read(const Line& line);

  /// Whether a line says that the run failed. Others only explain a run that is known to have.
  bool is_fatal() const { return is_fatal_; }
  /// Whether a line says more than "error", as any text might.
  bool is_specific() const;
  bool any() const { return place_.has_value(); }
  /// Such as "probably it crashed. Line 6: ...". Needs `any`.
  Failure failure() const;
  /// Those that reported something, or that a report names.
  std::vector<std::string> hosts() const;

 private:
  std::optional<std::size_t> place_;  ///< among all known symptoms
  Line line_;
  bool is_fatal_ = false;
  std::map<std::string, bool> is_witness_;  ///< for each of `hosts`
};

}  // namespace collsim::logs
