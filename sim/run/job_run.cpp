#include "sim/run/job_run.hpp"

#include "common/job/training_keys.hpp"
#include "sim/players/collective_player.hpp"
#include "sim/players/graph_player.hpp"
#include "sim/players/step_clock.hpp"
#include "sim/run/progress.hpp"

namespace collsim {
namespace {

Job job_of(const JobSpec& plan, const Trial& trial, Seed seed) {
  Job job = make_job(plan.settings, trial.size);
  job.seed = seed;
  // A workload or a trace is no one collective. It counts as a sendrecv of no bytes, so that
  // neither its row nor its explanation applies some collective's formulas to it.
  if (!plan.is_collective()) job.collective = Collective::sendrecv;
  return job;
}

std::unique_ptr<Activity> activity_of(const JobSpec& plan, Allocation& allocation, const Job& job,
                                      const Choice& algorithm, std::int64_t calls) {
  if (const JobGraph* graph = plan.graph()) {
    return make_graph_player(allocation, *graph, plan.algorithms_of_operations(algorithm),
                             job.seed);
  }
  Timing timing(plan.settings);
  // Beside other jobs, no call is like the next.
  timing.is_steady = timing.is_steady && !plan.settings[keys::exact] && plan.name.empty();
  return std::make_unique<CollectivePlayer>(allocation, job, algorithm, timing, calls);
}

}  // namespace

Row describe_job(const JobSpec& plan, const Trial& trial) {
  const Trial own = plan.own_trial(trial);
  Row row;
  row.collective = plan.kind();
  row.algorithm = plan.uses_algorithm() ? own.algorithm.text() : plan.trace->format;
  row.nodes = plan.placement.nodes();
  row.ranks = plan.placement.ranks();
  row.size_bytes = make_job(plan.settings, own.size).size().count;
  row.repeat = trial.repeat;
  if (const JobGraph* graph = plan.graph(); graph != nullptr && graph->training) {
    row.peak_memory_bytes = graph->training->peak_memory.count;
    row.to_fit = graph->training->to_fit;
  }
  return row;
}

JobRun::JobRun(const Stage& stage, const JobSpec& plan, const Trial& trial, const HostSpec& host,
               std::vector<int> hosts)
    : stage_(stage),
      plan_(&plan),
      trial_(plan.own_trial(trial)),
      row_(describe_job(plan, trial)),
      seed_(plan.seed_in(stage.context.seed)),
      allocation_(
          stage.context, stage.watch != nullptr ? *stage.watch : *stage.network,
          host.for_vectors_of(plan.is_collective() ? trial_.size : plan.graph()->largest_call()),
          std::move(hosts), plan.placement.ranks(), stage.timeline),
      problem_{job_of(plan, trial_, seed_), &allocation_.world, &allocation_.machine},
      timed_calls_(problem_.job.iterations * std::max<std::int64_t>(1, std::ssize(plan.steps))) {
  allow_shortcuts();
  if (warms_up()) problem_.job.warmup = 1;
  activity_ = activity_of(plan, allocation_, problem_.job, trial_.algorithm,
                          problem_.job.warmup + timed_calls_);
}

/// Only transports and a neighbour make a later call differ from the first. A workload's step is
/// warm for nearly all of its calls, and several jobs keep to their times of start.
bool JobRun::warms_up() const {
  return !plan_->settings.find<std::int64_t>("job.warmup") && plan_->is_collective() &&
         plan_->name.empty() && (stage_.network->counters() || Neighbour::any(plan_->settings));
}

void JobRun::allow_shortcuts() {
  if (stage_.shortcuts == nullptr) {
    allocation_.context.merges_across_nodes = false;
    return;
  }
  const bool all_are_exact = (*stage_.context.settings)[keys::exact];
  const bool is_exact =
      all_are_exact || plan_->settings.find(keys::workload::exact).value_or(false);
  const bool has_several_jobs = stage_.shortcuts->fabric.has_several_jobs();
  // A job that skips nothing still has to book its traffic for those that do.
  if (has_several_jobs ? !all_are_exact : !is_exact && plan_->uses_algorithm()) {
    allocation_.take_shortcuts(*stage_.shortcuts, static_cast<int>(plan_->place),
                               has_several_jobs || !plan_->is_collective(), stage_.watch);
  }
  if (is_exact) allocation_.take_no_shortcut();
  if (!allocation_.shortcuts) return;
  allocation_.shortcuts->on_failure = [this] { on_failed_attempt(); };
  allocation_.shortcuts->most_doubt = plan_->settings.find(keys::workload::most_doubt);
  allocation_.shortcuts->most_messages = plan_->settings.find(keys::workload::most_messages);
  if (const JobGraph* graph = plan_->graph()) {
    allocation_.shortcuts->has_handovers =
        graph->has(JobGraph::Kind::send) ||
        std::ranges::any_of(graph->operations, &JobGraph::Operation::is_one_way);
  }
}

std::optional<std::string> JobRun::prepare() {
  if (std::optional<std::string> refusal = activity_->prepare()) return refusal;
  if (!plan_->is_collective()) {
    expected_step_ = Time::from_seconds(
        std::min(activity_->expected_seconds(), Time{Time::limit_ps / 2}.seconds()));
  }
  if (warms_up()) {
    constexpr double least_seconds = 1e-3;
    const double calls = least_seconds / std::max(activity_->expected_seconds(), 1e-9);
    problem_.job.warmup = static_cast<int>(std::clamp(calls, 1.0, 8.0));
  }
  row_.selected = activity_->selected().empty() ? row_.algorithm : activity_->selected();
  if (stage_.watch != nullptr) explainer_.emplace(allocation_, problem_);
  if (stage_.timeline != nullptr)
    stage_.timeline->name_ranks(problem_.ranks(),
                                std::bind_front(&Allocation::host_of, &allocation_));
  return std::nullopt;
}

void JobRun::start(Time delay, const Tenants* tenants) {
  tenants_ = tenants;
  burst_began_ = stage_.context.scheduler->now() + delay;
  if (neighbour_ != nullptr && neighbour_->pause > Time{}) {
    // The job may start at any point of the neighbour's cycle.
    const Time period = neighbour_->burst + neighbour_->pause;
    const Time phase = period * Random(seed_.child("phase")).uniform();
    if (phase >= neighbour_->burst) delay += period - phase;
    burst_began_ += phase >= neighbour_->burst ? period - phase : Time{} - phase;
  }
  stage_.context.scheduler->after(delay + plan_->start, begin_call_);
}

double JobRun::expected_seconds() const {
  if (activity_->expected_seconds() == 0) return 0;
  const double call = activity_->expected_seconds() + std::ranges::max(delays_of(0)).seconds();
  return plan_->start.seconds() + (call * static_cast<double>(problem_.job.warmup + timed_calls_));
}

Result JobRun::result() {
  if (!explainer_ || row_.status != status::ok) return {row_};
  return {row_, explainer_->explanation(stage_.watch->hottest())};
}

JobRun::Reading JobRun::take_reading() const {
  const Time now = stage_.context.scheduler->now();
  if (tenants_ == nullptr) return {now, {}, 0, stage_.network->counters()};
  return {now, tenants_->time_at_work(), stage_.network->tenant_bytes(),
          stage_.network->counters()};
}

std::vector<Time> JobRun::delays_of(int timed_call) const {
  if (plan_->measured) {
    const int turn = wrap(timed_call, static_cast<int>(plan_->steps.size()));
    return plan_->measured->steps[plan_->steps[turn]].delays;
  }
  // Half of a ping-pong between the first rank and the last.
  const int inside = allocation_.world.node_count() == 1 ? 1 : 0;
  const Time message = Time::from_seconds(problem_.time({problem_.bytes(), inside, 1 - inside}));
  std::vector<Time> delays =
      plan_->arrival.delays(problem_.ranks(), message,
                            seed_.child("arrival").child(static_cast<std::uint64_t>(timed_call)));
  if (plan_->trace && !plan_->trace->arrivals.empty()) {
    std::ranges::transform(delays, plan_->trace->arrivals, delays.begin(), std::plus());
  }
  return delays;
}

void JobRun::begin_call(std::uint64_t /*unused*/) {
  // Numbered from the first timed call, so that warm-up calls do not shift the draws.
  const int timed_call = calls_begun_++ - problem_.job.warmup;
  if (timed_call == 0) on_first_timed_call();
  if (timed_call == 0 && stage_.watch != nullptr) stage_.watch->begin();
  if (stage_.timeline != nullptr) {
    stage_.timeline->begin_call(row_.collective + " by " + row_.selected, timed_call < 0);
  }
  before_ = take_reading();
  const std::vector<Time> delays = delays_of(timed_call);
  if (allocation_.shortcuts) {
    allocation_.shortcuts->begin_step(before_.time + std::ranges::max(delays), expected_step_);
  }
  activity_->begin_call(
      delays, seed_.child("compute").child(static_cast<std::uint64_t>(timed_call)), end_call_);
}

void JobRun::end_call(std::uint64_t /*unused*/) {
  const CallRecord& call = activity_->log.record;
  if (call.abort_reason) {
    row_ = with_counters(call);
    row_.status = status::aborted;
    row_.reason = *call.abort_reason;
    on_end();
    return;
  }
  activity_->check_finished();
  if (neighbour_ != nullptr) {
    call_again();
    return;
  }
  const std::int64_t steps = problem_.job.warmup + timed_calls_;
  if (allocation_.shortcuts && !allocation_.shortcuts->keeps(call, steps)) {
    if (const auto estimate = allocation_.shortcuts->first_estimate(call, steps);
        estimate && !plan_->is_collective())
      SimulationProgress::report(*estimate);
    on_failed_attempt();
    return;
  }
  simulated_messages_ += call.messages - call.skipped_messages;
  activity_->end_call();
  if (calls_begun_ > problem_.job.warmup) {
    times_.push_back(call_times(call.arrivals, call.exits));
    rows_.push_back(with_counters(call));
    rows_.back().bottleneck = call.path.describe(*allocation_.context.fabric);
    if (rests_on_hashes(call)) rows_.back().ecmp_draw = 1;
    if (!plan_->is_collective())
      rows_.back().doubt_us =
          allocation_.shortcuts ? allocation_.shortcuts->doubt_of(call).us() : 0;
    if (allocation_.shortcuts)
      rows_.back().messages_to_settle = allocation_.shortcuts->messages_to_settle();
    activity_->annotate(rows_.back());
    if (explainer_) explainer_->add(call, times_.back());
  }
  if (std::ssize(times_) < timed_calls_) {
    begin_call(0);
    return;
  }
  sum_up();
  on_end();
}

void JobRun::call_again() {
  Scheduler& scheduler = *stage_.context.scheduler;
  // A call that takes no time must not hold the clock still.
  Time next = std::max(scheduler.now(), before_.time + Time::from_us(1));
  if (next - burst_began_ >= neighbour_->burst) burst_began_ = next += neighbour_->pause;
  scheduler.at(next, begin_call_);
}

bool JobRun::rests_on_hashes(const CallRecord& call) const {
  constexpr double worth_saying = 0.1;
  LiveFabric& fabric = *stage_.context.fabric;
  const HashedPaths& paths = fabric.hashed_paths();
  const bool paths_differ = tenants_ != nullptr || fabric.has_uneven_paths();
  return (paths.can_collide() || (paths.any() && paths_differ)) &&
         call.path.share_of_links() >= worth_saying;
}

Row JobRun::with_counters(const CallRecord& call) const {
  Row row = row_;
  row.messages = call.messages;
  row.bytes_sent = call.bytes_sent.count;
  Reading after = take_reading();
  if (after.counters) after.counters->add(call.skipped_packets);
  if (before_.counters && after.counters) record_counters(row, *before_.counters, *after.counters);
  row.background_load = 0;
  if (const Time at_work = after.tenants_time - before_.tenants_time; at_work > Time{}) {
    row.background_load = tenants_->load_of(after.tenant_bytes - before_.tenant_bytes, at_work);
  }
  return row;
}

void JobRun::sum_up() {
  row_ = rows_[record_times(row_, problem_.job, problem_.ranks(), times_)];
  record_times(row_, problem_.job, problem_.ranks(), times_);
  row_.status = status::ok;
  row_.simulated_messages = simulated_messages_ + stage_.shortcuts->fabric.rehearsed_messages();
  if (!plan_->is_collective()) row_.algbw = row_.busbw = std::nullopt;
  if (row_.compute_us) average_steps(row_, rows_, times_, problem_.job.takes_mean);
  if (const JobGraph* graph = plan_->graph(); graph != nullptr && graph->training) {
    const double seconds = std::max(row_.time_us.value_or(0) / 1e6, Time{1}.seconds());
    row_.mfu = graph->training->ideal_seconds / seconds;
    row_.tokens_per_s = graph->training->tokens / seconds;
  }
  if (plan_->name.empty()) return;
  Time total;
  for (const CallTimes& call : times_) total += call.total;
  row_.total_us = total.us();
}

}  // namespace collsim
