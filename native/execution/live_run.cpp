#include "native/execution/execution.hpp"

namespace collsim::native {
namespace {

class LiveRun final : public Execution, Endpoint {
 public:
  LiveRun(Backend& backend, Context& context, Routine routine)
      : Endpoint(routine.layout->position),
        backend_(&backend),
        context_(&context),
        routine_(std::move(routine)),
        call_(make_call(routine_.job, rank(), routine_.layout->group.size(), routine_.in_place)) {}

  void start(const Binding& binding) override {
    reduction_ = binding.reduction;
    buffers_.assign({{binding.input, routine_.home}, {binding.output, routine_.home}});
    begin_call(
        routine_.choice.run(routine_.job.collective, Comm(*this, routine_.layout->group), call_));
    woken_ = true;
  }

  bool advance() override {
    std::erase_if(ticket_waits_, [this](const TicketWait& wait) {
      const bool taken = wait.tickets->holder(wait.position).has_value();
      if (taken) finished(static_cast<int>(wait.id));
      return taken;
    });
    if (!woken_) return false;
    resume();
    woken_ = false;
    return true;
  }

  bool done() const override { return returned(); }
  void finished(int id) override { woken_ = complete(id) || woken_; }

 private:
  struct Buffer {
    std::byte* base = nullptr;  ///< null for scratch until it is first written
    Place place = Place::host;
    Count count = 0;
  };
  struct TicketWait {
    OperationId id;
    const Tickets* tickets;
    int position;
  };

  /// `place` is where the buffer will lie if this is its first use.
  std::byte* address(Span span, Place place) {
    Buffer& buffer = buffers_[span.buffer];
    if (buffer.base == nullptr && span.buffer >= Span::first_scratch_buffer) {
      buffer.place = place;
      buffer.base = context_->workspace.buffer(span.buffer - Span::first_scratch_buffer, place,
                                               routine_.bytes(buffer.count));
    }
    return buffer.base + routine_.bytes(span.offset);
  }

  native::Operation operation(OperationId id) { return {this, static_cast<int>(id)}; }

  Transfer& transfer(OperationId id, const Posting& posting) {
    if (id >= transfers_.size()) transfers_.resize(id + 1);
    Label label = context_->label;
    label.tag = posting.tag;
    return transfers_[id] = {
               operation(id), address(posting.span, routine_.place_for(posting.protocol->on_cpu)),
               routine_.bytes(posting.span.count), routine_.layout->rank_at[posting.peer], label};
  }

  Sweep sweep(Span target, std::span<const Span> sources, Place place) {
    sources_.clear();
    for (const Span source : sources) sources_.push_back(address(source, place));
    return {address(target, place), sources_.data(), static_cast<int>(sources.size()),
            routine_.bytes(target.count)};
  }

  void start_send(OperationId id, const Posting& posting) override {
    backend_->send(transfer(id, posting), routine_.on_device(posting.protocol->on_cpu));
  }
  void start_receive(OperationId id, const Posting& posting) override {
    backend_->receive(transfer(id, posting), routine_.on_device(posting.protocol->on_cpu));
  }
  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& protocol) override {
    backend_->reduce(operation(id), reduction_,
                     sweep(target, sources, routine_.place_for(protocol.on_cpu)),
                     routine_.on_device(protocol.on_cpu));
  }
  void start_staging(OperationId id, Span target, Span source) override {
    const Place place = routine_.staged_from(buffers_[source.buffer].place);
    backend_->stage(operation(id), sweep(target, {&source, 1}, place), place);
  }

  Tickets& tickets_of(const Group& group) {
    Seed key = Seed{}.child(context_->label.context);
    for (int member = 0; member < group.size(); ++member) {
      key = key.child(routine_.layout->rank_at[group.world_rank(member)]);
    }
    const std::uint64_t nonzero = key.value | 1;
    return context_->tickets.try_emplace(nonzero, backend_->host().memory(), nonzero, group.size())
        .first->second;
  }

  // A rank that is alone on its node has no shared memory, and needs none to know that it is first.
  int take_ticket(const Group& group) override {
    if (group.size() == 1) return 0;
    int member = 0;
    while (group.world_rank(member) != rank()) ++member;
    return tickets_of(group).take(member);
  }
  void start_ticket_wait(OperationId id, const Group& group, int position) override {
    if (group.size() == 1 || tickets_of(group).holder(position)) {
      complete(id);
    } else {
      ticket_waits_.push_back({id, &tickets_of(group), position});
    }
  }
  int ticket_holder(const Group& group, int position) override {
    return group.size() == 1 ? 0 : tickets_of(group).holder(position).value_or(-1);
  }

  void on_scratch(Span buffer) override { buffers_.push_back({.count = buffer.count}); }

  Backend* backend_;
  Context* context_;
  Routine routine_;
  Call call_;
  Reduction reduction_;
  std::vector<Buffer> buffers_;
  std::deque<Transfer> transfers_;  ///< by operation
  std::vector<const std::byte*> sources_;
  std::vector<TicketWait> ticket_waits_;
  bool woken_ = false;
};

}  // namespace

std::unique_ptr<Execution> make_live_run(Backend& backend, Context& context,
                                         const Routine& routine) {
  return std::make_unique<LiveRun>(backend, context, routine);
}

}  // namespace collsim::native
