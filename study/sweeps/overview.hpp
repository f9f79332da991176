#pragma once

#include "sim/run/experiment.hpp"

namespace collsim {

struct JobSpec;

/// What a reader needs to know about some experiments before seeing their results.
struct Overview {
  struct Topic {
    std::string name;
    std::vector<std::string> facts;
  };

  Overview() = default;
  explicit Overview(const Experiment& experiment);

  /// Keeps the facts that hold for both, and the fields that matter to either.
  void merge(const Overview& other);
  /// The same for the experiment whose rows describe another job of its list.
  void merge(const JobSpec& job);
  std::vector<std::string> lines() const;

  std::vector<Topic> topics;
  /// The result fields that matter only in some experiments, such as drops.
  std::vector<std::string> fields;
};

}  // namespace collsim
