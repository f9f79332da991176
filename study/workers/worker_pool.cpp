#include "study/workers/worker_pool.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <system_error>
#include <utility>

#include "common/base/quantity_text.hpp"
#include "sim/run/progress.hpp"

namespace collsim {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP};
constexpr std::chrono::milliseconds watch_period(200);
volatile std::sig_atomic_t stop_signal = 0;

void require(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

void impose(const Limits& limits) {
  if (limits.memory) {
    rlimit limit{};
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, limits.memory->count);
    setrlimit(RLIMIT_DATA, &limit);
  }
  if (limits.processor_time) {
    const std::int64_t us = std::max<std::int64_t>(1, limits.processor_time->ps / 1'000'000);
    const itimerval timer{{}, {us / 1'000'000, us % 1'000'000}};
    setitimer(ITIMER_PROF, &timer, nullptr);
  }
}

/// A large simulation misses the TLB on most messages. So the heap's next part gets huge pages, but
/// for its start, which is all that a small one touches.
void prefer_huge_pages() {
  constexpr std::uintptr_t huge_page = 2 << 20;
  constexpr std::uintptr_t reserve = 512 * huge_page;
  const auto begin = reinterpret_cast<std::uintptr_t>(sbrk(0));
  mallopt(M_TOP_PAD, reserve);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_MMAP_THRESHOLD, 16 * huge_page);
  void* volatile block = std::malloc(4 * huge_page);
  std::free(block);
  const std::uintptr_t first = ((begin / huge_page) + 2) * huge_page;
  const auto end = reinterpret_cast<std::uintptr_t>(sbrk(0));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (end > first) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
  mallopt(M_TOP_PAD, huge_page);
}

/// The running workers. The destructor kills those that are left.
class Processes {
 public:
  Processes(const WorkerPool& pool, int size, const Limits& limits)
      : pool_(&pool), limits_(limits), pipes_(size, {-1, POLLIN, 0}), workers_(size) {
    void* shared = mmap(nullptr, sizeof(SimulationProgress) * size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "cannot share memory with workers");
    progress_ = static_cast<SimulationProgress*>(shared);
    stop_signal = 0;
    struct sigaction action{};
    action.sa_handler = [](int signal) { stop_signal = signal; };
    for (std::size_t i = 0; i < stop_signals.size(); ++i) {
      sigaction(stop_signals[i], nullptr, &earlier_[i]);
      // nohup ignores a signal on purpose.
      if (earlier_[i].sa_handler != SIG_IGN) sigaction(stop_signals[i], &action, nullptr);
    }
  }
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes() {
    for (std::size_t slot = 0; slot < workers_.size(); ++slot) {
      if (pipes_[slot].fd < 0) continue;
      kill(workers_[slot].process, SIGKILL);
      waitpid(workers_[slot].process, nullptr, 0);
      close(pipes_[slot].fd);
    }
    munmap(progress_, sizeof(SimulationProgress) * workers_.size());
    for (std::size_t i = 0; i < stop_signals.size(); ++i) {
      sigaction(stop_signals[i], &earlier_[i], nullptr);
    }
  }

  void run() {
    for (std::size_t finished = 0; finished < pool_->count;) {
      for (std::size_t slot = 0; slot < workers_.size(); ++slot) fill(slot);
      require(poll(pipes_.data(), pipes_.size(), watch_period.count()) >= 0 || errno == EINTR,
              "cannot wait for workers");
      if (stop_signal != 0) throw Interrupted(stop_signal);
      for (std::size_t slot = 0; slot < workers_.size(); ++slot) {
        if (pipes_[slot].revents == 0 || read_some(slot)) continue;
        const WorkerResult result = collect(slot);
        pool_->finished(workers_[slot].task, result);
        ++finished;
      }
      if (pool_->watch && Clock::now() >= next_watch_) watch();
    }
  }

 private:
  struct Worker {
    std::size_t task = 0;
    pid_t process = 0;
    std::string text;
  };

  void fill(std::size_t slot) {
    if (pipes_[slot].fd >= 0 || started_ == pool_->count) return;
    // Otherwise the worker might print what is buffered a second time.
    require(std::fflush(nullptr) == 0, "cannot write the results");
    std::array<int, 2> ends{};
    require(pipe(ends.data()) == 0, "cannot open a pipe to a worker");
    auto* progress = new (progress_ + slot) SimulationProgress;
    const pid_t parent = getpid();
    const pid_t process = fork();
    require(process >= 0, "cannot start a worker");
    if (process == 0) work(parent, *progress, ends[1]);
    close(ends[1]);
    pipes_[slot].fd = ends[0];
    workers_[slot] = {started_++, process, {}};
  }

