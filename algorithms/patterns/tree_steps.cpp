#include "algorithms/patterns/tree_steps.hpp"

#include <ranges>

#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim {
namespace {

using Sort = TreeShape::Sort;

/// A rank and the run of ranks under it, which includes itself.
struct Subtree {
  int root;
  int first;
  int end;

  Span blocks_in(const Blocks& blocks) const { return blocks.range(first, end - first); }
};

struct Family {
  int parent = TreeLinks::none;
  Subtree own;
  /// Children whose subtrees are equally deep share a round. The shallowest come first.
  std::vector<std::vector<Subtree>> rounds{};
};

Family nomial_family(int rank, int size, std::int64_t radix) {
  Family family{.own = {rank, rank, rank + 1}};
  for (std::int64_t stride = 1; stride < size; stride *= radix) {
    if (const auto offset = static_cast<int>(rank % (stride * radix)); offset != 0) {
      family.parent = rank - offset;
      break;
    }
    if (family.own.end < size) family.rounds.emplace_back();
    for (int digit = 1; digit < radix && family.own.end < size; ++digit) {
      const int child = family.own.end;
      family.own.end = std::min(size, child + static_cast<int>(stride));
      family.rounds.back().push_back({child, child, family.own.end});
    }
  }
  return family;
}

Family binary_family(int rank, int size) {
  const auto subtree = [size](int root) {
    const int reach = lowest_bit(root);
    return root == 0 ? Subtree{0, 0, size}
                     : Subtree{root, root - reach + 1, std::min(size, root + reach)};
  };
  const TreeLinks links = binary_tree(rank, size);
  Family family{links.parent, subtree(rank)};
  for (const int child : links.children) {
    if (child == TreeLinks::none) continue;
    family.rounds.resize(1);
    family.rounds[0].push_back(subtree(child));
  }
  return family;
}

Family family_of(const Comm& comm, TreeShape shape) {
  const int rank = comm.rank();
  if (shape.sort == Sort::nomial) return nomial_family(rank, comm.size(), shape.radix);
  if (shape.sort == Sort::binary) return binary_family(rank, comm.size());
  Family link{rank - 1, {rank, rank, comm.size()}};
  if (rank + 1 < comm.size()) link.rounds = {{{rank + 1, rank + 1, comm.size()}}};
  return link;
}

int children_in_a_round(TreeShape shape) {
  if (shape.sort == Sort::nomial) return shape.radix - 1;
  return shape.sort == Sort::binary ? 2 : 1;
}

/// Hops of one sort on the longest way between a leaf and the root.
struct TreeLevel {
  Burst burst;
  int hops = 1;
  int ranks_below = 1;  ///< under each child, itself included
};

/// From the leaves up.
std::vector<TreeLevel> tree_levels(const Problem& problem, TreeShape shape, double bytes) {
  const int size = problem.ranks();
  std::vector<TreeLevel> levels;
  if (shape.sort == Sort::chain) {
    const int nodes = problem.group->node_count();
    if (size > nodes) levels.push_back({{bytes, 1, 0}, size - nodes});
    if (nodes > 1)
      levels.push_back({{.bytes = bytes, .between_nodes = 1, .distance = 1}, nodes - 1});
  } else if (shape.sort == Sort::binary) {
    for (int stride = 1; stride < size; stride *= 2) {
      const int children = 2 * stride < size ? 2 : 1;
      // The first rank of a node has its lower child on the node before.
      const bool inside = problem.group->node_count() == 1 || 2 * stride < problem.per_node();
      const int busy = std::max(1, problem.per_node() / stride / 4);
      Burst burst{bytes, inside ? children : 0, inside ? 0 : children, busy};
      burst.distance = stride;
      // In a pipeline the levels above use the same links meanwhile.
      burst.share_of_nodes = std::min(1.0, 1.0 * problem.per_node() / stride);
      levels.push_back({burst, 1, (2 * stride) - 1});
    }
  } else {
    for (std::int64_t wide = 1; wide < size; wide *= shape.radix) {
      const auto stride = static_cast<int>(wide);
      const int radix = std::min(shape.radix, (size + stride - 1) / stride);
      const int below = std::min(stride, (size - stride + radix - 2) / (radix - 1));
      levels.push_back({problem.fan_out(bytes, radix, stride), 1, below});
    }
  }
  return levels;
}

/// A node's reads and writes for each byte of the vector. A child's data is copied, and a reduction
/// reads it again. Each pass also reads the sum so far, and writes it.
int memory_traffic(const Problem& problem, TreeShape shape, bool reduces) {
  const int children = problem.per_node() - 1;
  const int passes = (children + children_in_a_round(shape) - 1) / children_in_a_round(shape);
  return reduces ? (3 * children) + (2 * passes) : 2 * children;
}

/// The first segment takes every hop, and the others follow at the pace of the slowest. The rounds
/// of a k-nomial tree all end at the root, so there the paces add up.
double pipeline_cost(const Problem& problem, TreeShape shape, int segments, bool reduces) {
  double first = 0;
  double pace = 0;
  for (TreeLevel level : tree_levels(problem, shape, problem.block(segments))) {
    Burst& burst = level.burst;
    burst.converging = reduces;
    const int sources = 1 + burst.in_node + burst.between_nodes;
    const double pass = reduces ? problem.pass(burst.bytes, sources, burst.busy) : 0;
    double interval = problem.interval(burst);
    first += level.hops * (problem.time(burst) + pass);
    if (reduces) {
      interval = std::max(interval + problem.stall(burst, interval, pass), pass);
      // The leaves' segments are all there from the start.
      first += (level.hops - (pace == 0 ? 1 : 0)) * problem.backlog(burst, segments);
    }
    pace = shape.sort == Sort::nomial ? pace + interval : std::max(pace, interval);
  }
  const double traffic = memory_traffic(problem, shape, reduces) * problem.block(segments);
  return first + ((segments - 1) * std::max(pace, problem.memory_time(traffic)));
}

/// Each hop carries one block more than the last.
double chain_gather_cost(const Problem& problem, double block) {
  double seconds = 0;
  for (int rank = problem.ranks() - 1; rank > 0; --rank) {
    const int inside = problem.group->node_of(rank) == problem.group->node_of(rank - 1) ? 1 : 0;
    seconds += problem.time({block * (problem.ranks() - rank), inside, 1 - inside});
    seconds = std::max(seconds, problem.pass(block, 1));
  }
  return seconds;
}

}  // namespace

