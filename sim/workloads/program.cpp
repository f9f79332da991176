#include "sim/workloads/program.hpp"

#include <fmt/format.h>

#include "common/input/index_list.hpp"
#include "common/jobs/keys.hpp"

namespace collsim {
namespace {

constexpr std::size_t most_nodes = 2'000'000;
constexpr std::size_t most_nodes_on_ranks = 500'000'000;
constexpr std::size_t most_operations_on_ranks = 20'000'000;

/// Refuses the keys of the form that is not in use.
void require_one_form(const Settings& settings, bool is_long) {
  namespace own = keys::workload;
  for (const auto& [key, assignment] : settings.assignments()) {
    if (!key.starts_with("workload.") || key == own::jitter.key || key == own::slow_ranks.key ||
        key == own::slow_factor.key) {
      continue;
    }
    if ((key.starts_with("workload.operations.") || key == own::passes.key) == is_long) continue;
    throw InputError(assignment.origin,
                     fmt::format("{}: it belongs to the {}; use one form", key,
                                 is_long ? "short form, and this workload lists its operations"
                                         : "long form, and this workload describes a model"));
  }
}

}  // namespace

Bytes Program::largest_call() const {
  Bytes largest;
  for (const Call& call : calls) {
    largest = std::max(largest, operations[call.operation].element_size * call.count);
  }
  return largest;
}

ProgramBuilder::ProgramBuilder(int ranks, int roles, Origin origin)
    : origin_(std::move(origin)), ranks_per_role_(ranks / roles) {
  program.ranks = ranks;
}

int ProgramBuilder::add_operation(Program::Operation operation) {
  if ((program.operations.size() + 1) * program.ranks > most_operations_on_ranks) {
    throw Conflict(origin_, fmt::format("workload: its operations times its ranks exceed {}; "
                                        "merge some with `times`, or use fewer ranks",
                                        most_operations_on_ranks));
  }
  operation.group_of.assign(program.ranks, Program::outside);
  for (int group = 0; group < std::ssize(operation.groups); ++group) {
    for (const int rank : operation.groups[group]) operation.group_of[rank] = group;
  }
  program.operations.push_back(std::move(operation));
  return static_cast<int>(program.operations.size()) - 1;
}

void ProgramBuilder::begin_role() {
  program.roles.emplace_back();
  last_calls_.clear();
}

ProgramBuilder::NodeIndex ProgramBuilder::add_node(Program::Node node) {
  if (++nodes_ > std::min(most_nodes, most_nodes_on_ranks / ranks_per_role_)) {
    throw Conflict(origin_,
                   fmt::format("workload: a step has more than {} calls and computations, the "
                               "limit for these ranks; use larger buckets, or fewer passes or "
                               "micro-batches",
                               nodes_ - 1));
  }
  program.roles.back().push_back(std::move(node));
  return static_cast<NodeIndex>(program.roles.back().size() - 1);
}

ProgramBuilder::NodeIndex ProgramBuilder::add_compute(int operation, Time time,
                                                      std::uint32_t draw) {
  return add_node({.operation = operation, .compute = time, .draw = draw});
}

ProgramBuilder::NodeIndex ProgramBuilder::add_call(int operation, Count count) {
  const auto [number, is_new] = call_numbers_.try_emplace({operation, count}, program.calls.size());
  if (is_new) program.calls.push_back({operation, count});
  const NodeIndex node = add_node({.operation = operation, .call = number->second});
  const auto [last, is_first] = last_calls_.try_emplace(operation, node);
  if (!is_first) order(std::exchange(last->second, node), node);
  return node;
}

void ProgramBuilder::order(NodeIndex first, NodeIndex second) {
  Program::Role& role = program.roles.back();
  if (!role[first].next.empty() && role[first].next.back() == second) return;
  role[first].next.push_back(second);
  ++role[second].needs;
}

std::vector<std::vector<int>> strided_groups(const std::vector<int>& members, int size,
                                             int stride) {
  std::vector<std::vector<int>> groups(members.size() / size);
  for (int index = 0; index < std::ssize(members); ++index) {
    groups[(index / (size * stride) * stride) + (index % stride)].push_back(members[index]);
  }
  return groups;
}

std::vector<int> listed_ranks(const Settings& settings, const Key<std::string>& key, int ranks) {
  std::vector<int> listed = parse_index_list(settings.find(key).value_or(""), "rank");
  if (!listed.empty() && std::ranges::max(listed) >= ranks) {
    settings.refuse(key, fmt::format("there is no rank {}; the job has 0 to {}",
                                     std::ranges::max(listed), ranks - 1));
  }
  return listed;
}

Program read_workload(const Settings& settings, int ranks, const HostSpec& host) {
  namespace own = keys::workload;
  const bool is_long = has_section(settings, "workload.operations");
  if (!is_long && !settings.given(own::parameters)) {
    throw InputError(settings.assignments().lower_bound("workload.")->second.origin,
                     "workload: it has nothing to run; add workload.operations, or "
                     "workload.model.parameters such as 7B");
  }
  require_one_form(settings, is_long);
  Program program = (is_long ? read_long_form : read_short_form)(settings, ranks, host);

  program.jitter = settings.find(own::jitter).value_or(0);
  if (program.jitter > 0)
    program.facts.push_back(fmt::format("{:g}% jitter", 100 * program.jitter));
  program.slowness.assign(ranks, 1);
  if (settings.given(own::slow_factor) && !settings.given(own::slow_ranks)) {
    settings.refuse(own::slow_factor, "no rank is slow; add workload.slow_ranks, such as [0]");
  }
  for (const int rank : listed_ranks(settings, own::slow_ranks, ranks)) {
    program.slowness[rank] = settings[own::slow_factor];
  }
  return program;
}

}  // namespace collsim
