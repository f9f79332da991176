#pragma once

#include "validate/fit/fit_parameters.hpp"
#include "validate/fit/formulas.hpp"
#include "validate/fit/least_squares.hpp"

namespace collsim::fit {

/// Values for the parameters, and the alternatives that are taken, by their index.
struct Guess {
  Vector logarithms;
  std::vector<std::size_t> taken{};
  double loss = 0;
};

/// A guess that the simulator has run.
struct Tested {
  Guess guess;
  std::vector<Prediction> predictions;
};

/// Finds the guess under which the simulator comes closest to the measurements.
///
/// Each round runs the simulator once, scales every measurement's cost formula to agree with it,
/// and minimises the loss of the scaled formulas. Where it is affordable, the last steps take their
/// slopes from the simulator too.
class Fitter {
 public:
  using Say = std::function<void(const std::string&)>;

  /// The simulator must be able to run every measurement, and they must outlive this.
  Fitter(Settings cluster, const Measurements& measurements, std::vector<FitParameter> parameters,
         int workers, Say say);

  Tested search();
  /// Goes on from a guess that another fitter found, with the same parameters and alternatives.
  Tested search_near(const Guess& start);
  Tested polish(const Tested& start);
  std::vector<Vector> covariance_at(const Tested& tested);
  Settings cluster_for(const Guess& guess) const {
    return cluster_for(guess.logarithms, guess.taken);
  }
  /// The keys and values of the alternatives that a guess takes.
  std::vector<Alternative> taken_by(const Guess& guess) const;

 private:
  Settings cluster_for(const Vector& logarithms, const std::vector<std::size_t>& taken) const;
  Objective objective_of(std::function<Vector(const Vector&)> log_ratios) const;
  Objective objective_of_formulas(const std::vector<std::size_t>& taken) const;
  Vector log_ratios(const std::vector<Prediction>& predictions) const;
  double loss_of(const Guess& guess, const Vector& ratios) const;

  Tested test(Guess guess, const std::string& stage) const;
  void match_paths(const Tested& tested);
  Tested improve(Tested best);
  void anchor(const Tested& tested);
  Guess descend(Guess guess);
  std::vector<Guess> descend_from_each(const std::vector<Guess>& starts);
  Guess explore(const Guess& from, int round);
  Guess with_alternative(Guess guess, std::size_t index) const;

  Settings cluster_;
  const Measurements* measurements_;
  std::vector<FitParameter> parameters_;
  std::vector<Alternative> alternatives_;
  int workers_;
  Say say_;
  Formulas formulas_;
  /// For each measurement: log(simulated / formula) at the last anchor.
  Vector corrections_;
};

}  // namespace collsim::fit