Task broadcast_along(Comm comm, Call call, TreeShape shape, int segments) {
  const Family family = family_of(comm, shape);
  const bool is_root = comm.rank() == 0;
  const Blocks data(is_root ? call.input : call.output, segments);
  const Request copied = is_root ? comm.copy(call.output, call.input) : Request();
  std::vector<Request> arrivals(segments);
  for (int segment = 0; segment < segments && !is_root; ++segment) {
    arrivals[segment] = comm.receive(family.parent, data[segment]);
  }
  Requests pending;
  for (const auto& round : std::views::reverse(family.rounds)) {
    for (int segment = 0; segment < segments; ++segment) {
      co_await arrivals[segment];
      for (const Subtree& child : round) pending.add(comm.send(child.root, data[segment]));
    }
    co_await pending.all();
  }
  for (const Request& arrival : arrivals) pending.add(arrival);
  pending.add(copied);
  co_await pending.all();
}

Task reduce_along(Comm comm, Call call, TreeShape shape, int segments) {
  const Family family = family_of(comm, shape);
  const bool is_root = comm.rank() == 0;
  Blocks sum(call.input, segments);
  Requests sends;
  const auto pass_on = [&](Span part) {
    if (!is_root) sends.add(comm.send(family.parent, part));
  };
  if (family.rounds.empty()) {
    for (int segment = 0; segment < segments; ++segment) pass_on(sum[segment]);
    co_await sends.all();
    co_return;
  }

  const Blocks total(is_root ? call.output : comm.scratch(call.count), segments);
  std::vector<Span> sources;
  for (const std::vector<Subtree>& round : family.rounds) {
    std::vector<Blocks> incoming;
    std::vector<Requests> arrivals(segments);
    for (const Subtree& child : round) {
      incoming.emplace_back(comm.scratch(call.count), segments);
      for (int segment = 0; segment < segments; ++segment) {
        arrivals[segment].add(comm.receive(child.root, incoming.back()[segment]));
      }
    }
    for (int segment = 0; segment < segments; ++segment) {
      sources.assign(1, sum[segment]);
      for (const Blocks& from_child : incoming) sources.push_back(from_child[segment]);
      co_await arrivals[segment].all();
      co_await comm.reduce(total[segment], sources);
      if (&round == &family.rounds.back()) pass_on(total[segment]);
    }
    sum = total;
  }
  co_await sends.all();
}

