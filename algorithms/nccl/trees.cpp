#include "algorithms/nccl/trees.hpp"

namespace collsim::nccl {

TreePlace place_in_chain(Comm comm, const Plan& plan, const ChannelGroup& alike) {
  const Group& group = comm.group();
  const int node = group.node_of(comm.rank());
  const auto size = static_cast<int>(group.ranks_on(node).size());
  const int index = plan.place_of(group, alike, comm.rank());
  KernelTransport transport = plan.transport_of(group, alike, alike.rail);
  TreePlace place;
  if (index > 0)
    place.to_parent = {plan.rank_at(group, alike, node, index - 1), alike.lane, transport};
  // The last of a chain has nobody to pass the head of a chunk on to, and waits for its tail.
  if (index + 2 == size) transport.cut_through = KernelTransport{}.cut_through;
  if (index + 1 < size) {
    place.to_children.push_back(
        {plan.rank_at(group, alike, node, index + 1), alike.lane, transport});
  }
  place.from_parent = place.to_parent;
  place.from_children = place.to_children;
  return place;
}

TreePlace place_at_head(Comm comm, const Plan& plan, const ChannelGroup& alike, int rail) {
  const Group& group = comm.group();
  const int node = group.node_of(comm.rank());
  const std::vector<int>& here = group.ranks_on(node);
  const int head = here[plan.head(group, node, rail)];
  const int charged = here[(plan.head(group, node, rail) + 1) % here.size()];
  const KernelTransport plain = plan.transport_of(group, alike, rail);
  const auto link = [&](int peer, int member, bool to_head) {
    // Two GPUs of a node talk both as head and as member, so each direction has a lane of its own.
    Connection connection{peer, (2 * alike.lane) + (to_head ? 0 : 1), plain};
    if (plan.pattern == Pattern::collnet_direct) return connection;
    // Every GPU's link carries each head's slice once in each direction, and the head's link
    // carries it twice. That is one operation of the NVSwitch, so one member's message is charged
    // for all, on the head's link. The others take only their latency.
    const double share = member == charged ? (plan.rails + 1) / plan.nvls_efficiency : 0;
    connection.transport.egress_share = to_head ? 0 : share;
    connection.transport.ingress_share = to_head ? share : 0;
    return connection;
  };
  TreePlace place;
  if (comm.rank() != head) {
    place.to_parent = link(head, comm.rank(), true);
    place.from_parent = link(head, comm.rank(), false);
    return place;
  }
  for (const int member : here) {
    if (member == head) continue;
    place.from_children.push_back(link(member, member, true));
    place.to_children.push_back(link(member, member, false));
  }
  return place;
}

void add_tree_stages(Comm comm, const TreePlace& place, int deepest, Span input, Span output,
                     Count chunk, std::vector<Task>& tasks) {
  const Pace pace{chunk, 2 * deepest};
  if (!place.from_parent || !place.to_parent) {
    tasks.push_back(run_stage(comm, {place.from_children, input, output, place.to_children}, pace));
    return;
  }
  tasks.push_back(run_stage(comm, {place.from_children, input, {}, {*place.to_parent}}, pace));
  tasks.push_back(run_stage(comm, {{*place.from_parent}, {}, output, place.to_children}, pace));
}

Ascent ascent(int tree, int node, int nodes) {
  Ascent way;
  for (int parent = double_binary_tree(tree, node, nodes).parent; parent != TreeLinks::none;) {
    const TreeLinks above = double_binary_tree(tree, parent, nodes);
    ++way.hops;
    if (above.children[0] == node) ++way.as_first_child;
    node = std::exchange(parent, above.parent);
  }
  return way;
}

double network_load(int trees, int nodes) {
  int most = 0;
  for (int node = 0; node < nodes; ++node) {
    int neighbours = 0;
    for (int tree = 0; tree < trees; ++tree) {
      const TreeLinks links = double_binary_tree(tree, node, nodes);
      for (const int other : {links.parent, links.children[0], links.children[1]}) {
        if (other != TreeLinks::none) ++neighbours;
      }
    }
    most = std::max(most, neighbours);
  }
  return 1.0 * most / trees;
}

}  // namespace collsim::nccl
