#pragma once

#include <iterator>

#include "algorithms/endpoint.hpp"

namespace collsim {

/// The numbers from 0 up to a count, for a range-based `for`. See Comm::passes.
class Passes {
 public:
  /// The passes at the end that are always run.
  static constexpr int last_ones = 2;

  /// Every one of them, for a loop whose passes differ.
  explicit Passes(Count number) : number_(number), to_run_(number) {}

  Passes begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return done_ >= to_run_; }
  Count operator*() const {
    return done_ + last_ones < to_run_ ? done_ : number_ - (to_run_ - done_);
  }
  Passes& operator++() {
    ++done_;
    if (to_run_ < number_) endpoint_->on_end_of_pass();
    return *this;
  }

 private:
  friend class Comm;

  Passes(Endpoint& endpoint, Count number, int depth)
      : endpoint_(&endpoint), number_(number), to_run_(endpoint.passes_to_run(number, depth)) {}

  Endpoint* endpoint_ = nullptr;
  Count number_;
  Count to_run_;
  Count done_ = 0;
};

}  // namespace collsim
