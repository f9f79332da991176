#pragma once

#include <deque>

#include "algorithms/algorithm.hpp"
#include "algorithms/ticket_office.hpp"
#include "common/keyed_queues.hpp"
#include "sim/call_log.hpp"

namespace collsim {

/// The simulated communicator: a job's ranks, which move no data and charge time to the models.
///
/// A rank is in at most one call of each stream. Streams have their own connections, and their
/// messages never match another's.
class Ranks final : private NetworkClient {
 public:
  /// Hears that a rank has returned from its call, and may enter the next.
  class Listener {
   public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    virtual ~Listener() = default;

    virtual void left(int stream, int rank, const CriticalPath& path) = 0;
  };

  /// Counts messages in the log, and holds it while one of them or a reduction is under way.
  Ranks(const RankContext& context, int ranks, Bytes rendezvous, CallLog& log, Listener& listener);
  ~Ranks() override;

  /// Streams count from 0.
  void add_stream(Bytes element_size);
  Endpoint& endpoint(int stream, int rank);
  /// Runs a task that was made on that endpoint.
  void enter(int stream, int rank, Task task, const CriticalPath& path);
  /// For the end of the log's call. Throws a RunError that names the ranks if they are blocked.
  void check_finished() const;

 private:
  class Rank;

  struct Stream {
    Bytes element_size;
    TicketOffice tickets{};
  };
  /// A send, a receive, or both once they have matched.
  struct Match : Envelope {
    bool has_send = false;
    OperationId send = 0;
    OperationId receive = 0;
    int first_of_stream = 0;
  };
  /// A rank's operation that ends after a while.
  struct Work {
    Rank* rank = nullptr;
    OperationId operation = 0;
    Cause cause = Cause::reduction;
    Time since;
    CriticalPath path;
  };

  /// The oldest unmatched message of the other side, or else a new one.
  std::uint32_t match(const Rank& rank, const Message& message, bool sending);
  void send(Rank& rank, OperationId id, const Message& message);
  void receive(Rank& rank, OperationId id, const Message& message);
  /// Keeps the message back if its receiver's kernel has not started and has no more room for it.
  bool waits_for_kernel(int stream, std::uint32_t index);
  void dispatch(std::uint32_t index);
  void ship(std::uint64_t index);
  void delivered(std::uint32_t index, const Delivery& delivery) override;
  void aborted(std::uint32_t index, const std::string& reason) override;

  std::uint32_t begin_work(Rank& rank, OperationId id, Cause cause);
  void end_work(std::uint64_t index);
  void run(Rank& rank);
  /// With several streams, what wakes a rank in one says little of how it spent the time.
  bool shows_waits() const { return context_.timeline != nullptr && streams_.size() == 1; }
  std::string blocked_ranks() const;

  RankContext context_;
  int size_;
  Bytes rendezvous_;
  CallLog* log_;
  Listener* listener_;
  std::deque<Stream> streams_;
  /// By stream, then rank. Each is made when it is first needed.
  std::vector<std::unique_ptr<Rank>> ranks_;
  Pool<Match> matches_;
  KeyedQueues unmatched_;
  Pool<Work> work_;
  MemberHandler<Ranks, &Ranks::ship> ship_{*this};
  MemberHandler<Ranks, &Ranks::end_work> end_work_{*this};
};

}  // namespace collsim
