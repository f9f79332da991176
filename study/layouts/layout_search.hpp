#pragma once

#include "common/row.hpp"
#include "common/scenario.hpp"

namespace collsim {

/// The user's cluster has other hashes and hosts than one repeat draws. Where those matter, a
/// layout gets so many repeats, unless the scenario has its own number.
inline constexpr std::int64_t draws_of_layout = 5;
/// Where those leave the order open.
inline constexpr std::int64_t most_draws_of_layout = 20;

/// A way to split a model over the ranks, with the best choices found for its other keys.
struct CandidateLayout {
  decltype(Row::point) point;
  std::optional<double> estimated_seconds{};
  Row::Whole peak_memory_bytes{};
  /// Why it is out, if it is.
  std::string reason{};
  bool was_simulated = false;
  /// Whether its time may differ much between the placements that repeats draw.
  bool rests_on_placement = false;
};

struct LayoutSearch {
  /// Any candidate's point completes it.
  Scenario scenario;
  /// Those that fit by their estimate, then the others by their memory, then the impossible.
  std::vector<CandidateLayout> candidates{};
  /// Layouts whose memory was worked out.
  int tried = 0;
};

/// Tries every split of the scenario's ranks, whatever its own parallelism is, unless `held` gives
/// values for those keys. It also chooses the micro-batch, ZeRO, recomputation and sequence
/// parallelism, among the scenario's values if it has any.
LayoutSearch search_layouts(Scenario scenario, const Scenario& held);

}  // namespace collsim