  [[noreturn]] void work(pid_t parent, SimulationProgress& progress, int pipe) const {
    // A worker must not outlive its parent. Only the parent handles Ctrl-C.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGHUP);
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    std::signal(SIGTERM, SIG_DFL);
    if (pool_->watch) progress.adopt();
    std::string no_memory = limits_.memory ? limits_.memory_reason() : "out of memory";
    std::string text;
    int status = 1;
    try {
      impose(limits_);
      // The reserve would count against a limit on memory.
      if (!limits_.memory) prefer_huge_pages();
      text = pool_->task(started_);
      status = 0;
    } catch (const std::bad_alloc&) {
      text.swap(no_memory);
    } catch (const std::exception& error) {
      text = error.what();
    }
    for (std::string_view left = text; !left.empty();) {
      const ssize_t written = write(pipe, left.data(), left.size());
      if (written < 0) _exit(1);
      left.remove_prefix(written);
    }
    _exit(status);
  }

  /// Returns false at the end of the worker's output.
  bool read_some(std::size_t slot) {
    std::array<char, 4096> buffer{};
    const ssize_t length = read(pipes_[slot].fd, buffer.data(), buffer.size());
    if (length > 0) workers_[slot].text.append(buffer.data(), length);
    return length > 0 || (length < 0 && errno == EINTR);
  }

  WorkerResult collect(std::size_t slot) {
    close(std::exchange(pipes_[slot].fd, -1));
    int status = 0;
    while (waitpid(workers_[slot].process, &status, 0) < 0) {
      require(errno == EINTR, "cannot wait for a worker");
    }
    if (WIFEXITED(status)) return {WEXITSTATUS(status) == 0, workers_[slot].text};
    const int signal = WTERMSIG(status);
    if (signal == SIGPROF && limits_.processor_time) return {false, limits_.time_reason()};
    return {false, fmt::format("the worker ended on signal {} ({}){}", signal, strsignal(signal),
                               signal == SIGKILL ? ", probably for lack of memory" : "")};
  }

  void watch() {
    next_watch_ = Clock::now() + watch_period;
    std::vector<RunningTask> running;
    for (std::size_t slot = 0; slot < workers_.size(); ++slot) {
      if (pipes_[slot].fd < 0) continue;
      running.push_back({workers_[slot].task,
                         {progress_[slot].simulated_ps},
                         progress_[slot].share_done(),
                         progress_[slot].first_estimate()});
    }
    pool_->watch(running);
  }

  const WorkerPool* pool_;
  Limits limits_;
  /// One of each for every slot. An empty slot has no pipe.
  std::vector<pollfd> pipes_;
  std::vector<Worker> workers_;
  SimulationProgress* progress_ = nullptr;
  std::size_t started_ = 0;
  Clock::time_point next_watch_ = Clock::now() + watch_period;
  std::array<struct sigaction, stop_signals.size()> earlier_{};
};

}  // namespace

std::string Limits::time_reason() const {
  return "it passed the time limit of " + to_text(processor_time.value_or(Time{}));
}

std::string Limits::memory_reason() const {
  return "it passed the memory limit of " + to_text(memory.value_or(Bytes{}));
}

void WorkerPool::run(int at_once, const Limits& limits) const {
  try {
    Processes(*this, at_once, limits).run();
  } catch (const std::system_error&) {
    // The signal may have broken off a write to a full pipe.
    if (stop_signal == 0) throw;
  }
  if (stop_signal != 0) throw Interrupted(stop_signal);
}

void run_in_workers(std::size_t count, int at_once,
                    const std::function<std::string(std::size_t)>& task,
                    const std::function<void(std::size_t, const WorkerResult&)>& report) {
  std::map<std::size_t, WorkerResult> early;
  std::size_t reported = 0;
  WorkerPool{count, task,
             [&](std::size_t index, const WorkerResult& result) {
               early[index] = result;
               while (const auto next = early.extract(reported)) report(reported++, next.mapped());
             }}
      .run(at_once, {});
}

Limits limits_left_to_this_worker() {
  itimerval timer{};
  getitimer(ITIMER_PROF, &timer);
  const std::int64_t us = (timer.it_value.tv_sec * 1'000'000) + timer.it_value.tv_usec;
  return us == 0 ? Limits{} : Limits{.processor_time = Time::from_us(us)};
}

int usable_core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace collsim
