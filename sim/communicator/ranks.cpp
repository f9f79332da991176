#include "sim/communicator/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "algorithms/blocked_ranks.hpp"
#include "sim/communicator/rank.hpp"
#include "sim/explain/timeline.hpp"

namespace collsim {

Ranks::Ranks(const RankContext& context, int ranks, Bytes rendezvous, CallLog& log,
             Listener& listener)
    : context_(context), size_(ranks), rendezvous_(rendezvous), log_(&log), listener_(&listener) {
  context_.interconnect->deliver_to(*this);
}

Ranks::~Ranks() = default;

void Ranks::add_communicator(Bytes element_size, int label) {
  // Far from the small numbers that tags are.
  constexpr std::uint32_t between_communicators = 0x9e3779b1;
  communicators_.push_back({element_size, label * between_communicators});
  ranks_.resize(ranks_.size() + size_);
}

Endpoint& Ranks::endpoint(int communicator, int rank) {
  std::unique_ptr<Rank>& kept = ranks_[(communicator * size_) + rank];
  if (kept) return *kept;
  if (observer_ == nullptr && redirection_ == nullptr) {
    kept = std::make_unique<Rank>(*this, communicator, rank);
  } else {
    kept = std::make_unique<RehearsingRank>(*this, communicator, rank);
  }
  return *kept;
}

void Ranks::enter(int communicator, int rank, Task task, const CriticalPath& path) {
  Rank& entering = *ranks_[(communicator * size_) + rank];
  entering.path = path;
  entering.begin_call(std::move(task));
  run(entering);
}

void Ranks::run(Rank& rank) {
  rank.resume();
  if (rank.returned()) listener_->left(rank.communicator, rank.rank(), rank.path);
}

void Ranks::allow_wildcards(std::vector<Matcher::PatternSet> patterns) {
  matcher_ = Matcher(std::move(patterns));
}

inline Envelope& Ranks::new_envelope(int communicator, const Message& message,
                                     std::uint32_t ticket) {
  const std::uint32_t index = envelopes_.acquire();
  Envelope& envelope = envelopes_[index];
  // Field by field: a copy of the whole would wait for the stores that have just made it.
  envelope.message = {message.from, message.to,       message.lane,
                      message.size, message.protocol, index};
  envelope.communicator = communicator;
  envelope.send = ticket;
  envelope.has_receive = envelope.awaits_receive = envelope.has_arrived = envelope.is_put = false;
  envelope.takes_slot = false;
  log_->count(message);
  return envelope;
}

void Ranks::send(const Message& message, std::uint32_t tag, std::uint32_t ticket,
                 const CriticalPath& path) {
  post_send(new_envelope(Envelope::point_to_point, message, ticket), tag, path);
}

void Ranks::put(const Message& message, std::uint32_t ticket, const CriticalPath& path) {
  Envelope& envelope = new_envelope(Envelope::point_to_point, message, ticket);
  envelope.is_put = true;
  envelope.post(context_, path, {INT64_MAX});
  dispatch(envelope.message.id);
}

void Ranks::post_send(Envelope& envelope, std::uint32_t tag, const CriticalPath& path) {
  const Message& message = envelope.message;
  const PairKey key = key_in(envelope.communicator, message.from, message.to, tag);
  if (const std::optional<std::uint32_t> receive = matcher_.post_send(key, message.id)) {
    envelope.receive = *receive;
    envelope.has_receive = true;
  }
  envelope.post(context_, path, rendezvous_);
  if (message.protocol->kernel && !envelope.has_receive && !slots_.take(key, envelope)) return;
  if (!envelope.awaits_receive) dispatch(message.id);
}

bool Ranks::receive(const PairKey& key, std::uint32_t ticket, const CriticalPath& path) {
  const std::optional<std::uint32_t> index = matcher_.post_receive(key, ticket);
  if (!index) return false;
  Envelope& envelope = envelopes_[*index];
  if (envelope.takes_slot) {
    slots_.give_back(key, [&](std::uint32_t released) {
      envelopes_[released].since = context_.scheduler->now();
      envelopes_[released].path = path;
      dispatch(released);
    });
  }
  if (envelope.has_arrived) {
    envelopes_.release(*index);
    return true;
  }
  envelope.receive = ticket;
  envelope.has_receive = true;
  if (envelope.awaits_receive) {
    envelope.answer(context_, path);
    dispatch(*index);
  }
  return false;
}

void Ranks::dispatch(std::uint32_t index) {
  log_->hold();
  if (const Time when = envelopes_[index].since; when > context_.scheduler->now()) {
    context_.scheduler->at(when, ship_, index);
  } else {
    ship(index);
  }
}

void Ranks::ship(std::uint64_t index) {
  context_.interconnect->ship(envelopes_[index].message);
}

[[gnu::flatten]] void Ranks::delivered(std::uint32_t index, const Delivery& delivery) {
  Envelope& arrived = envelopes_[index];
  prefetch(index, 0);
  prefetch(index, 1);
  if (observer_ != nullptr) observer_->delivered(arrived, delivery);
  arrived.charge(context_, delivery);
  if (LinkTap* ledger = context_.ledger) {
    // The interconnect does not hear the end of a bare transfer.
    if (context_.interconnect->passage() == nullptr) ledger->drained(arrived.message.from);
    arrived.path.add_doubt(ledger->take_doubt(arrived.message.from));
  }
  arrived.has_arrived = true;
  if (arrived.has_receive || arrived.is_put) envelopes_.release(index);
  if (arrived.communicator != Envelope::point_to_point) {
    wake_ends_of(arrived);
  } else {
    if (context_.timeline != nullptr) {
      context_.timeline->delivered(arrived.message, arrived.since, false, false);
    }
    // A copy, since the listener's next send may take the slot.
    listener_->arrived(Envelope(arrived));
  }
  log_->release();
}

inline void Ranks::wake_ends_of(const Envelope& arrived) {
  Rank* sender = ranks_[(arrived.communicator * size_) + arrived.message.from].get();
  Rank* receiver = ranks_[(arrived.communicator * size_) + arrived.message.to].get();
  sender->prefetch();
  if (arrived.has_receive) receiver->prefetch();
  const bool sender_wakes = sender->complete(arrived.send);
  const bool receiver_wakes = arrived.has_receive && receiver->complete(arrived.receive);
  // Unless it is told, g++ copies these with an instruction that is slow to start.
  if (sender_wakes) [[likely]]
    sender->path = arrived.path;
  if (receiver_wakes) [[likely]]
    receiver->path = arrived.path;
  if (context_.timeline != nullptr) {
    context_.timeline->delivered(arrived.message, arrived.since, sender_wakes && shows_waits(),
                                 receiver_wakes && shows_waits());
  }
  if (sender_wakes) run(*sender);
  if (receiver_wakes && (!sender_wakes || receiver != sender)) run(*receiver);
}

bool Ranks::prefetch(std::uint32_t index, int depth) const {
  const Envelope& envelope = envelopes_[index];
  if (depth == 0) {
    collsim::prefetch(envelope);
    return true;
  }
  if (envelope.communicator == Envelope::point_to_point) return false;
  for (const int end : {envelope.message.from, envelope.message.to}) {
    const Rank* rank = ranks_[(envelope.communicator * size_) + end].get();
    if (rank == nullptr) continue;
    depth == 1 ? collsim::prefetch(*rank) : rank->prefetch();
  }
  return depth == 1;
}

bool Ranks::prefetch_work(std::uint64_t index, int depth) const {
  const Work& work = work_[index];
  if (depth == 0) collsim::prefetch(work);
  if (depth == 1) collsim::prefetch(*work.rank);
  if (depth == 2) work.rank->prefetch();
  return depth < 2;
}

void Ranks::aborted(std::uint32_t index, const std::string& reason) {
  log_->abort(envelopes_[index].message, reason);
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
  if (!matcher_.unmatched().empty()) throw RunError("unmatched messages: " + blocked_ranks());
}

std::vector<Matcher::Posting> Ranks::unmatched() const {
  std::vector<Matcher::Posting> open = matcher_.unmatched();
  std::erase_if(open, [this](const Matcher::Posting& each) { return each.key.to >= size_; });
  for (Matcher::Posting& posting : open) {
    if (posting.is_send) posting.ticket = envelopes_[posting.ticket].send;
  }
  return open;
}

std::string Ranks::blocked_ranks() const {
  std::map<int, std::string> lines;
  for (const Matcher::Posting& open : matcher_.unmatched()) {
    const auto [from, to] = std::pair(open.key.from % size_, open.key.to % size_);
    if (!open.is_send) {
      lines[to] = fmt::format("rank {} waits for a message from rank {}", to, from);
    } else if (!envelopes_[open.ticket].has_arrived || log_->all_have_left()) {
      lines.try_emplace(from, fmt::format("rank {} waits for rank {} to receive", from, to));
    }
  }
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
