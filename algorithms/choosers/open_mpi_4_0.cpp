#include "algorithms/choosers/open_mpi_4_0.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace collsim {
namespace open_mpi_4_0 {
namespace {

constexpr double kib = 1024;
constexpr const char* all_at_once = "direct:throttle=0:staging=false";
constexpr const char* one_by_one = "direct:throttle=1:staging=false";

std::string tree(const char* shape, const Problem& problem, double segment = INFINITY) {
  // Beyond this many, a pipeline's start no longer shows, and it only takes longer to simulate.
  const double enough = std::clamp(4.0 * problem.ranks(), 256.0, 4096.0);
  return fmt::format("tree:shape={}:segments={}", shape,
                     std::lround(std::clamp(std::ceil(problem.bytes() / segment), 1.0, enough)));
}

/// The limits are straight lines in the plane of bytes and ranks.
std::string broadcast(const Problem& problem) {
  const double bytes = problem.bytes();
  const auto is_below = [&](double slope, double offset) {
    return problem.ranks() < (slope * bytes) + offset;
  };
  if (bytes < 2048) return tree("binomial", problem);
  if (bytes < 370728) return tree("binary", problem, kib);
  if (is_below(1.6134e-6, 2.1102)) return tree("chain", problem, 128 * kib);
  if (problem.ranks() < 13) return tree("binary", problem, 8 * kib);
  if (is_below(2.3679e-6, 1.1787)) return tree("chain", problem, 64 * kib);
  return tree("chain", problem, (is_below(3.2118e-6, 8.7936) ? 16 : 8) * kib);
}

std::string reduce(const Problem& problem) {
  const double bytes = problem.bytes();
  const auto is_above = [&](double slope, double offset) {
    return problem.ranks() > (slope * bytes / kib) + offset;
  };
  if (problem.ranks() < 8 && bytes < 512) return tree("flat", problem);
  if (bytes < (problem.ranks() < 8 ? 20480 : 2048)) return tree("binomial", problem);
  if (is_above(0.6016, 1.3496)) return tree("binomial", problem, kib);
  if (is_above(0.0410, 9.7128)) return tree("chain", problem, kib);
  if (is_above(0.0422, 1.1614)) return tree("binary", problem, 32 * kib);
  return tree("chain", problem, (is_above(0.0033, 1.6761) ? 32 : 64) * kib);
}

std::string text_of(const Problem& problem) {
  const int ranks = problem.ranks();
  const double block = problem.bytes() / ranks;
  switch (problem.job.collective) {
    case Collective::allreduce:
      if (problem.bytes() < 10000) return "recursive-doubling";
      return problem.job.count > ranks ? "ring" : reduce(problem);
    case Collective::broadcast:
      return broadcast(problem);
    case Collective::reduce:
    case Collective::reduce_scatter:
      return reduce(problem);
    case Collective::allgather:
      if (problem.bytes() < 50000) return "recursive-doubling";
      return ranks % 2 == 0 ? "neighbour-exchange" : "ring";
    case Collective::alltoall:
      if (problem.job.peer_counts != nullptr || block >= 3000) return one_by_one;
      return block < 200 && ranks > 12 ? "recursive-doubling" : all_at_once;
    case Collective::gather:
      if (block > 6000) return one_by_one;
      return ranks > 60 || (ranks > 10 && block < kib) ? "tree:shape=binomial" : "tree:shape=flat";
    case Collective::barrier:
      return "recursive-doubling";
    default:
      return all_at_once;
  }
}

}  // namespace
}  // namespace open_mpi_4_0

Choice choice_of_open_mpi_4_0(const Problem& problem) {
  return Choice::parse(open_mpi_4_0::text_of(problem));
}

Choice choice_of_open_mpi_4_0_with_counts(const Problem& problem) {
  const double halving_up_to =
      std::has_single_bit(static_cast<unsigned>(problem.ranks())) ? 256 << 10 : 12 << 10;
  const bool halves =
      problem.bytes() <= halving_up_to || problem.ranks() >= (0.0012 * problem.bytes()) + 8;
  return Choice::of(halves ? "rabenseifner" : "ring");
}

}  // namespace collsim
