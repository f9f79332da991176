#pragma once

// What the algorithms with one level inside the nodes and another between them have in common. They
// differ in how a node's vectors reach its owners: the ranks that each take a share of the vector
// along their rail. The steps from there on are other algorithms, named by parameters.

#include "algorithms/patterns/rails.hpp"

namespace collsim {

extern const Parameter<std::string> scheme_parameter;
extern const Parameter<std::string> between_parameter;
extern const Parameter<std::string> back_parameter;

/// The owners are the first ranks of each node.
int owners_on_a_node(const Group& group, const Settings& parameters);
bool uses_rails(const Settings& parameters);
/// This rank's share of the vector; empty unless it is an owner.
Span share_of(const Comm& comm, const Call& call, Span whole);

/// Takes an owner's share from `source` along its rail, and then to the ranks that need it. `work`
/// is a whole vector: the output, wherever a rank has one.
Task finish_from_owners(Collective collective, Comm comm, Call call, Span source, Span work);
/// Its two halves. After the first, the share lies in `work`, unless there is only one node.
Task cross_nodes(Collective collective, Comm comm, Call call, Span source, Span work);
Task spread_in_node(Collective collective, Comm comm, Call call, Span source, Span work);

/// A level that another algorithm runs.
struct Level {
  const Parameter<std::string>* part;
  Problem problem;
};
using Levels = std::vector<Level>;

/// Those of `finish_from_owners`. A level of one rank is left out.
Levels levels_from_owners(const Problem& problem, const Settings& parameters);
double levels_cost(const Levels& levels, const Choice& choice);

/// An algorithm's levels, under parameters that name a scheme where it matters.
using ListLevels = Levels (*)(const Problem& problem, const Settings& parameters);
/// Refuses if under every scheme some part does.
std::optional<std::string> refuse_levels(const Problem& problem, const Settings& parameters,
                                         ListLevels list);
/// The choice under each scheme that applies, with every part resolved.
std::vector<Choice> resolve_levels(const Choice& asked, const Problem& problem, ListLevels list);

}  // namespace collsim
