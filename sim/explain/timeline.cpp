#include "sim/explain/timeline.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "common/input/inputs.hpp"
#include "common/results/json.hpp"

namespace collsim {
namespace {

constexpr int format_version = 1;
constexpr int fabric_process = 1;
/// About 500 MB, which is as much as a browser opens.
constexpr std::int64_t max_events = 4'000'000;

int process_of(int rank) {
  return fabric_process + 1 + rank;
}

/// Perfetto keeps nanoseconds. Rounding ends, not lengths, keeps neighbours from overlapping.
std::int64_t nanoseconds(Time time) {
  return (time.ps + 500) / 1000;
}

std::string microseconds(std::int64_t ns) {
  return fmt::format("{}.{:03}", ns / 1000, ns % 1000);
}

std::string named(std::string_view text) {
  return R"("name":)" + json_string(text);
}

[[noreturn]] void cannot_write(const std::string& file) {
  throw RunError(fmt::format("cannot write the timeline '{}': {}", file,
                             std::generic_category().message(errno)));
}

}  // namespace

std::string link_name(const Fabric& fabric, LinkId link) {
  return fabric.name(fabric.link(link).from) + " > " + fabric.name(fabric.link(link).to);
}

Timeline::Timeline(std::string file, const Scheduler& scheduler, const Fabric& fabric)
    : file_(std::move(file)), scheduler_(&scheduler), fabric_(&fabric) {
  refuse_to_replace_input(file_);
  out_.open(file_);
  if (!out_) cannot_write(file_);
  out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
  name("process_name", fabric_process, 0, "fabric");
}

std::int64_t Timeline::now_ns() const {
  return nanoseconds(scheduler_->now());
}

bool Timeline::is_full() const {
  return events_ >= max_events;
}

void Timeline::write(char phase, int process, int thread, std::int64_t ns,
                     const std::string& fields) {
  // Viewers take a thread's id to be unique in the whole file, and the first to equal its
  // process's.
  const std::int64_t id = process + (thread * (std::ssize(ranks_) + 2));
  out_ << fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},"ts":{},{}}})",
                      events_++ == 0 ? "\n" : ",\n", phase, process, id, microseconds(ns), fields);
}

void Timeline::name(const char* what, int process, int thread, const std::string& text) {
  write('M', process, thread, 0, fmt::format(R"({},"args":{{{}}})", named(what), named(text)));
}

void Timeline::name_ranks(int ranks, const std::function<int(int)>& host_of) {
  ranks_.resize(ranks);
  name("thread_name", fabric_process, 0, "drops");
  for (int rank = 0; rank < ranks; ++rank) {
    name("process_name", process_of(rank), 0,
         fmt::format("rank {} on host{}", rank, host_of(rank)));
    name("thread_name", process_of(rank), 0, "calls");
  }
}

void Timeline::begin_call(const std::string& name, bool is_warmup) {
  call_ = named(is_warmup ? "warm-up: " + name : name) + R"(,"cat":"call")";
}

void Timeline::entered(int rank) {
  if (is_full()) return;
  ranks_[rank].inside = true;
  ranks_[rank].woken_ns = now_ns();
  write('B', process_of(rank), 0, now_ns(), call_);
}

void Timeline::left(int rank) {
  if (std::exchange(ranks_[rank].inside, false)) write('E', process_of(rank), 0, now_ns(), call_);
}

void Timeline::wake(int rank, const std::string& after, std::int64_t since_ns) {
  const std::int64_t start = std::max(since_ns, std::exchange(ranks_[rank].woken_ns, now_ns()));
  if (start == now_ns()) return;
  write('X', process_of(rank), 0, start,
        fmt::format(R"("dur":{},{},"cat":"wait")", microseconds(now_ns() - start), named(after)));
}

int Timeline::take_track(int rank, std::string_view kind, std::int64_t start_ns) {
  std::vector<Track>& tracks = ranks_[rank].tracks;
  const auto is_free = [&](const Track& track) {
    return track.kind == kind && track.end_ns <= start_ns;
  };
  const auto track = static_cast<int>(std::ranges::find_if(tracks, is_free) - tracks.begin());
  if (track == std::ssize(tracks)) {
    tracks.push_back({kind});
    name("thread_name", process_of(rank), track + 1, std::string(kind));
  }
  tracks[track].end_ns = now_ns();
  return track + 1;
}

void Timeline::ran(int rank, const std::string& operation, Time since) {
  if (is_full()) return;
  const std::int64_t start = nanoseconds(since);
  ranks_[rank].woken_ns = now_ns();
  write('X', process_of(rank), take_track(rank, "operations", start), start,
        fmt::format(R"("dur":{},{},"cat":"operation")", microseconds(now_ns() - start),
                    named(operation)));
}

void Timeline::delivered(const Message& message, Time sent, bool wakes_sender,
                         bool wakes_receiver) {
  if (is_full()) return;
  const int process = process_of(message.from);
  const std::int64_t start = nanoseconds(sent);
  write('X', process, take_track(message.from, "sends", start), start,
        fmt::format(
            R"("dur":{0},"name":"to rank {1}","cat":"transfer","args":{{"to":{1},"bytes":{2}}})",
            microseconds(now_ns() - start), message.to, message.size.count));
  if (wakes_receiver) wake(message.to, fmt::format("receive from rank {}", message.from));
  if (wakes_sender) wake(message.from, fmt::format("send to rank {}", message.to));
}

void Timeline::worked(int rank, Cause cause, Time since) {
  if (is_full()) return;
  if (cause == Cause::latency) {
    wake(rank, "wait for a late rank");
  } else {
    wake(rank, cause == Cause::launch ? "launch" : "reduce or copy", nanoseconds(since));
  }
}

void Timeline::queue_changed(LinkId link, Bytes depth) {
  if (is_full()) return;
  write('C', fabric_process, 0, now_ns(),
        fmt::format(R"({},"cat":"queue","args":{{"bytes":{}}})",
                    named("queue " + link_name(*fabric_, link)), depth.count));
}

void Timeline::dropped(LinkId link) {
  if (is_full()) return;
  write('i', fabric_process, 0, now_ns(),
        named("drop on " + link_name(*fabric_, link)) + R"(,"cat":"drop","s":"t")");
}

void Timeline::close() {
  // The ranks of a job that has aborted never leave.
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) left(rank);
  out_ << fmt::format("\n],\"otherData\":{{\"version\":{},\"complete\":{}}}}}\n", format_version,
                      !is_full());
  out_.close();
  if (!out_) cannot_write(file_);
  if (is_full()) {
    fmt::print(stderr,
               "warning: the timeline stops after {} events; run a smaller job to see all\n",
               max_events);
  }
}

}  // namespace collsim
