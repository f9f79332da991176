#pragma once

#include "algorithms/choosers/rules.hpp"
#include "native/execution/execution.hpp"

namespace collsim::native {

/// All of an invocation that decides its routine.
struct Shape {
  Count count = 0;
  std::uint64_t seed = 0;
  /// What the planner's rules say of the whole call. Its slices have the same.
  const Choice* rule = nullptr;
  int root = 0;
  std::uint8_t element_size = 0;
  Collective collective = Collective::allreduce;
  bool in_place = false;
  Memory memory = Memory::host;

  explicit Shape(const Invocation& invocation);
  auto operator<=>(const Shape&) const = default;
};

/// Decides how a call runs. Every rank decides alike, without communication.
class Planner {
 public:
  Planner(const Ranks& ranks, const Options& options);

  /// Without one, the library picks for itself.
  void use(std::optional<Choice> algorithm) { algorithm_ = std::move(algorithm); }
  /// They stand in for the library's pick. Earlier shapes are void after this.
  void follow(Rules rules);

  Shape shape_of(const Invocation& invocation) {
    Shape shape(invocation);
    if (!algorithm_ && !rules_.empty()) shape.rule = rule_for(shape);
    return shape;
  }
  int nodes() const { return nodes_; }

  std::optional<std::string> refusal(const Shape& shape);
  /// A longer vector runs as several calls of this many elements, whose data stay in the cache.
  Count slice(const Shape& shape) const;
  /// Throws an InputError if there is a refusal.
  Routine routine(const Shape& shape);
  Plan plan(const Routine& routine) const;

 private:
  std::shared_ptr<const Layout> layout(const Shape& shape);
  Problem problem(const Job& job, const Layout& layout, Memory memory) const;
  std::optional<std::string> refusal(const Choice& choice, const Problem& problem) const;
  const Choice* rule_for(const Shape& shape);
  /// Null where the library picks.
  const Choice* named_for(const Shape& shape) const;
  Choice pick(const Shape& shape, const Problem& problem);

  const Ranks* ranks_;
  bool run_passes_;
  bool shared_memory_;
  int nodes_;
  std::array<Machine, 2> machines_;  ///< by Memory
  std::optional<Choice> algorithm_;
  Rules rules_;
  std::map<Shape, const Choice*> found_rules_;
  std::map<int, std::shared_ptr<const Layout>> layouts_;  ///< by root; -1 for rank order
  std::map<Shape, Choice> picks_;                         ///< for counts that are powers of two
};

}  // namespace collsim::native
