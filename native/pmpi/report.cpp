#include "native/pmpi/report.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "native/pmpi/preferences.hpp"

namespace collsim::native {
namespace {

struct Counts {
  /// By collective: the MPI library's calls, and ours.
  std::array<std::array<std::atomic<std::int64_t>, 2>, 9> calls{};
  std::mutex mutex;
  /// By collective and algorithm. Guarded by the mutex.
  std::map<std::pair<Collective, std::string>, std::int64_t> calls_by_rule;
};

/// Never destroyed, since an application may call MPI_Finalize from an exit handler.
Counts& counts() {
  static auto* only = new Counts;
  return *only;
}

}  // namespace

void count_call(Collective collective, bool ours) {
  if (preferences().reports) ++counts().calls[static_cast<int>(collective)][ours ? 1 : 0];
}

void count_call_by_rule(Collective collective, const Choice& rule) {
  const std::scoped_lock lock(counts().mutex);
  ++counts().calls_by_rule[{collective, rule.text()}];
}

void print_report() {
  const Counts& all = counts();
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const auto& [theirs, ours] = all.calls.at(index);
    if (theirs + ours == 0) continue;
    fmt::print(stderr, "collsim: {}: {} calls taken, {} left to the MPI library\n",
               name_of(static_cast<Collective>(index)), ours.load(), theirs.load());
  }
  for (const auto& [rule, calls] : all.calls_by_rule) {
    fmt::print(stderr, "collsim: {}: {} calls by the rule for {}\n", name_of(rule.first), calls,
               rule.second);
  }
}

}  // namespace collsim::native
