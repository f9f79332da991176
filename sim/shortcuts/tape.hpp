#pragma once

#include "sim/communicator/observer.hpp"
#include "sim/shortcuts/stage.hpp"

namespace collsim {

/// How much of its loops a tape keeps. Each level keeps more than the one before.
struct Cut {
  /// Passes will be repeated so many at a time.
  int window() const { return 4 << level; }
  Count passes_to_run(Count number, int depth) const {
    // A pipeline has to fill. Then one window to settle, one to repeat, and the passes that may
    // differ.
    const Count least = depth + (2 * Count{window()}) + 1 + Passes::last_ones;
    // A tape that saves less would cost as much as it gains.
    if (2 * number < 5 * least) return number;
    return least + ((number - least) % window());
  }

  int level = 0;
};

/// The record of a rehearsal with shortened loops: what each task did, and how long that took.
class Tape final : public Observer {
 public:
  /// The last two are only for a Program.
  enum class Kind : std::uint8_t { send, receive, work, spawn, wait, repeat, end };
  struct Step {
    Kind kind;
    /// A connection, a task, or for a wait how many operations ago the awaited one began.
    std::uint32_t subject = 0;
    /// Of a send or of work: an index into `timings`.
    std::uint32_t timing = 0;
  };
  /// The delays of a message, as if no other were on its connection. Work has only `service`.
  struct Timing {
    /// From the send until it could leave, and from the receive that it waited for.
    Time posting;
    Time answer;
    /// The kernel pushes a connection's messages out in turn. This one takes `pushing`, and the
    /// receiver has all that it waits for `pushed` after its turn began.
    Time pushing;
    Time pushed;
    /// At the proxy thread, after the message before it. See KernelQueues::proxy_overlap.
    Time proxy;
    Time proxy_overlap;
    /// From that turn until it enters the links. Without it, it enters them at once.
    Time lead;
    /// In the links, after the message before it.
    Time service;
    Time latency;
    /// See Envelope::most_ahead. A rendezvous has 0.
    int most_ahead = INT32_MAX;
    int messages = 0;
    Bytes size;
    /// What all but `latency` was spent on.
    CriticalPath causes;
  };
  /// One task.
  struct Line {
    int rank = 0;
    bool is_first = false;
    std::vector<Step> steps{};
    std::uint32_t operations = 0;
    std::uint32_t loops_begun = 0;
    std::vector<std::uint32_t> open_loops{};
  };
  /// A loop of which only the first passes and the last ones have run.
  struct Loop {
    /// After the passes that are alike.
    Count end_of_middle() const { return run - Passes::last_ones; }

    std::uint32_t line = 0;
    /// Among its task's loops.
    std::uint32_t ordinal = 0;
    Count passes = 0;
    Count run = 0;
    /// It lies in no other such loop.
    bool is_outermost = false;
    /// The step and the time at which each pass that ran began, and the last one ended.
    std::vector<std::uint32_t> starts{};
    std::vector<Time> times{};
  };

  Tape(const RankContext& context, const Seating& seating, Bytes element_size, Cut cut);

  int window() const { return cut_.window(); }
  /// False if a task left a loop early or waited for another task's operation.
  bool is_whole() const;
  /// Returns nothing for ranks and a lane without messages.
  std::optional<std::uint32_t> connection_of(const PairKey& ends);

  std::vector<Line> lines;
  std::vector<Loop> loops;
  std::vector<Timing> timings;
  /// The ranks and the lane of each.
  std::vector<PairKey> connections;

 private:
  static constexpr std::uint32_t unrecorded = UINT32_MAX;

  struct Operation {
    std::uint32_t line = unrecorded;
    std::uint32_t number = 0;
    /// The line of a task; otherwise its timing.
    std::uint32_t detail = 0;
    bool is_work = false;
  };

  void spawns(Doer parent, OperationId task) override;
  void sends(Doer doer, const Envelope& envelope) override;
  void receives(Doer doer, OperationId id, const PairKey& ends) override;
  void works(Doer doer, OperationId id, Cause cause) override;
  void waits(Doer doer, OperationId id) override;
  void completed(int rank, OperationId id) override;
  void delivered(const Envelope& envelope, const Delivery& delivery) override;
  Count passes_to_run(Doer doer, Count number, int depth) override;
  void ends_pass(Doer doer) override;

  Operation& operation(int rank, OperationId id);
  std::uint32_t line_of(Doer doer) { return operation(doer.rank, doer.task).detail; }
  Operation& add(Doer doer, OperationId id, Step step);
  std::uint32_t add_connection(const PairKey& ends);
  void mark_pass(Loop& loop);

  RankContext context_;
  Bytes rendezvous_;
  Bytes element_size_;
  Cut cut_;
  bool has_foreign_wait_ = false;
  std::vector<std::vector<Operation>> operations_;  ///< by rank and id
  FlatMap<std::uint32_t> connection_numbers_;
  /// By connection: when its last message left the links, and the proxy.
  std::vector<Time> drained_;
  std::vector<Time> proxied_;
};

}  // namespace collsim
