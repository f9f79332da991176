#include "sim/replay/players.hpp"

#include <fmt/format.h>

#include "sim/timeline.hpp"

namespace collsim {
namespace {

/// Sends a trace's messages through the hosts' models, as a collective's go.
class TracePlayer : public Activity, private NetworkClient {
 public:
  explicit TracePlayer(Allocation& allocation)
      : Activity(allocation.context), context(allocation.context) {
    allocation.interconnect.deliver_to(*this);
  }

 protected:
  struct Letter : Envelope {
    std::uint32_t send = 0;
    std::uint32_t receive = 0;
  };

  /// Returns the index of a letter that is not yet posted.
  std::uint32_t write_letter(Shipment shipment, std::uint32_t send) {
    shipment.id = letters.acquire();
    letters[shipment.id] = {};
    letters[shipment.id].shipment = shipment;
    letters[shipment.id].send = send;
    log.count(shipment);
    return shipment.id;
  }
  void dispatch(std::uint32_t index) {
    log.hold();
    if (letters[index].since > now()) {
      context.scheduler->at(letters[index].since, ship_, index);
    } else {
      ship(index);
    }
  }
  Time now() const { return context.scheduler->now(); }
  virtual void arrived(std::uint32_t letter) = 0;

  RankContext context;
  Pool<Letter> letters;

 private:
  void ship(std::uint64_t index) { context.interconnect->ship(letters[index].shipment); }
  void delivered(std::uint32_t index, const Delivery& delivery) override {
    Letter& letter = letters[index];
    letter.charge(context, delivery);
    letter.has_arrived = true;
    if (context.timeline != nullptr)
      context.timeline->delivered(letter.shipment, letter.since, false, false);
    arrived(index);
    log.release();
  }
  void aborted(std::uint32_t index, const std::string& reason) override {
    log.abort(letters[index].shipment, reason);
  }

  MemberHandler<TracePlayer, &TracePlayer::ship> ship_{*this};
};

class SchedulePlayer final : public TracePlayer {
 public:
  SchedulePlayer(Allocation& allocation, const Schedule& schedule)
      : TracePlayer(allocation),
        schedule_(&schedule),
        rendezvous_(allocation.host.costs.rendezvous) {}

  void begin_call(const std::vector<Time>& delays, Seed /*draws*/, Handler& ended) override {
    pass_.reset();
    pass_ = std::make_unique<SchedulePass>(*schedule_);
    left_.clear();
    for (const Schedule::Block& block : schedule_->blocks) left_.push_back(block.end - block.first);
    log.begin(delays, arrive_, ended);
  }

  void check_finished() const override {
    if (const auto fault = pass_->fault(rendezvous_)) {
      throw RunError(fmt::format("{}:{}: {}", schedule_->file, fault->line, fault->cause));
    }
  }

 private:
  using Index = Schedule::Index;
  using Kind = Schedule::Kind;

  /// An operation that waits for its CPU, or a calc that has it.
  struct Turn {
    Index operation;
    bool has_begun;
    CriticalPath path;
  };

  void arrive(std::uint64_t index) {
    const auto rank = static_cast<int>(index);
    const CriticalPath path = log.enter(rank);
    if (left_[rank] == 0) log.leave(rank, path);
    pass_->begin_rank(rank);
    admit_ready(path);
    log.release();
  }

  void admit_ready(const CriticalPath& path) {
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
    for (std::size_t at = 0; at < pass_->ready.size(); ++at) admit(pass_->ready[at], path);
    pass_->ready.clear();
  }

  /// A calc keeps its CPU from later calcs and sends. Posting a receive needs none.
  void admit(Index index, const CriticalPath& path) {
    const Schedule::Operation& operation = schedule_->operations[index];
    Time start = now();
    if (operation.kind != Kind::receive) {
      Time& free_at = cpus_.insert({operation.rank, operation.rank, operation.cpu}).first->value;
      start = std::max(start, free_at);
      if (operation.kind == Kind::calc) free_at = start + Time::from_ns(operation.amount);
    }
    if (start == now()) {
      begin(index, path);
    } else {
      await(start, {index, false, path});
    }
  }

  void await(Time when, const Turn& turn) {
    const std::uint32_t slot = turns_.acquire();
    turns_[slot] = turn;
    turns_[slot].path.add(Cause::compute, when - now());
    log.hold();
    context.scheduler->at(when, resume_, slot);
  }

  void resume(std::uint64_t slot) {
    const Turn turn = turns_[slot];
    turns_.release(static_cast<std::uint32_t>(slot));
    if (!turn.has_begun) {
      begin(turn.operation, turn.path);
    } else {
      const Schedule::Operation& calc = schedule_->operations[turn.operation];
      if (context.timeline != nullptr)
        context.timeline->ran(calc.rank, "calc", now() - Time::from_ns(calc.amount));
      end(turn.operation, turn.path);
    }
    admit_ready(turn.path);
    log.release();
  }

  void begin(Index index, const CriticalPath& path) {
    const Schedule::Operation& operation = schedule_->operations[index];
    pass_->started(index);
    if (operation.kind == Kind::send) {
      send(index, operation, path);
    } else if (operation.kind == Kind::receive) {
      receive(index, path);
    } else if (operation.amount == 0) {
      end(index, path);
    } else {
      await(now() + Time::from_ns(operation.amount), {index, true, path});
    }
  }

