#include "sim/importers/traces/kineto_step.hpp"

#include <numeric>
#include <queue>
#include <unordered_map>

namespace collsim::kineto {
namespace {

/// Work that starts this soon after other work has ended, and no sooner, has waited for it.
constexpr double handover_us = 20;
/// By how much the CPU's and the GPU's clocks may disagree.
constexpr double clock_error_us = 5;
/// CUDA holds a launch back once about a thousand are queued.
constexpr std::size_t deep_queue = 512;

/// Walks through a whole profile, since a step's first kernels wait for the step before it.
class StepWalk {
 public:
  StepWalk(const Profile& profile, Interval step, const Replacement& replacement,
           RecordedJob::Rank& rank)
      : profile_(&profile),
        work_(profile.work),
        step_(step),
        replacement_(&replacement),
        rank_(&rank),
        by_end_(work_.size()),
        nodes_(work_.size()),
        cpu_node_(rank.add({})),
        cpu_time_(step.begin),
        backlog_end_(step.begin) {
    std::iota(by_end_.begin(), by_end_.end(), 0);
    std::ranges::stable_sort(by_end_, {}, [this](std::size_t index) { return work_[index].end; });
    knows_waits_ = std::ranges::any_of(profile.waits, [](const auto& each) {
      return each.second.stream >= 0 && each.second.for_stream >= 0;
    });
  }

  CpuWork walk(const std::vector<std::size_t>& launches) {
    for (std::size_t index = 0; index < profile_->calls.size(); ++index) {
      const ApiCall& call = profile_->calls[index];
      if (call.begin >= step_.end) break;
      const std::size_t first = launched_;
      const bool launches_work = first < work_.size() && launches[first] == index;
      if (launches_work && first >= ended_by(call.begin) + deep_queue) {
        hold_cpu(call, last_to_end(call.begin, call.end));
      }
      for (; launched_ < work_.size() && launches[launched_] == index; ++launched_) launch(call);
      // A copy to pageable memory returns when it is done.
      if (launches_work && work_[first].is_copy) hold_cpu(call, {first});
      if (call.sort == ApiCall::Sort::makes_stream_wait) {
        note_stream_wait(call);
      } else if (call.sort != ApiCall::Sort::other) {
        hold_cpu(call, awaited_by(call));
      }
    }
    run_cpu_until(step_.end);
    cpu_.computations.push_back(add_after(cpu_node_, delay(0, 0, true)));
    // A CPU that never waits can run any way ahead.
    if (!has_waited_) cpu_.lead_us = step_.end - step_.begin;
    return std::move(cpu_);
  }

 private:
  /// Indices of the GPU's work.
  using Causes = std::vector<std::size_t>;
  struct Stream {
    std::uint16_t number = 0;
    Causes work;
    /// What its next work has to wait for.
    Causes awaited;
  };
  struct Thread {
    std::optional<std::size_t> last_work;
    std::optional<std::size_t> last_computation;
    /// It has told some stream to wait for something.
    bool has_set_a_wait = false;
    /// NCCL sets waits of its own until a call returns.
    double in_call_until = -1e18;
  };

  std::size_t ended_by(double time) const {
    return std::ranges::upper_bound(by_end_, time, {},
                                    [this](std::size_t index) { return work_[index].end; }) -
           by_end_.begin();
  }

  /// Of the work that has been launched, the last that ended between these times, if any did.
  Causes last_to_end(double from, double until) const {
    constexpr std::size_t most_tried = 32;
    const std::size_t end = ended_by(until);
    for (std::size_t back = 1; back <= std::min(end, most_tried); ++back) {
      const std::size_t index = by_end_[end - back];
      if (work_[index].end < from) break;
      if (index < launched_) return {index};
    }
    return {};
  }

  Causes last_given(std::int64_t stream, std::int64_t before_correlation) const {
    const auto found = streams_.find(stream);
    if (found == streams_.end()) return {};
    const Causes& given = found->second.work;
    const auto later = std::ranges::partition_point(
        given, [&](std::size_t index) { return work_[index].correlation < before_correlation; });
    return later == given.begin() ? Causes{} : Causes{*std::prev(later)};
  }

  Causes awaited_by(const ApiCall& call) {
    Causes causes;
    if (call.sort == ApiCall::Sort::waits_for_device) {
      causes.swap(unsynchronised_);
      return causes;
    }
    if (const auto known = profile_->waits.find(call.correlation); known != profile_->waits.end()) {
      const auto [stream, for_stream, up_to] = known->second;
      if (for_stream >= 0) return last_given(for_stream, up_to);
      if (stream >= 0) causes = last_given(stream, INT64_MAX);
    }
    std::ranges::copy(last_to_end(call.begin, call.end), std::back_inserter(causes));
    if (const auto last = threads_[call.thread].last_work) causes.push_back(*last);
    return causes;
  }

