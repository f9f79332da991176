#include "algorithms/group.hpp"

#include <algorithm>

namespace collsim {

Group Group::world(const std::vector<int>& ranks_on_each_node) {
  Group group;
  for (const int ranks : ranks_on_each_node) {
    const int node = group.node_count();
    for (int i = 0; i < ranks; ++i) group.add(group.size(), node);
  }
  group.finish();
  return group;
}

Group Group::world(int ranks, int ranks_per_node) {
  std::vector<int> counts(ranks / ranks_per_node, ranks_per_node);
  if (ranks % ranks_per_node != 0) counts.push_back(ranks % ranks_per_node);
  return world(counts);
}

void Group::add(int world_rank, int node) {
  if (node == node_count()) nodes_.emplace_back();
  nodes_[node].push_back(size());
  members_.push_back({world_rank, node, static_cast<int>(nodes_[node].size()) - 1});
}

void Group::finish() {
  fewest_ = size();
  for (const std::vector<int>& ranks : nodes_) {
    fewest_ = std::min(fewest_, static_cast<int>(ranks.size()));
    most_ = std::max(most_, static_cast<int>(ranks.size()));
    ranks_before_.push_back(static_cast<int>(node_at_.size()));
    node_at_.insert(node_at_.end(), ranks.size(), static_cast<int>(ranks_before_.size()) - 1);
  }
}

const Group& Group::subgroup(const std::vector<int>& ranks) const {
  std::unique_ptr<Group>& kept = subgroups_[ranks];
  if (!kept) {
    Group group;
    std::map<int, int> renumbered;
    for (const int rank : ranks) {
      const Member& member = members_.at(rank);
      group.add(member.world_rank,
                renumbered.try_emplace(member.node, group.node_count()).first->second);
    }
    group.finish();
    kept = std::make_unique<Group>(std::move(group));
  }
  return *kept;
}

const Group& Group::node(int node) const {
  of_nodes_.resize(nodes_.size());
  if (of_nodes_[node] == nullptr) of_nodes_[node] = &subgroup(nodes_[node]);
  return *of_nodes_[node];
}

const Group& Group::rail(int local_index) const {
  const Group*& kept = rails_[local_index];
  if (kept == nullptr) {
    std::vector<int> ranks;
    ranks.reserve(nodes_.size());
    for (const std::vector<int>& on_node : nodes_) ranks.push_back(on_node.at(local_index));
    kept = &subgroup(ranks);
  }
  return *kept;
}

}  // namespace collsim
