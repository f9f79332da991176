#include "native/execution/planner.hpp"

#include <bit>
#include <set>

#include "algorithms/plan/passes.hpp"
#include "algorithms/plan/recorder.hpp"

namespace collsim::native {
namespace {

/// Bounds what is remembered for roots and for sizes.
constexpr std::size_t most_layouts = 32;
constexpr std::size_t most_picks = 1024;

/// Round figures. They only have to rank the algorithms.
HostCosts typical_host(Memory memory) {
  const Processor cpu{Time::from_ns(20), {}, Rate{60e9}};
  if (memory == Memory::host) {
    return {.post = Time::from_ns(60),
            .node_latency = Time::from_ns(150),
            .node_rate = Rate{15e9},
            .device = cpu,
            .cpu = cpu};
  }
  return {.post = Time::from_us(1),
          .node_latency = Time::from_us(8),
          .node_rate = Rate{200e9},
          .pcie_rate = Rate{25e9},
          .generation = GpuGeneration::ampere,
          .device = {Time::from_us(4), Time::from_us(4), Rate{1.3e12}},
          .cpu = cpu,
          .staging = Time::from_us(8)};
}

Job job_of(const Shape& shape) {
  return {.collective = shape.collective,
          .count = shape.count,
          .element_size = {shape.element_size},
          .seed = {shape.seed}};
}

}  // namespace

Shape::Shape(const Invocation& invocation)
    : count(invocation.collective == Collective::barrier ? 0 : invocation.count),
      seed(invocation.collective == Collective::permutation ? invocation.seed.value : 0),
      root(invocation.root),
      element_size(static_cast<std::uint8_t>(size_of(invocation.reduction.type))),
      collective(invocation.collective),
      in_place(invocation.in_place),
      memory(invocation.memory) {}

Planner::Planner(const Ranks& ranks, const Options& options)
    : ranks_(&ranks),
      run_passes_(options.run_passes),
      shared_memory_(options.shared_memory),
      nodes_(static_cast<int>(std::set(ranks.node_of.begin(), ranks.node_of.end()).size())) {
  const int per_node = Layout::by_node(ranks.node_of, ranks.rank, 0).group.most_on_a_node();
  for (const Memory memory : {Memory::host, Memory::cuda}) {
    machines_.at(static_cast<int>(memory)) = {.nics = memory == Memory::cuda ? per_node : 1,
                                              .ranks_per_host = per_node,
                                              .host = options.host.value_or(typical_host(memory))};
  }
}

std::shared_ptr<const Layout> Planner::layout(const Shape& shape) {
  if (shape.root < 0 || shape.root >= (has_root(shape.collective) ? ranks_->size : 1)) {
    throw InputError(
        "the root must be a rank of the communicator for a broadcast or a reduce, and "
        "0 for any other collective");
  }
  if (shape.count < 0) throw InputError("the count of elements must not be negative");
  const bool any_order = is_elementwise(shape.collective) || !has_size(shape.collective);
  if (layouts_.size() > most_layouts) layouts_.clear();
  std::shared_ptr<const Layout>& kept = layouts_[any_order ? shape.root : -1];
  if (!kept) {
    kept = std::make_shared<Layout>(any_order
                                        ? Layout::by_node(ranks_->node_of, ranks_->rank, shape.root)
                                        : Layout::in_rank_order(ranks_->node_of, ranks_->rank));
  }
  return kept;
}

Problem Planner::problem(const Job& job, const Layout& layout, Memory memory) const {
  return {job, &layout.group, &machines_.at(static_cast<int>(memory))};
}

void Planner::follow(Rules rules) {
  rules_ = std::move(rules);
  found_rules_.clear();
}

std::optional<std::string> Planner::refusal(const Choice& choice, const Problem& problem) const {
  if (auto reason = choice.refusal(problem)) return reason;
  if (shared_memory_ || !choice.resolve(problem).takes_tickets()) return std::nullopt;
  return choice.algorithm->name + " needs shared memory for its tickets";
}

const Choice* Planner::rule_for(const Shape& shape) {
  if (const auto known = found_rules_.find(shape); known != found_rules_.end())
    return known->second;
  const auto among = layout(shape);
  const Job job = job_of(shape);
  const Choice* rule = rules_.find(shape.collective, ranks_->size, nodes_, job.size());
  if (rule != nullptr && refusal(*rule, problem(job, *among, shape.memory))) rule = nullptr;
  if (found_rules_.size() > most_picks) found_rules_.clear();
  return found_rules_[shape] = rule;
}

const Choice* Planner::named_for(const Shape& shape) const {
  if (algorithm_) return &*algorithm_;
  return shape.rule != nullptr && shape.rule->algorithm->name != "auto" ? shape.rule : nullptr;
}

std::optional<std::string> Planner::refusal(const Shape& shape) {
  const auto among = layout(shape);
  if (!algorithm_) return std::nullopt;
  return refusal(*algorithm_, problem(job_of(shape), *among, shape.memory));
}

Count Planner::slice(const Shape& shape) const {
  if (named_for(shape) != nullptr || shape.memory != Memory::host ||
      !is_elementwise(shape.collective) || !ranks_->on_one_node() || ranks_->size == 1) {
    return INT64_MAX;
  }
  // Among many ranks, each one's block of a slice is still two chunks.
  const std::size_t chunks = std::max(8, 2 * ranks_->size);
  return static_cast<Count>(chunks * chunk_bytes_among(ranks_->size) / shape.element_size);
}

/// Choosing among all algorithms takes far longer than a short call, so it is done once an octave.
Choice Planner::pick(const Shape& shape, const Problem& problem) {
  Shape nominal = shape;
  nominal.count = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(shape.count)));
  nominal.in_place = false;
  if (picks_.size() > most_picks) picks_.clear();
  Choice& kept = picks_[nominal];
  const Choice automatic = Choice::of("auto");
  if (kept.algorithm == nullptr) {
    kept = automatic.resolve(problem.part(shape.collective, *problem.group, nominal.count));
  }
  return kept.refusal(problem) ? automatic.resolve(problem) : kept;
}

Routine Planner::routine(const Shape& shape) {
  if (const auto reason = refusal(shape)) throw InputError(*reason);
  Routine result{.choice = {},
                 .job = job_of(shape),
                 .layout = layout(shape),
                 .in_place = shape.in_place,
                 .home = shape.memory == Memory::cuda ? Place::device : Place::host};
  const Problem asked = problem(result.job, *result.layout, shape.memory);
  const Choice* named = named_for(shape);
  result.choice = named != nullptr ? named->resolve(asked) : pick(shape, asked);
  return result;
}

Plan Planner::plan(const Routine& routine) const {
  const Problem asked = problem(routine.job, *routine.layout, Memory::host);
  const int position = routine.layout->position;
  return run_passes_ ? compile(routine.choice, asked, position, routine.in_place)
                     : record(routine.choice, asked, position, routine.in_place);
}

}  // namespace collsim::native