  void note_stream_wait(const ApiCall& call) {
    if (const auto known = profile_->waits.find(call.correlation); known != profile_->waits.end()) {
      const auto [stream, for_stream, up_to] = known->second;
      std::ranges::copy(last_given(for_stream, up_to),
                        std::back_inserter(stream_at(stream).awaited));
    } else if (Thread& thread = threads_[call.thread]; call.begin > thread.in_call_until) {
      thread.has_set_a_wait = !knows_waits_;
    }
  }

  Stream& stream_at(std::int64_t name) {
    const auto [found, is_new] = streams_.try_emplace(name);
    // The CPU has stream 0.
    if (is_new) found->second.number = 1 + (streams_.size() % UINT16_MAX);
    return found->second;
  }

  static RecordedJob::Event delay(double us, std::uint16_t stream, bool on_cpu) {
    return {.kind = RecordedJob::Kind::compute,
            .on_cpu = on_cpu,
            .stream = stream,
            .amount = Time::from_seconds(std::clamp(us / 1e6, 0.0, RecordedJob::most_seconds)).ps};
  }

  NodeIndex add_after(NodeIndex earlier, const RecordedJob::Event& event) {
    const NodeIndex node = rank_->add(event);
    rank_->order(earlier, node);
    return node;
  }

  void order_after(const Causes& causes, NodeIndex node) {
    for (const std::size_t cause : causes) {
      if (const std::optional<NodeIndex> earlier = nodes_[cause]) rank_->order(*earlier, node);
    }
  }

  /// The threads take turns, as the forward and the backward pass do, so they make one chain.
  void run_cpu_until(double time) {
    if (time <= cpu_time_) return;
    cpu_node_ = add_after(cpu_node_, delay(time - cpu_time_, 0, true));
    cpu_.computations.push_back(cpu_node_);
    cpu_time_ = time;
  }

  /// The CPU can be ahead by the time for which it would otherwise leave the GPU idle. Once a
  /// collective has begun that time depends on the fabric, unless the GPU was still behind.
  void note_idle_gpu(const ApiCall& call) {
    if (has_waited_ || (has_communicated_ && call.begin > backlog_end_)) return;
    cpu_.lead_us = std::max(cpu_.lead_us, call.begin - step_.begin - computed_us_);
  }

  void hold_cpu(const ApiCall& call, Causes causes) {
    std::erase_if(causes,
                  [&](std::size_t cause) { return work_[cause].end > call.end + clock_error_us; });
    if (call.begin < step_.begin) return;
    if (!causes.empty() || call.sort != ApiCall::Sort::other) {
      note_idle_gpu(call);
      has_waited_ = true;
    }
    if (causes.empty()) return;
    run_cpu_until(call.begin);
    cpu_node_ = add_after(cpu_node_, {});
    order_after(causes, cpu_node_);
    for (const std::size_t cause : causes) {
      cpu_time_ = std::max(cpu_time_, std::min(work_[cause].end, call.end));
    }
  }

  Causes guess_causes(const GpuWork& work, Thread& thread) {
    Causes causes;
    if (work.communicates && !knows_waits_ && thread.last_computation &&
        work_[*thread.last_computation].end <= work.begin + clock_error_us) {
      causes.push_back(*thread.last_computation);
    }
    if (std::exchange(thread.has_set_a_wait, false) && !work.communicates) {
      for (; !unawaited_.empty() && -unawaited_.top().first <= work.begin; unawaited_.pop()) {
        causes.push_back(unawaited_.top().second);
      }
    }
    return causes;
  }

  void launch(const ApiCall& call) {
    const GpuWork& work = work_[launched_];
    Thread& thread = threads_[call.thread];
    Stream& stream = stream_at(work.stream);
    Causes causes = guess_causes(work, thread);
    std::ranges::copy(std::exchange(stream.awaited, {}), std::back_inserter(causes));
    if (!stream.work.empty()) causes.push_back(stream.work.back());
    double ready = call.begin;
    for (const std::size_t cause : causes) ready = std::max(ready, work_[cause].end);
    if (work.begin > std::max(ready, call.end) + clock_error_us) {
      for (const std::size_t cause :
           last_to_end(std::max(ready, work.begin - handover_us), work.begin)) {
        causes.push_back(cause);
        ready = work_[cause].end;
      }
    }

    stream.work.push_back(launched_);
    unsynchronised_.push_back(launched_);
    thread.last_work = launched_;
    if (work.communicates) {
      unawaited_.emplace(-work.end, launched_);
      thread.in_call_until = work.call_returns;
    } else if (!work.is_copy) {
      thread.last_computation = launched_;
    }
    if (call.begin < step_.begin) {
      backlog_end_ = std::max(backlog_end_, work.end);
      return;
    }

    note_idle_gpu(call);
    if (work.communicates) {
      has_communicated_ = true;
    } else if (work.end > computed_until_) {
      computed_us_ += std::max(0.0, work.end - std::max(ready, computed_until_));
      computed_until_ = work.end;
    }
    run_cpu_until(call.begin);
    const NodeIndex started = add_after(cpu_node_, delay(work.begin - ready, stream.number, true));
    order_after(causes, started);
    RecordedJob::Event event = delay(work.end - work.begin, stream.number, false);
    if (work.communicates) event = (*replacement_)(work).value_or(event);
    event.stream = stream.number;
    event.place = static_cast<std::uint32_t>(work.correlation);
    nodes_[launched_] = add_after(started, event);
  }