Task gather_along(Comm comm, Call call, TreeShape shape) {
  const Family family = family_of(comm, shape);
  if (family.rounds.empty()) {
    co_await comm.send(family.parent, call.input);
    co_return;
  }
  const Blocks blocks(call.whole(), comm.size());
  const Span own = family.own.blocks_in(blocks);
  const Span held = comm.rank() == 0 ? call.output : comm.scratch(own.count);
  const auto place_of = [&](Span part) { return held.slice(part.offset - own.offset, part.count); };
  Requests pending;
  pending.add(comm.copy(place_of(blocks[comm.rank()]), call.input));
  for (const std::vector<Subtree>& round : family.rounds) {
    for (const Subtree& child : round) {
      pending.add(comm.receive(child.root, place_of(child.blocks_in(blocks))));
    }
  }
  co_await pending.all();
  if (comm.rank() != 0) co_await comm.send(family.parent, held);
}

Task barrier_along(Comm comm, TreeShape up, TreeShape down) {
  Family family = family_of(comm, up);
  Requests pending;
  for (const std::vector<Subtree>& round : family.rounds) {
    for (const Subtree& child : round) pending.add(comm.listen(child.root));
  }
  co_await pending.all();
  if (comm.rank() != 0) co_await comm.notify(family.parent);

  family = family_of(comm, down);
  if (comm.rank() != 0) co_await comm.listen(family.parent);
  for (const auto& round : std::views::reverse(family.rounds)) {
    for (const Subtree& child : round) pending.add(comm.notify(child.root));
    co_await pending.all();
  }
}

double broadcast_along_cost(const Problem& problem, TreeShape shape, int segments) {
  return std::max(pipeline_cost(problem, shape, segments, false),
                  problem.own_copy(problem.bytes(), 1));
}

double reduce_along_cost(const Problem& problem, TreeShape shape, int segments) {
  return pipeline_cost(problem, shape, segments, true);
}

double gather_along_cost(const Problem& problem, TreeShape shape) {
  const double block = problem.block(problem.ranks());
  if (shape.sort == Sort::chain) return chain_gather_cost(problem, block);
  // The leaves' parents copy their own block while their children's arrive.
  const bool only_root_copies = shape.sort == Sort::nomial && shape.radix >= problem.ranks();
  const int parents = std::max(1, problem.per_node() / shape.radix);
  double copy = only_root_copies ? problem.own_copy(block, 1) : problem.pass(block, 1, parents);
  double seconds = 0;
  for (TreeLevel level : tree_levels(problem, shape, block)) {
    level.burst.bytes *= level.ranks_below;
    level.burst.converging = true;
    const double step = problem.time(level.burst);
    seconds += std::max(step + problem.stall(level.burst, step, copy), copy);
    copy = 0;
  }
  return seconds;
}

const Parameter<std::int64_t> segments_parameter{
    {.key = "segments",
     .kind = Kind::integer,
     .help = "Parts of the vector that follow each other down a pipeline.",
     .when_absent = "by cost: up to 64, of 8 KiB or more",
     .min = "1",
     .max = "4096"}};

int segments_in(const Settings& parameters) {
  return static_cast<int>(parameters.find(segments_parameter).value_or(1));
}

Choice with_best_segments(const Choice& choice, const Problem& problem) {
  constexpr int most_segments = 64;
  constexpr double shortest_segment = 8192;
  // More segments take longer to simulate, so they have to earn their place.
  constexpr double least_gain = 0.01;
  if (choice.parameters.given(segments_parameter)) return choice;
  Choice best = choice.with(segments_parameter, 1);
  for (int count = 2; count <= most_segments && problem.block(count) >= shortest_segment;
       count *= 2) {
    const Choice finer = choice.with(segments_parameter, count);
    if (finer.cost(problem) < best.cost(problem) * (1 - least_gain)) best = finer;
  }
  return best;
}

}  // namespace collsim
