#pragma once

#include <map>
#include <memory>
#include <vector>

namespace collsim {

/// An ordered set of ranks and the nodes that they sit on. Its ranks and nodes count from 0. All
/// ranks in a process share one Group, and it keeps the sub-groups made from it.
class Group {
 public:
  /// The whole job. Ranks fill the nodes in order.
  static Group world(const std::vector<int>& ranks_on_each_node);
  static Group world(int ranks, int ranks_per_node);

  int size() const { return static_cast<int>(members_.size()); }
  int world_rank(int rank) const { return members_[rank].world_rank; }
  int node_of(int rank) const { return members_[rank].node; }
  /// The rank's position among the group's ranks on its node.
  int local_index(int rank) const { return members_[rank].local_index; }

  int node_count() const { return static_cast<int>(nodes_.size()); }
  const std::vector<int>& ranks_on(int node) const { return nodes_[node]; }
  int fewest_on_a_node() const { return fewest_; }
  int most_on_a_node() const { return most_; }
  /// With the ranks lined up node by node: how many stand before a node, and whose a position is.
  int ranks_before(int node) const { return ranks_before_[node]; }
  int node_at(int position) const { return node_at_[position]; }

  /// The listed ranks, in that order.
  const Group& subgroup(const std::vector<int>& ranks) const;
  const Group& node(int node) const;
  /// The rank with this local index on every node. Needs local_index < fewest_on_a_node().
  const Group& rail(int local_index) const;

 private:
  struct Member {
    int world_rank;
    int node;
    int local_index;
  };

  Group() = default;
  void add(int world_rank, int node);
  void finish();

  std::vector<Member> members_;
  std::vector<std::vector<int>> nodes_;
  std::vector<int> ranks_before_;
  std::vector<int> node_at_;
  int fewest_ = 0;
  int most_ = 0;
  mutable std::map<std::vector<int>, std::unique_ptr<Group>> subgroups_;
  mutable std::vector<const Group*> of_nodes_;
  mutable std::map<int, const Group*> rails_;
};

}  // namespace collsim
