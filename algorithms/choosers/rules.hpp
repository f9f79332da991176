#pragma once

#include "algorithms/algorithm.hpp"

namespace collsim {

/// Which algorithm to run, by collective, ranks, nodes and size. `collsim tune` writes them.
class Rules {
 public:
  static constexpr std::string_view first_line = "collsim-rules 1";

  struct Rule {
    Collective collective = Collective::allreduce;
    int ranks = 1;
    int nodes = 1;
    Bytes from;  ///< of the whole vector
    Choice choice;
  };

  /// These throw an InputError that names the file and line.
  static Rules read(const std::string& file);
  void add(const Rule& rule);

  /// Among the rules for the most ranks up to these, and then the nearest number of nodes, the
  /// last that starts at or below the size. Null if there is none.
  const Choice* find(Collective collective, int ranks, int nodes, Bytes size) const;
  const std::vector<Rule>& all() const { return rules_; }
  bool empty() const { return rules_.empty(); }
  /// As `read` takes it.
  std::string text() const;

 private:
  std::vector<Rule> rules_;  ///< ascending
};

}  // namespace collsim
