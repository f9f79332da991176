#include "models/events/scheduler.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "common/base/random.hpp"
#include "common/error.hpp"

namespace collsim {
namespace {

using Entry = std::pair<Time, std::uint64_t>;

struct Log : Handler {
  explicit Log(Scheduler& its_scheduler) : scheduler(&its_scheduler) {}
  void handle(std::uint64_t argument) override { entries.emplace_back(scheduler->now(), argument); }

  Scheduler* scheduler;
  std::vector<Entry> entries;
};

TEST(Scheduler, RunsEventsByTimeThenInSchedulingOrder) {
  Scheduler scheduler;
  Log log(scheduler);
  Random random(Seed{1});
  std::vector<Entry> expected;
  for (std::uint64_t i = 0; i < 20000; ++i) {
    const Time delay{std::int64_t{random.below(4)} << random.below(40)};
    expected.emplace_back(scheduler.now() + delay, i);
    scheduler.after(delay, log, i);
    if (i % 16 == 0)
      scheduler.run_until(scheduler.now() + Time{std::int64_t{1} << random.below(36)});
  }
  scheduler.run_until(Time::never());
  std::ranges::sort(expected);
  EXPECT_EQ(log.entries, expected);
}

TEST(Scheduler, EndOfInstantFollowsTheInstantsEvents) {
  Scheduler scheduler;
  Log log(scheduler);
  scheduler.at_end_of_instant(log);
  scheduler.at(Time{0}, log, 1);
  scheduler.at(Time{1}, log, 2);
  scheduler.run_until(Time::never());
  EXPECT_EQ(log.entries, (std::vector<Entry>{{{0}, 1}, {{0}, 0}, {{1}, 2}}));
}

/// Its events are at 100, 200, ... 500 ps. Each schedules one at once, and one 150 ps later.
struct Ticks : EventStream {
  explicit Ticks(Log& its_log) : log(&its_log) {}
  Time next_time() const override { return next.ps <= 500 ? next : Time::never(); }
  void run() override {
    while (log->scheduler->step_to(next_time())) {
      next.ps += 100;
      log->handle(0);
      log->scheduler->after({}, *log, 1);
      log->scheduler->after({150}, *log, 2);
    }
  }

  Log* log;
  Time next{100};
};

TEST(Scheduler, MergesAStreamWithItsOwnEvents) {
  Scheduler scheduler;
  Log log(scheduler);
  Ticks ticks(log);
  scheduler.attach(ticks);
  std::vector<Entry> expected;
  for (int ps = 100; ps <= 500; ps += 100) {
    expected.insert(expected.end(), {{{ps}, 0}, {{ps}, 1}, {{ps + 150}, 2}});
  }
  std::ranges::sort(expected);
  scheduler.run_until({260});
  EXPECT_EQ(log.entries.size(), 5);
  EXPECT_EQ(scheduler.next_time(), Time{300});
  scheduler.run_until(Time::never());
  EXPECT_EQ(log.entries, expected);
}

TEST(Scheduler, RefusesTimesThatCouldOverflow) {
  Scheduler scheduler;
  Log log(scheduler);
  EXPECT_THROW(scheduler.at(Time{Time::limit_ps + 1}, log), RunError);
}

}  // namespace
}  // namespace collsim
