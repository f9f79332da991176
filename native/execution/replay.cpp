#include "algorithms/plan/agenda.hpp"
#include "native/execution/execution.hpp"

namespace collsim::native {
namespace {

using Sort = PlanStep::Sort;

/// Up to this many bytes, borrowing costs more than the copy that it saves.
constexpr std::size_t cheaper_to_copy = 256;

class Replay final : public Execution {
 public:
  Replay(Backend& backend, Context& context, Routine routine, Plan plan)
      : backend_(&backend),
        context_(&context),
        routine_(std::move(routine)),
        plan_(std::move(plan)),
        feeding_(routine_.home == Place::host &&
                 routine_.bytes(routine_.job.count) > cheaper_to_copy),
        agenda_(plan_, feeding_),
        states_(plan_.steps.size()),
        places_(Span::first_scratch_buffer + plan_.scratch.size(), routine_.home),
        bases_(places_.size()) {
    for (int index = 0; index < std::ssize(plan_.steps); ++index) prepare(index);
    fed_.reserve(plan_.steps.size());
  }

  void start(const Binding& binding) override {
    reduction_ = binding.reduction;
    bases_[Span::input_buffer] = binding.input;
    bases_[Span::output_buffer] = binding.output;
    for (std::size_t index = 0; index < plan_.scratch.size(); ++index) {
      const std::size_t buffer = Span::first_scratch_buffer + index;
      bases_[buffer] =
          context_->workspace.buffer(index, places_[buffer], routine_.bytes(plan_.scratch[index]));
    }
    agenda_.restart();
  }

  bool advance() override {
    bool moved = start_ready_steps();
    if (fed_.empty()) return moved;
    std::erase_if(fed_, [&](int step) {
      while (reduce_next_chunk(step)) moved = true;
      const bool ended = states_[step].reduced == routine_.bytes(plan_.steps[step].target.count);
      if (ended) agenda_.finish(step);
      return ended;
    });
    return start_ready_steps() || moved;
  }

  bool done() const override { return agenda_.done(); }
  void finished(int id) override { agenda_.finish(id); }

 private:
  struct State {
    Transfer transfer;
    /// For a reduction that receives feed: by source, the receive or null.
    std::vector<Transfer*> feeders;
    std::size_t reduced = 0;
  };

  void prepare(int index) {
    const PlanStep& step = plan_.steps[index];
    if (step.target.buffer >= Span::first_scratch_buffer) {
      places_[step.target.buffer] = step.sort == Sort::stage
                                        ? routine_.staged_from(places_[step.sources[0].buffer])
                                        : routine_.place_for(step.on_cpu);
    }
    if (step.sources.size() > sources_.size()) sources_.resize(step.sources.size());
    if (!step.is_message()) return;
    Transfer& transfer = states_[index].transfer;
    transfer = {{this, index},
                nullptr,
                routine_.bytes(step.payload().count),
                routine_.layout->rank_at[step.peer]};
    if (!feeding_ || step.feeds == PlanStep::none) return;
    const std::vector<Span>& sources = plan_.steps[step.feeds].sources;
    std::vector<Transfer*>& feeders = states_[step.feeds].feeders;
    feeders.resize(sources.size());
    feeders[std::ranges::find(sources, step.target) - sources.begin()] = &transfer;
  }

  std::byte* address(Span span) const { return bases_[span.buffer] + routine_.bytes(span.offset); }

  bool start_ready_steps() {
    bool any = false;
    for (int step = agenda_.next(); step != PlanStep::none; step = agenda_.next(), any = true) {
      plan_.steps[step].is_message() ? post(step) : start_local(step);
    }
    return any;
  }

  void post(int index) {
    const PlanStep& step = plan_.steps[index];
    Transfer& transfer = states_[index].transfer;
    transfer.data = address(step.payload());
    transfer.label = context_->label;
    transfer.label.tag = step.tag;
    if (step.sort == Sort::send) {
      backend_->send(transfer, routine_.on_device(step.on_cpu));
      return;
    }
    // A long message would stall its sender, so it borrows only once its reduction runs.
    transfer.may_borrow =
        feeding_ && step.feeds != PlanStep::none && backend_->host().is_eager(transfer);
    backend_->receive(transfer, routine_.on_device(step.on_cpu));
  }

  void start_local(int index) {
    const PlanStep& step = plan_.steps[index];
    State& state = states_[index];
    if (!state.feeders.empty()) {
      for (Transfer* feeder : state.feeders) {
        if (feeder != nullptr) feeder->may_borrow = true;
      }
      state.reduced = 0;
      fed_.push_back(index);
      return;
    }
    for (std::size_t i = 0; i < step.sources.size(); ++i) sources_[i] = address(step.sources[i]);
    const Sweep sweep{address(step.target), sources_.data(), static_cast<int>(step.sources.size()),
                      routine_.bytes(step.target.count)};
    if (step.sort == Sort::stage) {
      backend_->stage({this, index}, sweep, places_[step.target.buffer]);
    } else {
      backend_->reduce({this, index}, reduction_, sweep, routine_.on_device(step.on_cpu));
    }
  }

  /// Reads each feeder's chunk where it lies, if all have come.
  bool reduce_next_chunk(int index) {
    const PlanStep& step = plan_.steps[index];
    State& state = states_[index];
    const std::size_t offset = state.reduced;
    const auto lags = [offset](const Transfer* each) { return each && each->moved <= offset; };
    if (std::ranges::any_of(state.feeders, lags)) return false;
    HostLink& link = backend_->host();
    for (std::size_t i = 0; i < step.sources.size(); ++i) {
      sources_[i] = state.feeders[i] == nullptr ? address(step.sources[i]) + offset
                                                : link.view(*state.feeders[i], offset);
    }
    const std::size_t bytes =
        std::min(link.chunk_bytes(), routine_.bytes(step.target.count) - offset);
    reduce_on_host(reduction_, {address(step.target) + offset, sources_.data(),
                                static_cast<int>(step.sources.size()), bytes});
    for (const Transfer* feeder : state.feeders) {
      if (feeder != nullptr) link.give_back(*feeder, offset);
    }
    state.reduced += bytes;
    return true;
  }

  Backend* backend_;
  Context* context_;
  Routine routine_;
  Plan plan_;
  bool feeding_;
  Agenda agenda_;
  std::vector<State> states_;  ///< by step
  std::vector<Place> places_;  ///< by buffer
  std::vector<std::byte*> bases_;
  std::vector<const std::byte*> sources_;
  std::vector<int> fed_;  ///< reductions under way
  Reduction reduction_;
};

}  // namespace

std::unique_ptr<Execution> make_replay(Backend& backend, Context& context, const Routine& routine,
                                       Plan plan) {
  return std::make_unique<Replay>(backend, context, routine, std::move(plan));
}

}  // namespace collsim::native
