#pragma once

#include <set>

#include "common/results/summary.hpp"

namespace collsim {

/// An algorithm's file has its whole path in a stored row. It is shown by its name alone, unless
/// another of the scenario's has that name too.
class AlgorithmLabels {
 public:
  explicit AlgorithmLabels(const Scenario& scenario);

  std::string of(const std::string& algorithm) const;
  Row in(Row row) const;

 private:
  /// By their names.
  std::map<std::string, std::set<std::string>> files_;
};

}  // namespace collsim
