#include "sim/shortcuts/host_recurrence.hpp"

#include "sim/shortcuts/dataflow.hpp"

namespace collsim {
namespace {

class HostClock {
 public:
  /// Picoseconds, by host.
  using Stamp = std::vector<double>;
  struct Queue {
    Stamp pushed;
    Stamp drained;
  };

  HostClock(const Program& program, int hosts, int ranks_per_host,
            const std::vector<HostLinks>& links)
      : zeros_(hosts), moved_(hosts) {
    for (const PairKey& ends : program.connections) {
      const bool is_inside = ends.from / ranks_per_host == ends.to / ranks_per_host;
      links_.push_back(is_inside ? nullptr : &links[ends.label]);
    }
  }

  static void catch_up(Stamp& now, const Stamp& other) {
#pragma omp simd
    for (std::size_t host = 0; host < now.size(); ++host) now[host] = later(now[host], other[host]);
  }
  static void work(Stamp& stamp, const Program::Delays& delays) {
    for (double& ps : stamp) ps += delays.service;
  }
  void carry(std::uint32_t connection, Queue& queue, Stamp& stamp, const Stamp* gate,
             const Program::Delays& delays) {
    const HostLinks* link = links_[connection];
    const std::size_t hosts = zeros_.size();
    if (queue.pushed.empty()) queue = {zeros_, zeros_};
    if (gate != nullptr && link != nullptr) {
      for (std::size_t host = 0; host < hosts; ++host)
        moved_[host] = (*gate)[link->receivers[host]];
      gate = &moved_;
    }
    const double* room = (gate != nullptr ? *gate : zeros_).data();
    const double* surplus = (link != nullptr ? link->surplus : zeros_).data();
    double* times = stamp.data();
    double* pushed = queue.pushed.data();
    double* drained = queue.drained.data();
    // As factors, so that the loop has no branch.
    const double shakes_hands = delays.answer > 0 ? 1 : 0;
    const double waits_for_push = delays.lead > 0 ? 1 : 0;
    const Program::Delays own = delays;
#pragma omp simd
    for (std::size_t host = 0; host < hosts; ++host) {
      const double trip = shakes_hands * surplus[host];
      const double start = later(times[host] + own.posting + trip, room[host]) + own.answer + trip;
      const double began = later(start, pushed[host]);
      const double entered = start + (waits_for_push * (began - start)) + own.lead;
      pushed[host] = began + own.pushing;
      drained[host] = later(entered, drained[host]) + own.service;
      times[host] = later(drained[host], began + own.pushed) + own.latency + surplus[host];
    }
  }
  const Stamp& at_receiver(std::uint32_t connection, const Stamp& stamp) {
    const HostLinks* link = links_[connection];
    if (link == nullptr) return stamp;
    for (std::size_t host = 0; host < stamp.size(); ++host)
      moved_[link->receivers[host]] = stamp[host];
    return moved_;
  }

 private:
  /// Unlike std::max, it returns a value, which vectorises.
  static double later(double a, double b) {
    return a > b ? a : b;
  }

  std::vector<const HostLinks*> links_;  ///< by connection; null inside a host
  Stamp zeros_;
  Stamp moved_;
};

}  // namespace

std::optional<std::vector<Time>> play_on_hosts(const Program& program, int hosts,
                                               int ranks_per_host,
                                               const std::vector<HostLinks>& links) {
  HostClock clock(program, hosts, ranks_per_host, links);
  Dataflow flow(program, clock);
  for (std::uint32_t index = 0; index < program.lines.size(); ++index) {
    if (program.lines[index].is_first) flow.start(index, HostClock::Stamp(hosts));
  }
  if (!flow.finish()) return std::nullopt;
  std::vector<Time> exits(static_cast<std::size_t>(hosts) * ranks_per_host);
  for (std::size_t index = 0; index < program.lines.size(); ++index) {
    for (int host = 0; host < hosts; ++host) {
      Time& exit = exits[(host * ranks_per_host) + (program.lines[index].member % ranks_per_host)];
      exit = std::max(exit, Time::from_seconds(flow.end_of(index)[host] / 1e12));
    }
  }
  return exits;
}

}  // namespace collsim
