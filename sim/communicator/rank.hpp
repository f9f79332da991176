#pragma once

#include "sim/communicator/ranks.hpp"

namespace collsim {

/// One rank in one communicator. It hands its operations to the models.
class Ranks::Rank : public Endpoint {
 public:
  Rank(Ranks& all, int in_communicator, int rank)
      : Endpoint(rank),
        communicator(in_communicator),
        element_size_(all.communicators_[in_communicator].element_size),
        first_lane_(all.communicators_[in_communicator].first_lane),
        all_(&all) {}

  Bytes size_of(Span span) const { return element_size_ * span.count; }

  CriticalPath path;
  int communicator;

 protected:
  std::uint32_t lane_of(const Posting& posting) const {
    return static_cast<std::uint32_t>(posting.tag) + first_lane_;
  }
  /// The envelope stays in place until the next send.
  const Envelope& send(OperationId id, const Posting& posting) {
    const Message message{rank(), posting.peer, lane_of(posting), size_of(posting.span),
                          posting.protocol};
    Envelope& envelope = all_->new_envelope(communicator, message, id);
    all_->log_->record.messages += messages_in(*posting.protocol, posting.span.count) - 1;
    all_->post_send(envelope, static_cast<std::uint32_t>(posting.tag), path);
    return envelope;
  }
  virtual std::uint32_t begin_work(OperationId id, Cause cause) {
    return all_->begin_work(*this, id, cause);
  }

  // Every message of a collective passes these two. Inlining saves a tenth of a ring's
  // instructions.
  [[gnu::flatten]] void start_send(OperationId id, const Posting& posting) override {
    send(id, posting);
  }
  [[gnu::flatten]] void start_receive(OperationId id, const Posting& posting) override {
    const auto tag = static_cast<std::uint32_t>(posting.tag);
    if (all_->receive(all_->key_in(communicator, posting.peer, rank(), tag), id, path))
      complete(id);
  }

 private:
  TicketOffice& tickets() const { return all_->communicators_[communicator].tickets; }

  bool may_merge_lanes(const Group& group) const override {
    return all_->context_.merges_lanes_of(group);
  }

  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& protocol) override {
    Processors& processors = *all_->context_.processors;
    if (processors.passes_are_free(protocol)) {
      complete(id);
      return;
    }
    processors.pass(rank(), size_of(target) * (std::ssize(sources) + 1), protocol, all_->end_work_,
                    begin_work(id, Cause::reduction));
  }
  void start_staging(OperationId id, Span target, Span source) override {
    // The copy on the host is made after the buffer that it stands for.
    const bool to_host = target.buffer > source.buffer;
    all_->context_.processors->stage(rank(), size_of(target), to_host, all_->end_work_,
                                     begin_work(id, Cause::reduction));
  }
  void start_launch(OperationId id) override {
    all_->context_.processors->launch(rank(), all_->end_work_, begin_work(id, Cause::launch));
  }

  int take_ticket(const Group& group) override {
    const TicketOffice::Ticket ticket = tickets().take(group, rank());
    for (const TicketOffice::Waiter& waiter : ticket.released) {
      const std::uint32_t work = all_->begin_work(*this, waiter.operation, Cause::latency);
      all_->work_[work].rank = all_->ranks_[(communicator * all_->size_) + waiter.rank].get();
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
  std::uint32_t first_lane_;
  Ranks* all_;
};

/// A rank in a rehearsal, where it may be observed and redirected.
class Ranks::RehearsingRank final : public Rank {
 public:
  RehearsingRank(Ranks& all, int in_communicator, int rank)
      : Rank(all, in_communicator, rank), observer_(all.observer_), redirection_(all.redirection_) {
    if (observer_ != nullptr) show_all_waits();
  }

 private:
  Observer::Doer doer() const { return {rank(), running_task()}; }
  Posting redirected(const Posting& posting, bool is_send) const {
    return redirection_ == nullptr ? posting : redirection_->redirect(rank(), posting, is_send);
  }

  void start_send(OperationId id, const Posting& posting) override {
    const Envelope& envelope = send(id, redirected(posting, true));
    if (observer_ != nullptr) observer_->sends(doer(), envelope);
  }
  void start_receive(OperationId id, const Posting& asked) override {
    const Posting posting = redirected(asked, false);
    if (observer_ != nullptr)
      observer_->receives(doer(), id, {posting.peer, rank(), lane_of(posting)});
    Rank::start_receive(id, posting);
  }
  std::uint32_t begin_work(OperationId id, Cause cause) override {
    if (observer_ != nullptr) observer_->works(doer(), id, cause);
    return Rank::begin_work(id, cause);
  }

  void on_spawn(OperationId task) override {
    if (observer_ != nullptr) observer_->spawns(doer(), task);
  }
  void on_wait(OperationId id) override {
    if (observer_ != nullptr) observer_->waits(doer(), id);
  }
  void on_complete(OperationId id) override { observer_->completed(rank(), id); }
  Count passes_to_run(Count number, int depth) override {
    return observer_ == nullptr ? number : observer_->passes_to_run(doer(), number, depth);
  }
  void on_end_of_pass() override { observer_->ends_pass(doer()); }

  Observer* observer_;
  const Redirection* redirection_;
};

}  // namespace collsim
