#include "sim/importers/workloads/step_builder.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/job/index_list.hpp"

namespace collsim {

StepBuilder::StepBuilder(int ranks, int roles, const Origin& origin) : GraphBuilder(ranks) {
  constexpr std::int64_t most_visits = 2'000'000;
  constexpr std::int64_t most_visits_on_ranks = 500'000'000;
  constexpr std::int64_t most_operations_on_ranks = 20'000'000;
  const auto refusing = [&origin](std::string cause) {
    return [origin, cause = std::move(cause)] { throw Conflict(origin, cause); };
  };
  operation_limit = {most_operations_on_ranks / ranks,
                     refusing(fmt::format("workload: its operations times its ranks exceed {}; "
                                          "merge some with `times`, or use fewer ranks",
                                          most_operations_on_ranks))};
  const std::int64_t visits = std::min(most_visits, most_visits_on_ranks / (ranks / roles));
  visit_limit = {visits, refusing(fmt::format("workload: a step has more than {} calls and "
                                              "computations, the limit for these ranks; use larger "
                                              "buckets, or fewer passes or micro-batches",
                                              visits))};
  graph.reports_operations = true;
}

std::vector<int> first_ranks(int number) {
  std::vector<int> ranks(number);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

std::vector<std::vector<int>> strided_groups(const std::vector<int>& members, int size,
                                             int stride) {
  std::vector<std::vector<int>> groups(members.size() / size, std::vector<int>(size));
  for (int group = 0; group < std::ssize(groups); ++group) {
    const int first = (group / stride * stride * size) + (group % stride);
    for (int place = 0; place < size; ++place)
      groups[group][place] = members[first + (place * stride)];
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

}  // namespace collsim
