#include "sim/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "algorithms/blocked_ranks.hpp"
#include "sim/timeline.hpp"

namespace collsim {

class Ranks::Rank final : public Endpoint {
 public:
  Rank(Ranks& all, int in_stream, int rank)
      : Endpoint(rank),
        stream(in_stream),
        first_of_stream(in_stream * all.size_),
        element_size_(all.streams_[in_stream].element_size),
        all_(&all) {}

  Bytes size_of(Span span) const { return element_size_ * span.count; }

  CriticalPath path;
  int stream;
  int first_of_stream;
  /// Before it enters its call: what a kernel's buffers took for it, and the messages beyond that.
  double early_bytes = 0;
  std::vector<std::uint32_t> kept_waiting;

 private:
  TicketOffice& tickets() const { return all_->streams_[stream].tickets; }

  void start_send(OperationId id, const Message& message) override {
    all_->send(*this, id, message);
  }
  void start_receive(OperationId id, const Message& message) override {
    all_->receive(*this, id, message);
  }

  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& protocol) override {
    Processors& processors = *all_->context_.processors;
    if (processors.passes_are_free(protocol)) {
      complete(id);
      return;
    }
    processors.pass(rank(), size_of(target) * (std::ssize(sources) + 1), protocol, all_->end_work_,
                    all_->begin_work(*this, id, Cause::reduction));
  }
  void start_staging(OperationId id, Span target, Span source) override {
    // The copy on the host is made after the buffer that it stands for.
    const bool to_host = target.buffer > source.buffer;
    all_->context_.processors->stage(rank(), size_of(target), to_host, all_->end_work_,
                                     all_->begin_work(*this, id, Cause::reduction));
  }
  void start_launch(OperationId id) override {
    all_->context_.processors->launch(rank(), all_->end_work_,
                                      all_->begin_work(*this, id, Cause::launch));
  }

  int take_ticket(const Group& group) override {
    const TicketOffice::Ticket ticket = tickets().take(group, rank());
    for (const TicketOffice::Waiter& waiter : ticket.released) {
      const std::uint32_t work = all_->begin_work(*this, waiter.operation, Cause::latency);
      all_->work_[work].rank = all_->ranks_[first_of_stream + waiter.rank].get();
      all_->context_.scheduler->after({}, all_->end_work_, work);
    }
    return ticket.position;
  }
  void start_ticket_wait(OperationId id, const Group& group, int position) override {
    if (tickets().wait(group, position, {rank(), id})) complete(id);
  }
  int ticket_holder(const Group& group, int position) override {
    return tickets().holder(group, position, rank());
  }

  Bytes element_size_;
  Ranks* all_;
};

Ranks::Ranks(const RankContext& context, int ranks, Bytes rendezvous, CallLog& log,
             Listener& listener)
    : context_(context), size_(ranks), rendezvous_(rendezvous), log_(&log), listener_(&listener) {
  context_.interconnect->deliver_to(*this);
}

Ranks::~Ranks() = default;

void Ranks::add_stream(Bytes element_size) {
  streams_.push_back({element_size});
  ranks_.resize(ranks_.size() + size_);
}

Endpoint& Ranks::endpoint(int stream, int rank) {
  std::unique_ptr<Rank>& kept = ranks_[(stream * size_) + rank];
  if (!kept) kept = std::make_unique<Rank>(*this, stream, rank);
  return *kept;
}

void Ranks::enter(int stream, int rank, Task task, const CriticalPath& path) {
  Rank& entering = *ranks_[(stream * size_) + rank];
  entering.path = path;
  entering.early_bytes = 0;
  for (const std::uint32_t index : std::exchange(entering.kept_waiting, {})) {
    matches_[index].since = context_.scheduler->now();
    matches_[index].path = path;
    dispatch(index);
  }
  entering.begin_call(std::move(task));
  run(entering);
}

void Ranks::run(Rank& rank) {
  rank.resume();
  if (rank.returned()) listener_->left(rank.stream, rank.rank(), rank.path);
}

std::uint32_t Ranks::match(const Rank& rank, const Message& message, bool sending) {
  const int from = sending ? rank.rank() : message.peer;
  const int to = sending ? message.peer : rank.rank();
  const auto tag = static_cast<std::uint32_t>(message.tag);
  std::uint32_t made = 0;
  const std::uint32_t taken = unmatched_.take_or_push(
      {rank.first_of_stream + from, rank.first_of_stream + to, tag},
      [&](std::uint32_t oldest) { return matches_[oldest].has_send != sending; },
      [&] {
        // Far from the small numbers that tags are.
        constexpr std::uint32_t between_streams = 0x9e3779b1;
        made = matches_.acquire();
        Match& fresh = matches_[made];
        fresh.shipment.from = from;
        fresh.shipment.to = to;
        fresh.shipment.lane = tag + (rank.stream * between_streams);
        fresh.shipment.id = made;
        fresh.first_of_stream = rank.first_of_stream;
        fresh.has_send = fresh.has_receive = fresh.awaits_receive = fresh.has_arrived = false;
        return made;
      });
  return taken == KeyedQueues::none ? made : taken;
}

