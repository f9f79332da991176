#pragma once

#include "algorithms/endpoint.hpp"
#include "sim/communicator/envelope.hpp"

namespace collsim {

/// Sees all that the tasks of simulated ranks do, and may shorten their loops.
class Observer {
 public:
  /// One of a rank's tasks, which is an operation too.
  struct Doer {
    int rank;
    OperationId task;
  };

  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// The first of a rank's tasks has no parent, and names itself.
  virtual void spawns(Doer parent, OperationId task) = 0;
  /// The message is posted, and may have left.
  virtual void sends(Doer doer, const Envelope& envelope) = 0;
  virtual void receives(Doer doer, OperationId id, const PairKey& ends) = 0;
  /// Work that takes time.
  virtual void works(Doer doer, OperationId id, Cause cause) = 0;
  virtual void waits(Doer doer, OperationId id) = 0;
  virtual void completed(int rank, OperationId id) = 0;
  /// Before the time is charged to its path.
  virtual void delivered(const Envelope& envelope, const Delivery& delivery) = 0;

  /// As in Endpoint.
  virtual Count passes_to_run(Doer doer, Count number, int depth) = 0;
  virtual void ends_pass(Doer doer) = 0;
};

/// Lets a simulated rank run another's program, by giving its messages other peers and tags.
class Redirection {
 public:
  Redirection() = default;
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;
  virtual ~Redirection() = default;

  virtual Posting redirect(int rank, const Posting& posting, bool is_send) const = 0;
};

}  // namespace collsim
