#include "validate/logs/benchmark_run.hpp"

#include <algorithm>

#include "topologies/hostlist.hpp"

namespace collsim {

void BenchmarkRun::add_hosts(const std::vector<std::string>& more) {
  std::set<std::string> all(hosts.begin(), hosts.end());
  all.insert(more.begin(), more.end());
  hosts.assign(all.begin(), all.end());
  std::ranges::sort(hosts, in_natural_order);
}

}  // namespace collsim
