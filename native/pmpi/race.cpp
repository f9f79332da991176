#include "native/pmpi/race.hpp"

#include <algorithm>
#include <cmath>

#include "native/mpi/own_collective.hpp"
#include "native/mpi/ranks.hpp"

namespace collsim::native {
namespace {

/// The first round only warms up, and compiles our plan.
constexpr int rounds = 5;
/// By time, since on a busy host even the shortest call can wait for the scheduler.
constexpr double seconds_in_a_round = 200e-6;
constexpr double most_calls_in_a_round = 32;

}  // namespace

std::optional<bool> beats_mpi(MPI_Comm comm, const Invocation& like,
                              const std::function<void(Invocation&)>& run_ours) {
  std::array<std::int64_t, 2> most{like.count, -like.count};
  PMPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, comm);
  if (most[0] != -most[1]) return std::nullopt;

  const auto element = static_cast<Count>(size_of(like.reduction.type));
  Invocation call{like.collective, nullptr, nullptr, like.count, like.reduction};
  if (like.count * element > longest_race) {
    call.count = longest_race / element / size_of(comm) * size_of(comm);
  }
  std::vector<std::byte> input(call.count * element);
  std::vector<std::byte> output(input.size());
  call.input = input.data();
  call.output = output.data();
  call.in_place = call.collective == Collective::broadcast;
  const MpiCollective theirs(call, comm);

  std::array<double, 2> best{INFINITY, INFINITY};
  run_ours(call);
  for (int round = 0, calls = 1; round < rounds; ++round) {
    std::array<double, 2> seconds{};
    for (const int side : {0, 1}) {
      PMPI_Barrier(comm);
      const double start = PMPI_Wtime();
      for (int i = 0; i < calls; ++i) side == 0 ? run_ours(call) : theirs.run();
      seconds.at(side) = (PMPI_Wtime() - start) / calls;
    }
    // A round lasts as long as its slowest rank. Noise only adds time, so the best round counts.
    PMPI_Allreduce(MPI_IN_PLACE, seconds.data(), 2, MPI_DOUBLE, MPI_MAX, comm);
    if (round > 0) std::ranges::transform(best, seconds, best.begin(), std::ranges::min);
    const double fit = seconds_in_a_round / std::ranges::max(seconds);
    calls = static_cast<int>(std::clamp(fit, 1.0, most_calls_in_a_round));
  }
  return best[0] <= best[1];
}

}  // namespace collsim::native
