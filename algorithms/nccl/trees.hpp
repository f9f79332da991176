#pragma once

#include "algorithms/nccl/pipeline.hpp"
#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim::nccl {

/// One rank's place in a tree that reduces towards the root and shares the result from there.
struct TreePlace {
  std::optional<Connection> from_parent{};
  std::optional<Connection> to_parent{};
  std::vector<Connection> from_children{};
  std::vector<Connection> to_children{};
};

/// The part of that place inside the node: in a chain from the head of the channels' rail,
TreePlace place_in_chain(Comm comm, const Plan& plan, const ChannelGroup& alike);
/// or straight below the head of the given rail.
TreePlace place_at_head(Comm comm, const Plan& plan, const ChannelGroup& alike, int rail);

/// Adds the rank's stages. No rank lies deeper than `deepest`.
void add_tree_stages(Comm comm, const TreePlace& place, int deepest, Span input, Span output,
                     Count chunk, std::vector<Task>& tasks);

/// The network hops from a node to the root of tree 0 or 1, and how many of them lead to a parent
/// as its first child.
struct Ascent {
  int hops = 0;
  int as_first_child = 0;
};
Ascent ascent(int tree, int node, int nodes);

/// How often the vector leaves the busiest node, when it is split evenly over one tree or both.
double network_load(int trees, int nodes);

}  // namespace collsim::nccl