  const Profile* profile_;
  std::span<const GpuWork> work_;
  Interval step_;
  const Replacement* replacement_;
  RecordedJob::Rank* rank_;
  bool knows_waits_ = false;

  std::vector<std::size_t> by_end_;
  std::size_t launched_ = 0;
  /// Of the work that belongs to the step.
  std::vector<std::optional<NodeIndex>> nodes_;
  std::unordered_map<std::int64_t, Stream> streams_;
  std::unordered_map<std::int64_t, Thread> threads_;
  /// Since the CPU last waited for the whole device.
  Causes unsynchronised_;
  /// The collectives that no stream is known to have waited for, the first to end on top.
  std::priority_queue<std::pair<double, std::size_t>> unawaited_;
  NodeIndex cpu_node_;
  double cpu_time_;
  CpuWork cpu_;
  bool has_waited_ = false;
  bool has_communicated_ = false;
  /// For how long any of the step's kernels ran so far.
  double computed_us_ = 0;
  double computed_until_ = before_recording;
  /// When the GPU was done with the steps before.
  double backlog_end_;
};

/// Without them, the first step's wait for the GPU would pass for work of its own. CUDA numbers
/// its calls in rising order.
void add_earlier_launches(Profile& profile) {
  if (profile.calls.empty()) return;
  const ApiCall first = std::ranges::min(profile.calls, {}, &ApiCall::correlation);
  for (const GpuWork& work : profile.work) {
    if (work.correlation < 0 || work.correlation >= first.correlation) continue;
    profile.calls.push_back({{before_recording, before_recording}, work.correlation, first.thread});
  }
}

/// Of the annotations around a launch, the one that says most. They are in order of thread and
/// time.
void take_note(const Profile& profile, const ApiCall& launch, GpuWork& kernel) {
  auto later = std::ranges::upper_bound(
      profile.annotations, std::pair(launch.thread, launch.begin), {},
      [](const Annotation& each) { return std::pair(each.thread, each.begin); });
  const auto detail = [&](std::size_t note) {
    return std::pair(profile.notes[note].group_size.has_value(),
                     profile.notes[note].elements_in.has_value());
  };
  constexpr int deepest_nesting = 4;
  for (int tried = 0; tried < deepest_nesting && later != profile.annotations.begin(); ++tried) {
    const Annotation& around = *--later;
    if (around.thread != launch.thread || around.end < launch.end) continue;
    kernel.call_returns = std::max(kernel.call_returns, around.end);
    if (!kernel.note || detail(around.note) > detail(*kernel.note)) kernel.note = around.note;
  }
}

}  // namespace

std::vector<std::size_t> link_launches(Profile& profile) {
  add_earlier_launches(profile);
  std::ranges::stable_sort(profile.calls, {}, [](const ApiCall& each) {
    return std::pair(each.begin, each.begin == before_recording ? each.correlation : 0);
  });
  std::ranges::stable_sort(profile.annotations, {}, [](const Annotation& each) {
    return std::pair(each.thread, each.begin);
  });
  std::unordered_map<std::int64_t, std::size_t> by_correlation;
  for (std::size_t index = 0; index < profile.calls.size(); ++index) {
    by_correlation.try_emplace(profile.calls[index].correlation, index);
  }
  std::erase_if(profile.work,
                [&](const GpuWork& each) { return !by_correlation.contains(each.correlation); });
  std::ranges::stable_sort(profile.work, {}, [&](const GpuWork& each) {
    return std::pair(by_correlation.at(each.correlation), each.begin);
  });
  std::vector<std::size_t> launches;
  launches.reserve(profile.work.size());
  for (GpuWork& work : profile.work) {
    const ApiCall& launch =
        profile.calls[launches.emplace_back(by_correlation.at(work.correlation))];
    work.call_returns = launch.end;
    if (work.communicates) take_note(profile, launch, work);
  }
  return launches;
}

void CpuWork::move_to_end(double us, RecordedJob::Rank& rank) const {
  std::int64_t left = Time::from_seconds(us / 1e6).ps;
  for (const NodeIndex node : computations) {
    const std::int64_t moved = std::min(left, rank.events[node].amount);
    rank.events[node].amount -= moved;
    rank.events[computations.back()].amount += moved;
    left -= moved;
  }
}

CpuWork add_step(const Profile& profile, const std::vector<std::size_t>& launches, Interval step,
                 const Replacement& replacement, RecordedJob::Rank& rank) {
  return StepWalk(profile, step, replacement, rank).walk(launches);
}

}  // namespace collsim::kineto
