#pragma once

#include <deque>

#include "algorithms/algorithm.hpp"
#include "algorithms/ticket_office.hpp"
#include "sim/communicator/call_log.hpp"
#include "sim/communicator/matcher.hpp"
#include "sim/communicator/observer.hpp"
#include "sim/communicator/slots.hpp"

namespace collsim {

/// The simulated communicator: a job's ranks, which move no data and charge time to the models.
///
/// Every message of a job passes through it. Those of collectives belong to a communicator, which
/// has its own connections, and whose messages never match another's. A rank is in at most one call
/// of each communicator.
class Ranks final : private NetworkClient {
 public:
  class Listener {
   public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    virtual ~Listener() = default;

    /// The rank has returned from its call, and may enter the next.
    virtual void left(int communicator, int rank, const CriticalPath& path) = 0;
    /// A point-to-point message has arrived. That ends its send, and its receive if it has one.
    virtual void arrived(const Envelope& /*envelope*/) {}
  };

  /// Counts messages in the log, and holds it while one of them or a reduction is under way.
  Ranks(const RankContext& context, int ranks, Bytes rendezvous, CallLog& log, Listener& listener);
  ~Ranks() override;

  /// Either may be null. It comes before any endpoint is made.
  void rehearse_with(Observer* observer, const Redirection* redirection) {
    observer_ = observer;
    redirection_ = redirection;
  }
  void merge_no_lanes() { context_.merges_in_nodes = context_.merges_across_nodes = false; }
  /// Communicators count from 0. Their connections, and so their hashes, go by `label`.
  void add_communicator(Bytes element_size, int label);
  Endpoint& endpoint(int communicator, int rank);
  /// Runs a task that was made on that endpoint.
  void enter(int communicator, int rank, Task task, const CriticalPath& path);

  /// Lets point-to-point receives use these patterns, by rank. Nothing may be unmatched.
  void allow_wildcards(std::vector<Matcher::PatternSet> patterns);
  /// Point-to-point messages, whose tickets come back in the envelope.
  void send(const Message& message, std::uint32_t tag, std::uint32_t ticket,
            const CriticalPath& path);
  /// Returns true if the message is there already. The listener then hears no more of it.
  bool receive(const PairKey& key, std::uint32_t ticket, const CriticalPath& path);
  /// A message that needs no receive, and so no rendezvous.
  void put(const Message& message, std::uint32_t ticket, const CriticalPath& path);
  /// The point-to-point sends and receives that wait for their other side.
  std::vector<Matcher::Posting> unmatched() const;

  /// For the end of the log's call. Throws a RunError that names the ranks if they are blocked.
  void check_finished() const;

 private:
  class Rank;
  class RehearsingRank;

  struct Communicator {
    Bytes element_size;
    std::uint32_t first_lane;
    TicketOffice tickets{};
  };
  /// A rank's operation that ends after a while.
  struct Work {
    Rank* rank = nullptr;
    OperationId operation = 0;
    Cause cause = Cause::reduction;
    Time since;
    CriticalPath path;
  };

  /// To the matcher, each communicator has ranks of its own, after those of point-to-point.
  PairKey key_in(int communicator, int from, int to, std::uint32_t tag) const {
    const int first = (communicator + 1) * size_;
    return {first + from, first + to, tag};
  }
  Envelope& new_envelope(int communicator, const Message& message, std::uint32_t ticket);
  void post_send(Envelope& envelope, std::uint32_t tag, const CriticalPath& path);
  void dispatch(std::uint32_t index);
  void ship(std::uint64_t index);
  void delivered(std::uint32_t index, const Delivery& delivery) override;
  bool prefetch(std::uint32_t index, int depth) const override;
  void wake_ends_of(const Envelope& arrived);
  void aborted(std::uint32_t index, const std::string& reason) override;

  std::uint32_t begin_work(Rank& rank, OperationId id, Cause cause);
  void end_work(std::uint64_t index);
  bool prefetch_work(std::uint64_t index, int depth) const;
  void run(Rank& rank);
  /// With several communicators, what wakes a rank in one says little of how it spent the time.
  bool shows_waits() const { return context_.timeline != nullptr && communicators_.size() == 1; }
  std::string blocked_ranks() const;

  RankContext context_;
  int size_;
  Bytes rendezvous_;
  CallLog* log_;
  Listener* listener_;
  std::deque<Communicator> communicators_;
  /// By communicator, then rank. Each is made when it is first needed.
  std::vector<std::unique_ptr<Rank>> ranks_;
  Pool<Envelope> envelopes_;
  Matcher matcher_;
  Slots slots_{envelopes_};
  Observer* observer_ = nullptr;
  const Redirection* redirection_ = nullptr;
  Pool<Work> work_;
  MemberHandler<Ranks, &Ranks::ship> ship_{*this};
  MemberHandler<Ranks, &Ranks::end_work, &Ranks::prefetch_work> end_work_{*this};
};

}  // namespace collsim
