#pragma once

#include "algorithms/peer_counts.hpp"
#include "algorithms/span.hpp"
#include "common/config/settings.hpp"

namespace collsim {

struct Choice;

/// Whom a rank sends to and receives from in a permutation or a point-to-point job. In a pair,
/// `to` is the other rank and `from` the rank whose vector this one ends with.
struct Partners {
  static constexpr int nobody = -1;

  int to = 0;
  int from = 0;
};

/// One rank's arguments. In place, the input and the output share a buffer. Pass it by value.
///
/// "Block r" is `Blocks(whole vector, P)[r]`, so blocks may differ by one element.
///
///     collective      input                     output
///     reduce-scatter  whole                     own block
///     allgather       own block                 whole
///     alltoall        whole                     own block of each rank, in rank order
///     broadcast       whole, at rank 0 only     whole
///     reduce          whole                     whole, at rank 0 only
///     gather          own block                 whole, at rank 0 only
///     barrier         none                      none
///     pingpong        whole                     whole, except at an odd rank out
///     bandwidth       whole                     whole, at the receivers only
///     others          whole                     whole
struct Call {
  Span input;
  Span output;
  Count count = 0;  ///< of the whole vector
  Bytes element_size;
  const Settings* parameters = nullptr;
  Partners partners{};
  /// Only an algorithm that declares `takes_peer_counts` gets any.
  const PeerCounts* peer_counts = nullptr;
  /// The choice that runs, for its decisions and its parts.
  const Choice* choice = nullptr;

  /// A span as long as the whole vector, for working out where blocks lie. See Span::at.
  Span whole() const { return {Span::input_buffer, 0, count}; }
  template <class T>
  T operator[](const Parameter<T>& parameter) const {
    return (*parameters)[parameter];
  }
  /// The same call on other data, for a step that is a collective of its own.
  Call on(Span new_input, Span new_output) const {
    return {.input = new_input,
            .output = new_output,
            .count = std::max(new_input.count, new_output.count),
            .element_size = element_size,
            .parameters = parameters,
            .choice = choice};
  }
};

Partners partners_of(const Job& job, int rank, int ranks);
Call make_call(const Job& job, int rank, int ranks, bool in_place);

}  // namespace collsim
