#include "sim/shortcuts/fluid_calls.hpp"

namespace collsim {
namespace {

/// So often in its course a series looks at who else is on its resources.
constexpr std::int64_t slices_of_series = 16;

}  // namespace

void FluidCalls::Demand::add(const Demand& other, double times) {
  load += other.load * times;
  fixed_load += other.fixed_load * times;
  messages += other.messages * times;
  held_back += other.held_back * times;
}

FluidCalls::Total& FluidCalls::total_of(ResourceId resource) {
  std::vector<Total>& totals = resource < 0 ? in_fabric_ : in_hosts_;
  const auto index = static_cast<std::size_t>(resource < 0 ? ~resource : resource);
  if (index >= totals.size()) totals.resize(index + 1);
  Total& total = totals[index];
  const Time now = scheduler_->now();
  total.sum.add(total.now, static_cast<double>((now - std::exchange(total.since, now)).ps));
  return total;
}

bool FluidCalls::is_in_the_way_of(const Series& series) {
  const auto is_used = [this](ResourceId resource) { return total_of(resource).users > 0; };
  return active_ > 0 && std::ranges::any_of(series.resources, is_used);
}

void FluidCalls::add(const Series& series, Time& delay) {
  const Time now = scheduler_->now();
  if (series.end <= now) return;
  const Time length = series.end - series.begin;
  const std::uint32_t index = running_.acquire();
  Running& added = running_[index];
  // A call that waits for single messages half of the time has no others under way to hide a delay.
  const double waiting = 1 - (series.streaming.seconds() / length.seconds());
  added = {.uses = {},
           .delay = &delay,
           .left = series.end - now,
           .slice = {1 + (length.ps / slices_of_series)},
           .since = now,
           .exposure = std::clamp(2 * waiting, 0.0, 1.0)};
  for (std::size_t place = 0; place < series.loads.size(); ++place) {
    const KnownCall::Load& load = series.loads[place];
    if (load.is_ample || load.seconds <= 0) continue;
    const double share = load.seconds * static_cast<double>(series.calls) / length.seconds();
    added.uses.emplace_back(series.resources[place], std::min(1.0, share),
                            std::max(1.0F, load.rivals));
    ++total_of(series.resources[place]).users;
  }
  ++active_;
  begin_slice(index, 1);
}

double FluidCalls::stretch_of(Running& series) {
  const auto passed = static_cast<double>((scheduler_->now() - series.since).ps);
  double stretch = 1;
  for (Use& use : series.uses) {
    Demand others;
    others.add(total_of(use.resource).sum, 1 / passed);
    others.add(use.sum_before, -1 / passed);
    others.add(use.own, -1);
    const double room =
        use.messages * std::max(1 / (use.messages + others.messages),
                                (1 - others.fixed_load) / (use.messages + others.held_back));
    use.stretch = use.load / room;
    const double meetings = use.load * std::min(1.0, others.load);
    stretch = std::max({stretch, use.stretch, 1 + (series.exposure * meetings)});
  }
  return stretch;
}

/// A slice ends before the series would without further delay. The last bit is too short to matter,
/// and keeps the speed.
void FluidCalls::begin_slice(std::uint32_t index, double stretch) {
  Running& series = running_[index];
  for (Use& use : series.uses) {
    constexpr double nearly = 1.02;
    const bool is_held_back = use.stretch > nearly && use.stretch * nearly >= stretch;
    const double load = use.load / stretch;
    Total& total = total_of(use.resource);
    total.now.add(use.own, -1);
    use.own = {load, is_held_back ? 0 : load, use.messages, is_held_back ? use.messages : 0};
    total.now.add(use.own, 1);
    use.sum_before = total.sum;
  }
  series.since = scheduler_->now();
  if (series.left.ps > 1 + (series.slice.ps / 8)) {
    scheduler_->after(std::min(series.slice * stretch, series.left - Time{1}), *this, index);
    return;
  }
  const Time last_bit = std::exchange(series.left, {});
  const Time delay = last_bit * (stretch - 1);
  *series.delay += delay;
  scheduler_->after(last_bit + delay, *this, index);
}

void FluidCalls::end(std::uint32_t index) {
  for (const Use& use : running_[index].uses) {
    Total& total = total_of(use.resource);
    total.now.add(use.own, -1);
    if (--total.users == 0) total = {};
  }
  --active_;
  running_.release(index);
}

void FluidCalls::handle(std::uint64_t argument) {
  const auto index = static_cast<std::uint32_t>(argument);
  Running& series = running_[index];
  if (series.left == Time{}) {
    end(index);
    return;
  }
  const double stretch = stretch_of(series);
  const Time passed = scheduler_->now() - series.since;
  const Time delay = passed * (1 - (1 / stretch));
  series.left = series.left - (passed - delay);
  *series.delay += delay;
  begin_slice(index, stretch);
}

}  // namespace collsim