void Ranks::send(Rank& rank, OperationId id, const Message& message) {
  const std::uint32_t index = match(rank, message, true);
  Match& sent = matches_[index];
  sent.shipment.size = rank.size_of(message.span);
  sent.shipment.protocol = message.protocol;
  sent.send = id;
  sent.has_send = true;
  sent.post(context_, rank.path, rendezvous_);
  log_->count(sent.shipment);
  if (message.protocol->resident && !sent.has_receive && waits_for_kernel(rank.stream, index))
    return;
  if (!sent.awaits_receive) dispatch(index);
}

bool Ranks::waits_for_kernel(int stream, std::uint32_t index) {
  constexpr double buffer_of_channel = 4 << 20;
  const Shipment& shipment = matches_[index].shipment;
  auto& receiver = static_cast<Rank&>(endpoint(stream, shipment.to));
  if (!receiver.returned()) return false;
  receiver.early_bytes +=
      shipment.size.real() * shipment.protocol->weight / shipment.protocol->channels;
  if (receiver.early_bytes <= buffer_of_channel) return false;
  receiver.kept_waiting.push_back(index);
  return true;
}

void Ranks::receive(Rank& rank, OperationId id, const Message& message) {
  const std::uint32_t index = match(rank, message, false);
  Match& awaited = matches_[index];
  awaited.receive = id;
  awaited.has_receive = true;
  if (awaited.has_arrived) {
    matches_.release(index);
    rank.complete(id);
  } else if (awaited.awaits_receive) {
    awaited.answer(context_, rank.path);
    dispatch(index);
  }
}

void Ranks::dispatch(std::uint32_t index) {
  log_->hold();
  if (const Time when = matches_[index].since; when > context_.scheduler->now()) {
    context_.scheduler->at(when, ship_, index);
  } else {
    ship(index);
  }
}

void Ranks::ship(std::uint64_t index) {
  context_.interconnect->ship(matches_[index].shipment);
}

void Ranks::delivered(std::uint32_t index, const Delivery& delivery) {
  Match& arrived = matches_[index];
  arrived.charge(context_, delivery);
  Rank* sender = ranks_[arrived.first_of_stream + arrived.shipment.from].get();
  Rank* receiver = ranks_[arrived.first_of_stream + arrived.shipment.to].get();
  const bool sender_wakes = sender->complete(arrived.send);
  const bool receiver_wakes = arrived.has_receive && receiver->complete(arrived.receive);
  if (sender_wakes) sender->path = arrived.path;
  if (receiver_wakes) receiver->path = arrived.path;
  if (context_.timeline != nullptr) {
    context_.timeline->delivered(arrived.shipment, arrived.since, sender_wakes && shows_waits(),
                                 receiver_wakes && shows_waits());
  }
  arrived.has_arrived = true;
  if (arrived.has_receive) matches_.release(index);

  if (sender_wakes) run(*sender);
  if (receiver_wakes && (!sender_wakes || receiver != sender)) run(*receiver);
  log_->release();
}

void Ranks::aborted(std::uint32_t index, const std::string& reason) {
  log_->abort(matches_[index].shipment, reason);
}

std::uint32_t Ranks::begin_work(Rank& rank, OperationId id, Cause cause) {
  const std::uint32_t index = work_.acquire();
  work_[index] = {&rank, id, cause, context_.scheduler->now(), rank.path};
  log_->hold();
  return index;
}

void Ranks::end_work(std::uint64_t index) {
  const Work& work = work_[index];
  work_.release(static_cast<std::uint32_t>(index));
  if (Rank& rank = *work.rank; rank.complete(work.operation)) {
    if (shows_waits()) context_.timeline->worked(rank.rank(), work.cause, work.since);
    rank.path = work.path;
    rank.path.add(work.cause, context_.scheduler->now() - work.since);
    run(rank);
  }
  log_->release();
}

void Ranks::check_finished() const {
  if (log_->record.abort_reason) return;
  if (!log_->all_have_left()) throw RunError("deadlock: " + blocked_ranks());
  if (!unmatched_.empty()) throw RunError("unmatched messages: " + blocked_ranks());
}

std::string Ranks::blocked_ranks() const {
  std::map<int, std::string> lines;
  unmatched_.for_each_first([&](std::uint32_t index) {
    const Match& open = matches_[index];
    const auto [from, to] = std::pair(open.shipment.from, open.shipment.to);
    if (open.has_receive) {
      lines[to] = fmt::format("rank {} waits for a message from rank {}", to, from);
    } else if (!open.has_arrived || log_->all_have_left()) {
      lines.try_emplace(from, fmt::format("rank {} waits for rank {} to receive", from, to));
    }
  });
  for (const auto& rank : ranks_) {
    if (!rank || rank->returned()) continue;
    lines.try_emplace(rank->rank(), fmt::format("rank {} waits for a ticket", rank->rank()));
  }
  std::vector<std::string> ordered;
  ordered.reserve(lines.size());
  for (const auto& [rank, line] : lines) ordered.push_back(line);
  return list_blocked_ranks(ordered);
}

}  // namespace collsim
