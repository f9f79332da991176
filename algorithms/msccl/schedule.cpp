#include "algorithms/msccl/schedule.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/base/text.hpp"

namespace collsim::msccl {
namespace {

class Scheduling {
 public:
  explicit Scheduling(const Program& program)
      : program_(&program),
        steps_(program.steps),
        times_(steps_.size()),
        gpus_(program.gpus),
        seen_(steps_.size(), -1) {}

  std::vector<GpuSchedule> make() {
    std::vector<std::vector<int>> by_gpu(program_->gpus);
    for (const int step : running_order()) {
      set_times(step);
      by_gpu[program_->blocks[steps_[step].block].gpu].push_back(step);
    }
    for (int gpu = 0; gpu < program_->gpus; ++gpu) {
      std::ranges::stable_sort(by_gpu[gpu], {}, [this](int step) { return times_[step].start; });
      schedule(gpu, by_gpu[gpu]);
    }
    return std::move(gpus_);
  }

 private:
  struct Times {
    std::int64_t start = 0;
    std::int64_t received = 0;
    /// Its send starts then, and the block goes on without waiting for that.
    std::int64_t end = 0;
    int place = 0;  ///< in the running order
    /// Indices of its GPU's actions: what later steps wait for, and its send.
    int last_action = -1;
    int send_action = -1;
  };
  /// The step that last wrote a chunk, and those that have used it since.
  struct Uses {
    int writer = -1;
    std::vector<int> readers;
    std::vector<int> senders;
  };

  int previous(int step) const {
    return program_->blocks[steps_[step].block].first_step == step ? -1 : step - 1;
  }
  /// -1 stands for none.
  std::array<int, 3> causes(int step) const {
    return {steps_[step].sender, previous(step), steps_[step].awaited};
  }

  /// By a search in depth, on a stack of its own since chains are long.
  std::vector<int> running_order() {
    enum class State : std::uint8_t { untouched, open, done };
    std::vector<State> states(steps_.size());
    std::vector<int> order;
    for (int first = 0; first < std::ssize(steps_); ++first) {
      if (states[first] == State::done) continue;
      for (std::vector<int> path{first}; !path.empty();) {
        const int step = path.back();
        states[step] = State::open;
        const std::array<int, 3> all = causes(step);
        const auto* cause = std::ranges::find_if(
            all, [&](int each) { return each >= 0 && states[each] != State::done; });
        if (cause == all.end()) {
          states[step] = State::done;
          times_[step].place = static_cast<int>(order.size());
          order.push_back(step);
          path.pop_back();
        } else if (states[*cause] == State::open) {
          refuse_cycle({std::ranges::find(path, *cause), path.end()});
        } else {
          path.push_back(*cause);
        }
      }
    }
    return order;
  }

  [[noreturn]] void refuse_cycle(const std::vector<int>& cycle) const {
    std::vector<std::string> lines;
    for (std::size_t at = 0; at <= std::min<std::size_t>(cycle.size(), 8); ++at) {
      lines.push_back(std::to_string(steps_[cycle[at % cycle.size()]].line));
    }
    program_->refuse(steps_[cycle[0]].line,
                     fmt::format("deadlock: the steps form a cycle, in which line {}{}",
                                 join(lines, " waits for "), cycle.size() > 8 ? " ..." : ""));
  }

  void set_times(int index) {
    const Step& step = steps_[index];
    Times& times = times_[index];
    for (const int cause : {previous(index), step.awaited}) {
      if (cause >= 0) times.start = std::max(times.start, times_[cause].end);
    }
    times.received = times.start;
    if (step.receives) {
      times.received = std::max(times.start, times_[step.sender].end) + message_ticks;
    }
    times.end = times.received + (reduces(step) ? 1 : 0);
  }

  static bool reduces(const Step& step) {
    return step.reads_source && (step.receives || step.stores);
  }

  /// Whether a chain of waits and messages leads from one step to the other.
  bool follows(int later, int earlier) {
    if (steps_[later].block == steps_[earlier].block) return true;
    ++searches_;
    for (std::vector<int> open{later}; !open.empty();) {
      const int step = open.back();
      open.pop_back();
      if (steps_[step].block == steps_[earlier].block && step >= earlier) return true;
      if (++visits_ > 1'000'000 + (2000 * std::ssize(steps_))) {
        program_->refuse(steps_[later].line,
                         "what it waits for is too indirect to check; add a depid");
      }
      for (const int cause : causes(step)) {
        if (cause < 0 || times_[cause].place < times_[earlier].place) continue;
        // A receive takes hold of its target before its message comes.
        if (step == later && cause == steps_[step].sender) continue;
        if (std::exchange(seen_[cause], searches_) != searches_) open.push_back(cause);
      }
    }
    return false;
  }

  void require_order(int earlier, int later) {
    if (earlier < 0 || follows(later, earlier)) return;
    program_->refuse(steps_[later].line,
                     fmt::format("race: it uses a chunk that the step on line {} uses too, and "
                                 "one of them writes it; let one wait for the other with depid",
                                 steps_[earlier].line));
  }

  std::span<Uses> uses_of(Chunks chunks) {
    return std::span(uses_.at(static_cast<int>(chunks.buffer)))
        .subspan(chunks.offset, chunks.count);
  }

  /// Where the caller's input lies among the chunks.
  Chunks original_of(int gpu) const {
    const int count = program_->input_chunks();
    if (!program_->in_place || program_->collective == Collective::reduce_scatter) {
      return {Chunks::Buffer::input, 0, count};
    }
    return {Chunks::Buffer::output, count < program_->chunks ? gpu * count : 0, count};
  }