  void end(Index index, const CriticalPath& path) {
    pass_->ended(index);
    const int rank = schedule_->operations[index].rank;
    if (--left_[rank] == 0) log.leave(rank, path);
  }

  void send(Index index, const Schedule::Operation& operation, const CriticalPath& path) {
    const std::uint32_t slot =
        write_letter({operation.rank, operation.peer, operation.cpu, {operation.amount}}, index);
    Letter& letter = letters[slot];
    const std::optional<Index> receive = pass_->offer(index, slot);
    letter.has_receive = receive.has_value();
    letter.receive = receive.value_or(0);
    letter.post(context, path, rendezvous_);
    if (!letter.awaits_receive) dispatch(slot);
  }

  void receive(Index index, const CriticalPath& path) {
    const std::optional<std::uint32_t> slot = pass_->ask(index);
    if (!slot) return;
    Letter& letter = letters[*slot];
    letter.has_receive = true;
    letter.receive = index;
    if (letter.has_arrived) {
      letters.release(*slot);
      end(index, path);
    } else if (letter.awaits_receive) {
      letter.answer(context, path);
      dispatch(*slot);
    }
  }

  void arrived(std::uint32_t slot) override {
    const Letter letter = letters[slot];
    end(letter.send, letter.path);
    if (letter.has_receive) {
      letters.release(slot);
      end(letter.receive, letter.path);
    }
    admit_ready(letter.path);
  }

  const Schedule* schedule_;
  Bytes rendezvous_;
  std::unique_ptr<SchedulePass> pass_;
  std::vector<Index> left_;  ///< operations of each rank
  FlatMap<Time> cpus_;
  Pool<Turn> turns_;
  MemberHandler<SchedulePlayer, &SchedulePlayer::arrive> arrive_{*this};
  MemberHandler<SchedulePlayer, &SchedulePlayer::resume> resume_{*this};
};

class MatrixPlayer final : public TracePlayer {
 public:
  MatrixPlayer(Allocation& allocation, const ConnectionMatrix& matrix)
      : TracePlayer(allocation), matrix_(&matrix) {}

  void begin_call(const std::vector<Time>& delays, Seed /*draws*/, Handler& ended) override {
    firings_.assign(matrix_->triggers.size(), 0);
    left_.assign(matrix_->nodes, 1);
    log.begin(delays, arrive_, ended);
    for (std::uint32_t index = 0; index < matrix_->flows.size(); ++index) {
      const ConnectionMatrix::Flow& flow = matrix_->flows[index];
      ++left_[flow.from];
      ++left_[flow.to];
      if (flow.start) start_at(log.record.arrivals[flow.from] + *flow.start, index);
    }
  }

  /// The reader has made sure that every flow starts.
  void check_finished() const override {}

 private:
  void arrive(std::uint64_t rank) {
    one_less(static_cast<int>(rank), log.enter(static_cast<int>(rank)));
    log.release();
  }
  void one_less(int rank, const CriticalPath& path) {
    if (--left_[rank] == 0) log.leave(rank, path);
  }

  void start_at(Time when, std::uint32_t flow) {
    log.hold();
    context.scheduler->at(when, start_, flow);
  }
  void start(std::uint64_t flow) {
    send(static_cast<std::uint32_t>(flow), log.path_of_late_start());
    log.release();
  }

  /// A flow has no receive to wait for.
  void send(std::uint32_t index, const CriticalPath& path) {
    const ConnectionMatrix::Flow& flow = matrix_->flows[index];
    if (const Time arrival = log.record.arrivals[flow.from]; arrival > now()) {
      start_at(arrival, index);
      return;
    }
    const std::uint32_t slot =
        write_letter({flow.from, flow.to, flow.connection, flow.size}, index);
    letters[slot].post(context, path, {INT64_MAX});
    dispatch(slot);
  }

  void arrived(std::uint32_t slot) override {
    const Letter letter = letters[slot];
    letters.release(slot);
    for (const int trigger : matrix_->flows[letter.send].fires) {
      if (trigger == ConnectionMatrix::none) continue;
      for (const std::uint32_t flow : matrix_->triggers[trigger].started_by(++firings_[trigger]))
        send(flow, letter.path);
    }
    one_less(letter.shipment.from, letter.path);
    one_less(letter.shipment.to, letter.path);
  }

  const ConnectionMatrix* matrix_;
  std::vector<std::size_t> firings_;
  /// Of each rank: its flows, and its arrival.
  std::vector<std::uint32_t> left_;
  MemberHandler<MatrixPlayer, &MatrixPlayer::arrive> arrive_{*this};
  MemberHandler<MatrixPlayer, &MatrixPlayer::start> start_{*this};
};

}  // namespace

std::unique_ptr<Activity> make_schedule_player(Allocation& allocation, const Schedule& schedule) {
  return std::make_unique<SchedulePlayer>(allocation, schedule);
}

std::unique_ptr<Activity> make_matrix_player(Allocation& allocation,
                                             const ConnectionMatrix& matrix) {
  return std::make_unique<MatrixPlayer>(allocation, matrix);
}

}  // namespace collsim
