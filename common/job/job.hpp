#pragma once

#include <string>
#include <string_view>

#include "common/base/random.hpp"
#include "common/config/settings.hpp"

namespace collsim {

/// A number of elements.
using Count = std::int64_t;

inline constexpr int max_ranks = 1 << 20;

/// The root of a broadcast, reduce or gather is rank 0.
enum class Collective : std::uint8_t {
  allreduce,
  reduce_scatter,
  allgather,
  alltoall,
  broadcast,
  reduce,
  gather,
  barrier,
  permutation,
  sendrecv,
  pingpong,
  bandwidth,
};

/// The messages that a `bandwidth` call sends before it waits for an answer, as in osu_bw.
inline constexpr int bandwidth_window = 64;

std::string_view name_of(Collective collective);
/// Throws an InputError for an unknown name.
Collective collective_named(std::string_view name);
/// False for a barrier, which moves no data and so needs no job.size.
bool has_size(Collective collective);
/// Rank r and rank r + P/2 form a pair in a pingpong and in a bandwidth job.
bool runs_in_pairs(Collective collective);
/// Such a call repeats one transfer this often, and its row gives the time of one.
int transfers_per_call(Collective collective);
/// Bus bandwidth over algorithm bandwidth, by nccl-tests' formulas.
double bus_factor(Collective collective, int ranks);

constexpr bool reduces(Collective collective) {
  return collective == Collective::allreduce || collective == Collective::reduce ||
         collective == Collective::reduce_scatter;
}

/// Each rank deals with the ranks that `partners_of` names.
inline bool has_partners(Collective collective) {
  return collective == Collective::permutation || collective == Collective::sendrecv ||
         runs_in_pairs(collective);
}

constexpr bool has_root(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce;
}

/// Each element of the result depends on that element of the inputs, and on no rank's number.
constexpr bool is_elementwise(Collective collective) {
  return collective == Collective::allreduce || has_root(collective);
}

/// For one of job.type's options.
Bytes element_size_of(std::string_view name);

class PeerCounts;

/// The collective call that a row measures, simulated or native.
struct Job {
  Collective collective = Collective::allreduce;
  Count count = 0;  ///< of the whole vector
  Bytes element_size{4};
  int warmup = 0;
  int iterations = 1;
  Seed seed{};              ///< the repeat's, which draws a permutation's partners
  bool takes_mean = false;  ///< of the timed calls, in place of their median
  /// For an alltoall with a count for each peer. `count` is then its longest vector.
  const PeerCounts* peer_counts = nullptr;

  Bytes size() const { return element_size * count; }
};

/// The size is rounded down to whole elements. A barrier's is 0.
Job make_job(const Settings& settings, Bytes size);

/// The root of a repeat's random streams. Every algorithm, size and sweep point shares it, so that
/// they are compared on the same draws.
Seed seed_of(const Settings& settings, int repeat);

namespace keys {
extern const Key<std::int64_t> repeats;
extern const Key<bool> exact;
extern const Key<std::string> collective;
extern const Key<Bytes> size;
extern const Key<std::int64_t> ranks;
}  // namespace keys

}  // namespace collsim
