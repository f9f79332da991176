#pragma once

#include <deque>

#include "sim/shortcuts/program.hpp"

namespace collsim {

/// Runs a program as a max-plus recurrence: an operation ends its recorded time after the last of
/// the things that it waits for. That needs no events and no order in time. Each task runs until it
/// needs a time that is not known yet.
///
/// The clock does the arithmetic. It has a `Stamp` for a time, a `Queue` for a connection, and:
///
///     catch_up(now, other)                            now becomes the later of the two
///     work(stamp, delays)                             the stamp moves to the end of the work
///     carry(connection, queue, stamp, gate, delays)   from the send to the arrival; `gate` is the
///                                                     receive that makes room for it, or null
///     at_receiver(connection, stamp)                  points to the arrival, for the receiver
template <class Clock>
class Dataflow {
 public:
  using Stamp = typename Clock::Stamp;

  /// Each outermost repeat runs `fewer` times less.
  Dataflow(const Program& program, Clock& clock, Count fewer = 0)
      : program_(&program),
        clock_(&clock),
        fewer_(fewer),
        tasks_(program.lines.size()),
        results_(program.results),
        connections_(program.connections.size()),
        repeats_done_(program.repeats.size()) {
    for (const Tape::Step& step : program.steps) {
      if (step.kind != Tape::Kind::send) continue;
      std::int64_t& memory = connections_[step.subject].memory;
      const int ahead = program.delays[step.timing].most_ahead;
      if (ahead < INT32_MAX) memory = std::max<std::int64_t>(memory, ahead);
    }
  }

  void start(std::uint32_t line, const Stamp& at) {
    tasks_[line].now = at;
    tasks_[line].step = program_->lines[line].first_step;
    put_off_.push_back(line);
  }
  /// Returns whether every task has ended.
  bool finish() {
    // The task that was woken last goes first, as its neighbours are still in the cache.
    for (; !put_off_.empty(); put_off_.pop_front()) {
      for (woken_.push_back(put_off_.front()); !woken_.empty();) {
        const std::uint32_t line = woken_.back();
        woken_.pop_back();
        take_turn(line);
      }
    }
    return ended_ == tasks_.size();
  }
  const Stamp& end_of(std::size_t line) const { return tasks_[line].now; }

 private:
  static constexpr std::uint32_t nobody = UINT32_MAX;
  static constexpr std::uint32_t known = nobody - 1;

  /// An operation of a task, by its place among the results and its number.
  struct Ticket {
    std::uint32_t result = nobody;
    std::uint32_t number = 0;
  };
  struct Result {
    Stamp stamp{};
    std::uint32_t number = 0;
    /// A task, `nobody` or `known`.
    std::uint32_t waiter = nobody;
  };
  struct TaskState {
    Stamp now{};
    std::uint32_t step = 0;
    std::uint32_t operations = 0;
    Ticket joined;
  };
  struct Exchange {
    /// When it was sent, and later when it arrived.
    Stamp message{};
    Stamp receive{};
    Ticket sender;
    Ticket receiver;
    std::uint32_t delays = 0;
  };
  struct Connection {
    Exchange& at(std::int64_t index) { return ring[index & mask]; }

    /// Counts of messages.
    std::int64_t sent = 0;
    std::int64_t received = 0;
    std::int64_t carried = 0;
    /// How far back a later message may look for the receive that makes room for it.
    std::int64_t memory = 0;
    std::int64_t mask = -1;
    typename Clock::Queue queue{};
    std::vector<Exchange> ring;
  };

  Ticket issue(const Program::Line& line, TaskState& task) {
    const Ticket ticket{line.first_result + (task.operations & line.mask), task.operations};
    ++task.operations;
    results_[ticket.result].number = ticket.number;
    results_[ticket.result].waiter = nobody;
    return ticket;
  }
  void resolve(Ticket ticket, const Stamp& stamp) {
    Result& result = results_[ticket.result];
    if (result.number != ticket.number) return;  // nothing waits that far back
    result.stamp = stamp;
    if (result.waiter != nobody) woken_.push_back(result.waiter);
    result.waiter = known;
  }

