#pragma once

#include "algorithms/msccl/program.hpp"

namespace collsim::msccl {

/// The time of a message in a schedule, where a reduction takes 1.
inline constexpr std::int64_t message_ticks = 1000;

/// One operation of a communicator, or only a wait.
struct Action {
  enum class Sort : std::uint8_t { wait, send, receive, reduce };
  struct Source {
    Chunks chunks;
    /// No step has written them yet, so they are still the caller's input.
    bool is_original = false;
  };

  Sort sort = Sort::wait;
  int peer = 0;
  int channel = 0;
  /// Of a send, if it has any: the source is copied there first, since a later step overwrites it
  /// before the peer takes it.
  Chunks target{};
  std::vector<Source> sources{};
  /// Earlier actions of its GPU, which must end first.
  std::vector<int> needs{};
  std::int64_t start = 0;
};

/// A GPU's thread blocks as one list, in the order in which they would go if all messages took
/// equally long. An action waits only for those that would have ended by then, so all can end.
struct GpuSchedule {
  std::vector<Action> actions;
  int staging_chunks = 0;
  /// The input has to be copied to where the steps work, since some read it together with chunks
  /// that they have written, or leave it as part of the result.
  bool copies_input = false;
  bool writes_input = false;
};

/// Throws an InputError for steps that wait for each other, or that use the same chunk in no set
/// order.
std::vector<GpuSchedule> schedule_of(const Program& program);

}  // namespace collsim::msccl
