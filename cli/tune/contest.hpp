#pragma once

#include <set>

#include "cli/output/records.hpp"
#include "cli/output/summary.hpp"
#include "cli/tune/target.hpp"

namespace collsim {

/// Holds a target's algorithms against each other. Points with the same collective, ranks and nodes
/// are the conditions, such as loads, under which one algorithm must serve.
class Contest {
 public:
  struct Outcome {
    std::vector<Ladder> ladders;
    /// A line for each size.
    std::vector<Record> lines;
    /// For each collective that further assumptions would speed up, which and by how much.
    std::vector<std::string> forgone;
  };

  /// Puts the entrants in place of the scenario's algorithms, which narrow them if it names any.
  Contest(const TuningTarget& target, bool robust, Assumptions assumed, Scenario& scenario);

  void add(const Summary& summary);
  Outcome outcome() const;

 private:
  struct Entry {
    /// By condition; infinite where it did not finish.
    std::vector<double> times_us;
    std::set<std::string> selections;
    bool is_honoured = true;
  };
  struct Standing {
    std::size_t entrant = 0;
    /// The geometric mean over the conditions, and the most that it loses against the best in one.
    double time_us = 0;
    double worst_slowdown = 1;
  };
  /// Collective, ranks, nodes and size.
  using Event = std::tuple<Collective, int, int, Bytes>;

  void enter(Collective collective, const std::vector<Choice>& listed, std::set<std::string>& used);
  std::size_t number_of(const std::string& text);
  /// The best first.
  std::vector<Standing> standings(const std::vector<std::size_t>& field,
                                  const std::vector<Entry>& entries) const;
  /// What the entrant needs, and the user has not promised.
  Assumptions unmet(std::size_t entrant, Collective collective) const;
  /// The standings of those that may be exported.
  std::vector<Standing> exportable(Collective collective, const std::vector<Entry>& entries) const;
  std::vector<std::string> forgone() const;

  const TuningTarget* target_;
  bool robust_;
  Assumptions assumed_;
  Settings fixed_;
  /// The untuned library is the first.
  std::vector<std::string> entrants_;
  std::map<Collective, std::vector<std::size_t>> offered_;
  std::map<Event, std::vector<Entry>> events_;
};

}  // namespace collsim
