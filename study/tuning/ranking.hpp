#pragma once

#include <set>

#include "common/results/summary.hpp"
#include "study/store/result_folder.hpp"
#include "study/tuning/target.hpp"
#include "study/tuning/tuning.hpp"

namespace collsim {

/// Ranks a target's algorithms by a sweep's results. Points with the same collective, ranks and
/// nodes are the conditions, such as loads, under which one algorithm must serve.
class Ranking {
 public:
  struct Outcome {
    std::vector<Ladder> ladders;
    std::vector<TunedSize> sizes;
    std::vector<ForgoneGain> forgone;
  };

  /// Replaces the scenario's algorithms by the candidates: the target's offers, or those of them
  /// that the scenario names. `origin` is where the target was chosen, for errors about them.
  Ranking(const TuningTarget& target, bool robust, Assumptions assumed, Scenario& scenario,
          const Origin& origin, Warn warn);

  /// Takes the results of the changed scenario, in order.
  void add(const Scenario& scenario, const Result& result);
  /// Throws a RunError if no candidate has finished.
  Outcome outcome() const;

 private:
  struct Entry {
    /// By condition; infinite where it did not finish.
    std::vector<double> times_us;
    std::set<std::string> selections;
    bool is_honoured = true;
  };
  struct Score {
    std::size_t candidate = 0;
    /// The geometric mean over the conditions, and the most that it loses against the best in one.
    double time_us = 0;
    double worst_slowdown = 1;
  };
  /// Collective, ranks, nodes and size.
  using Case = std::tuple<Collective, int, int, Bytes>;

  void add_candidates(Collective collective, const std::vector<Choice>& listed,
                      std::set<std::string>& used);
  void add(const Summary& summary);
  void warn_once(const std::string& message);
  std::size_t number_of(const std::string& text);
  /// The best first.
  std::vector<Score> scores(const std::vector<std::size_t>& eligible,
                            const std::vector<Entry>& entries) const;
  /// What the candidate needs, and the user has not promised.
  Assumptions unmet(std::size_t candidate, Collective collective) const;
  /// The scores of those that may be exported.
  std::vector<Score> exportable(Collective collective, const std::vector<Entry>& entries) const;
  std::vector<ForgoneGain> forgone() const;

  const TuningTarget* target_;
  bool robust_;
  Assumptions assumed_;
  Warn warn_;
  std::set<std::string> warned_;
  Settings fixed_;
  Repeats repeats_;
  /// The untuned library is the first.
  std::vector<std::string> candidates_;
  std::map<Collective, std::vector<std::size_t>> offered_;
  std::map<Case, std::vector<Entry>> cases_;
};

}  // namespace collsim