  static Exchange& make_room(Connection& connection, std::int64_t index) {
    const std::int64_t oldest = std::max<std::int64_t>(
        0, std::min(connection.received, connection.carried - connection.memory));
    if (index - oldest > connection.mask) [[unlikely]] {
      std::vector<Exchange> larger(std::max<std::size_t>(2, 2 * connection.ring.size()));
      for (std::int64_t each = oldest; each < index; ++each) {
        larger[each & (std::ssize(larger) - 1)] = connection.at(each);
      }
      connection.ring = std::move(larger);
      connection.mask = std::ssize(connection.ring) - 1;
    }
    return connection.at(index);
  }

  /// Works out the arrivals of the messages that have room at the receiver.
  void carry(std::uint32_t index, Connection& connection) {
    for (; connection.carried < connection.sent; ++connection.carried) {
      Exchange& exchange = connection.at(connection.carried);
      const Program::Delays& delays = program_->delays[exchange.delays];
      const std::int64_t gate = connection.carried - delays.most_ahead;
      if (gate >= connection.received) return;
      clock_->carry(index, connection.queue, exchange.message,
                    gate >= 0 ? &connection.at(gate).receive : nullptr, delays);
      resolve(exchange.sender, exchange.message);
      if (connection.carried < connection.received) {
        resolve(exchange.receiver, *clock_->at_receiver(index, &exchange.message));
      }
    }
  }

  void send(const Tape::Step& step, const Stamp& now, Ticket ticket) {
    Connection& connection = connections_[step.subject];
    Exchange& exchange = make_room(connection, connection.sent);
    ++connection.sent;
    exchange.message = now;
    exchange.sender = ticket;
    exchange.delays = step.timing;
    carry(step.subject, connection);
  }

  void receive(const Tape::Step& step, const Stamp& now, Ticket ticket) {
    Connection& connection = connections_[step.subject];
    Exchange& exchange = make_room(connection, connection.received);
    exchange.receive = now;
    exchange.receiver = ticket;
    if (connection.received++ < connection.carried) {
      resolve(ticket, *clock_->at_receiver(step.subject, &exchange.message));
    }
    carry(step.subject, connection);
  }

  [[gnu::flatten]] void take_turn(std::uint32_t index) {
    const Program::Line line = program_->lines[index];
    TaskState& task = tasks_[index];
    // A sender that nothing holds back must not fill the memory with its messages.
    constexpr int longest_turn = 256;
    for (int taken = 0; taken < longest_turn; ++taken, ++task.step) {
      const Tape::Step& step = program_->steps[task.step];
      switch (step.kind) {
        case Tape::Kind::send:
          send(step, task.now, issue(line, task));
          break;
        case Tape::Kind::receive:
          receive(step, task.now, issue(line, task));
          break;
        case Tape::Kind::work: {
          const Ticket ticket = issue(line, task);
          resolve(ticket, task.now);
          clock_->work(results_[ticket.result].stamp, program_->delays[step.timing]);
          break;
        }
        case Tape::Kind::spawn:
          tasks_[step.subject].joined = issue(line, task);
          start(step.subject, task.now);
          break;
        case Tape::Kind::wait: {
          Result& result =
              results_[line.first_result + ((task.operations - step.subject) & line.mask)];
          if (result.waiter != known) {
            result.waiter = index;
            return;
          }
          clock_->catch_up(task.now, result.stamp);
          break;
        }
        case Tape::Kind::repeat:
          if (const Extension::Repeat& repeat = program_->repeats[step.timing];
              repeats_done_[step.timing]++ < repeat.times - (repeat.is_outermost ? fewer_ : 0)) {
            task.step = step.subject - 1;
          } else {
            repeats_done_[step.timing] = 0;
          }
          break;
        case Tape::Kind::end:
          if (task.joined.result != nobody) resolve(task.joined, task.now);
          ++ended_;
          return;
      }
    }
    put_off_.push_back(index);
  }

  const Program* program_;
  Clock* clock_;
  Count fewer_;
  std::vector<TaskState> tasks_;
  std::vector<Result> results_;
  std::vector<Connection> connections_;
  std::vector<Count> repeats_done_;
  std::vector<std::uint32_t> woken_;
  std::deque<std::uint32_t> put_off_;
  std::size_t ended_ = 0;
};

}  // namespace collsim