  Action::Source read(int gpu, int step, Chunks chunks) {
    const Chunks original = original_of(gpu);
    int untouched = 0;
    for (int offset = chunks.offset; Uses & uses : uses_of(chunks)) {
      require_order(uses.writer, step);
      const bool is_input = chunks.buffer == original.buffer && offset >= original.offset &&
                            offset < original.offset + original.count;
      untouched += is_input && uses.writer < 0 ? 1 : 0;
      uses.readers.push_back(step);
      ++offset;
    }
    if (untouched > 0 && untouched < chunks.count) gpus_[gpu].copies_input = true;
    return {chunks, untouched == chunks.count};
  }

  void write(int gpu, int step, Action& action) {
    GpuSchedule& schedule = gpus_[gpu];
    if (action.target.buffer == Chunks::Buffer::input) schedule.writes_input = true;
    for (Uses& uses : uses_of(action.target)) {
      require_order(uses.writer, step);
      for (const int reader : uses.readers) require_order(reader, step);
      // MSCCL's send is done with its source once that is in the connection's buffer.
      for (const int sender : uses.senders) {
        Action& send = schedule.actions[times_[sender].send_action];
        if (times_[steps_[sender].receiver].received <= action.start) {
          if (action.needs.empty() || action.needs.back() != times_[sender].send_action) {
            action.needs.push_back(times_[sender].send_action);
          }
        } else if (send.target.count == 0) {
          send.target = staging(gpu, send.sources[0].chunks.count);
        }
      }
      uses = {step, {}, {}};
    }
  }

  Chunks staging(int gpu, int count) {
    int& used = gpus_[gpu].staging_chunks;
    return {Chunks::Buffer::staging, std::exchange(used, used + count), count};
  }

  void add_actions(int gpu, int index) {
    const Step& step = steps_[index];
    const Block& block = program_->blocks[step.block];
    Times& times = times_[index];
    std::vector<Action>& actions = gpus_[gpu].actions;
    std::vector<int> needs;
    for (const int cause : {previous(index), step.awaited}) {
      if (cause >= 0) needs.push_back(times_[cause].last_action);
    }
    const auto add = [&](Action action) {
      std::ranges::copy(needs, std::back_inserter(action.needs));
      times.last_action = static_cast<int>(actions.size());
      needs = {times.last_action};
      actions.push_back(std::move(action));
    };
    std::vector<Action::Source> sources;
    if (step.reads_source) sources.push_back(read(gpu, index, step.source));
    if (step.adds_to_target) sources.push_back(read(gpu, index, step.target));
    if (step.receives) {
      Action receive{Action::Sort::receive, block.receives_from, block.channel,
                     reduces(step) ? staging(gpu, step.source.count) : step.target};
      receive.start = times.start;
      if (!reduces(step)) write(gpu, index, receive);
      sources.push_back({receive.target});
      add(std::move(receive));
    }
    if (reduces(step)) {
      Action sum{.sort = Action::Sort::reduce,
                 .target = step.stores ? step.target : sources.back().chunks,
                 .sources = sources,
                 .start = times.received};
      if (step.stores) write(gpu, index, sum);
      sources = {{sum.target}};
      add(std::move(sum));
    }
    if (!step.receives && !reduces(step)) add({.start = times.start});
    if (!step.sends) return;
    times.send_action = static_cast<int>(actions.size());
    actions.push_back(
        {Action::Sort::send, block.sends_to, block.channel, {}, sources, needs, times.end});
    if (sources[0].chunks.buffer == Chunks::Buffer::staging) return;
    for (Uses& uses : uses_of(sources[0].chunks)) uses.senders.push_back(index);
  }

  void schedule(int gpu, const std::vector<int>& steps) {
    uses_ = {std::vector<Uses>(program_->chunks), std::vector<Uses>(program_->chunks),
             std::vector<Uses>(program_->scratch_chunks[gpu])};
    for (const int step : steps) add_actions(gpu, step);
    if (program_->in_place) {
      const int count = std::min(program_->input_chunks(), program_->output_chunks());
      const Chunks both{original_of(gpu).buffer, count < program_->chunks ? gpu * count : 0, count};
      gpus_[gpu].copies_input |= std::ranges::count(uses_of(both), -1, &Uses::writer) > 0;
    }

    std::vector<Action>& actions = gpus_[gpu].actions;
    std::vector<int> order(actions.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int action) { return actions[action].start; });
    std::vector<int> places(order.size());
    std::vector<Action> sorted;
    for (const int action : order) {
      places[action] = static_cast<int>(sorted.size());
      for (int& need : sorted.emplace_back(std::move(actions[action])).needs) need = places[need];
    }
    actions = std::move(sorted);
  }

  const Program* program_;
  std::span<const Step> steps_;
  std::vector<Times> times_;
  std::vector<GpuSchedule> gpus_;
  /// Of the GPU at hand, by buffer and chunk.
  std::array<std::vector<Uses>, 3> uses_;
  /// By step: the last search that reached it.
  std::vector<std::int64_t> seen_;
  std::int64_t searches_ = 0;
  std::int64_t visits_ = 0;
};

}  // namespace

std::vector<GpuSchedule> schedule_of(const Program& program) {
  return Scheduling(program).make();
}

}  // namespace collsim::msccl
