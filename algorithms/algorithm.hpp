#pragma once

#include <optional>
#include <string>

#include "algorithms/call.hpp"
#include "algorithms/comm.hpp"
#include "algorithms/cost.hpp"
#include "common/config/registry.hpp"

namespace collsim {

struct Algorithm;

/// What an algorithm's `choose` has decided, in a type of its own, for its methods to follow.
struct Decisions {
  Decisions() = default;
  Decisions(const Decisions&) = default;
  Decisions& operator=(const Decisions&) = default;
  virtual ~Decisions() = default;
};

/// An algorithm with its parameters, as in `direct:throttle=4`.
struct Choice {
  const Algorithm* algorithm = nullptr;
  Settings parameters{};
  /// These come from resolving. The parameters then show the same, for people.
  std::shared_ptr<const Decisions> decisions{};
  std::map<const Declaration*, std::shared_ptr<const Choice>> resolved_parts{};

  /// Throws an InputError for an unknown name or parameter.
  static Choice parse(std::string_view text);
  static Choice of(std::string_view name, const Settings& parameters = {});
  std::string text() const;
  /// The same choice with one more parameter set.
  template <class T>
  Choice with(const Parameter<T>& parameter, std::type_identity_t<T> value) const;
  /// The same for a parameter that names another algorithm to run.
  Choice with_part(const Parameter<std::string>& parameter, Choice resolved) const;
  /// That algorithm: resolved if this choice is, and otherwise as it is written.
  const Choice& part(const Parameter<std::string>& parameter) const;

  /// Why it cannot run this problem, if it cannot.
  std::optional<std::string> refusal(const Problem& problem) const;
  /// What really runs, once every open choice is made. Needs no refusal.
  Choice resolve(const Problem& problem) const;
  /// These need a resolved choice.
  bool takes_tickets() const;
  /// Whether it has a parameter `exact`, and that is true. The simulator then takes no shortcut.
  bool is_exact() const;
  /// Whether the algorithm, or one of its parts, has the trait.
  bool has(bool Algorithm::* trait) const;
  double cost(const Problem& problem) const;
  Task run(Collective collective, Comm comm, Call call) const;
};

/// How an algorithm performs one collective.
struct Method {
  Collective collective;
  /// Called for groups of two ranks or more.
  Task (*run)(Comm comm, Call call);
  /// Predicted seconds.
  double (*cost)(const Problem& problem, const Settings& parameters);
};

/// How a send and its receive travel outside any collective, as between a pipeline's stages.
struct PointToPoint {
  std::string name = "direct";
  Protocol protocol{};
};

/// Define a `Registered<Algorithm>` to add one.
struct Algorithm {
  std::string name;
  std::string help;
  std::string source;
  std::vector<const Declaration*> parameters{};
  /// Empty for a name that only chooses among other algorithms.
  std::vector<Method> methods{};
  /// In words, and as a test that gives the reason for a refusal.
  std::string restriction{};
  std::optional<std::string> (*refuse)(const Problem& problem,
                                       const Settings& parameters) = nullptr;
  /// Makes the choices that the user left open: another algorithm, or this one's parameters.
  Choice (*choose)(const Problem& problem, const Settings& parameters) = nullptr;
  /// Whether `auto` may pick it. False where the result depends on the order of arrival, where it
  /// counts on a late rank, or where it imitates another library.
  bool blind_pick = true;
  /// Whether its steps grow only with the logarithm of the ranks, given its default parameters.
  bool logarithmic = false;
  /// Its operations depend on the order of arrival, so one call cannot be recorded and replayed.
  bool takes_tickets = false;
  /// Early ranks work while a late one is missing, so its time depends on all the arrivals.
  bool works_ahead = false;
  /// It imitates a library that cannot work on host memory.
  bool gpu_only = false;
  /// Its flags, if it has any, that forbid merging reductions and overlapping them with transfers
  /// when they are false. The plan compiler then leaves out the passes that would do so.
  const Parameter<bool>* allows_fusion = nullptr;
  const Parameter<bool>* allows_overlap = nullptr;
  /// The parameters that name other algorithms for it to run. See `Choice::part`.
  std::vector<const Parameter<std::string>*> parts{};
  /// Parameters with which `auto` considers it too, such as `throttle=16`. Slashes join several.
  std::vector<std::string> variants{};
  /// Its alltoall follows Call::peer_counts. Any other is refused for such a call.
  bool takes_peer_counts = false;
  /// For a library that has its own way. Null for a plain message.
  PointToPoint (*point_to_point)(const Problem& problem) = nullptr;

  const Method* method(Collective collective) const;
};

template <class T>
Choice Choice::with(const Parameter<T>& parameter, std::type_identity_t<T> value) const {
  Choice result = *this;
  result.parameters.set(parameter.key, {std::move(value), algorithm->name});
  return result;
}

namespace keys {
extern const Key<std::string> algorithm;
}

}  // namespace collsim
