#include "sim/shortcuts/cell_recurrence.hpp"

#include "sim/shortcuts/dataflow.hpp"

namespace collsim {
namespace {

class CellClock {
 public:
  /// Picoseconds, by cell.
  using Stamp = std::vector<double>;
  struct Queue {
    Stamp pushed;
    Stamp proxied;
    Stamp drained;
  };

  CellClock(const Program& program, int cells, int ranks_per_cell,
            const std::vector<CellLinks>& links)
      : zeros_(cells), moved_(cells) {
    for (const PairKey& ends : program.connections) {
      const bool is_inside = ends.from / ranks_per_cell == ends.to / ranks_per_cell;
      links_.push_back(is_inside ? nullptr : &links[ends.label]);
    }
  }

  static void catch_up(Stamp& now, const Stamp& other) {
#pragma omp simd
    for (std::size_t cell = 0; cell < now.size(); ++cell) now[cell] = later(now[cell], other[cell]);
  }
  static void work(Stamp& stamp, const Program::Delays& delays) {
    for (double& ps : stamp) ps += delays.service;
  }
  void carry(std::uint32_t connection, Queue& queue, Stamp& stamp, const Stamp* gate,
             const Program::Delays& delays) {
    const CellLinks* link = links_[connection];
    const std::size_t cells = zeros_.size();
    if (queue.pushed.empty()) queue = {zeros_, zeros_, zeros_};
    if (gate != nullptr && link != nullptr) {
      for (std::size_t cell = 0; cell < cells; ++cell)
        moved_[cell] = (*gate)[link->receivers[cell]];
      gate = &moved_;
    }
    const double* room = (gate != nullptr ? *gate : zeros_).data();
    const double* surplus = (link != nullptr ? link->surplus : zeros_).data();
    double* times = stamp.data();
    double* pushed = queue.pushed.data();
    double* proxied = queue.proxied.data();
    double* drained = queue.drained.data();
    // As factors, so that the loop has no branch.
    const double shakes_hands = delays.answer > 0 ? 1 : 0;
    const double waits_for_push = delays.lead > 0 ? 1 : 0;
    const Program::Delays own = delays;
#pragma omp simd
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const double trip = shakes_hands * surplus[cell];
      const double start = later(times[cell] + own.posting + trip, room[cell]) + own.answer + trip;
      const double began = later(start, pushed[cell]);
      const double entered = start + (waits_for_push * (began - start)) + own.lead;
      pushed[cell] = began + own.pushing;
      drained[cell] = later(entered, drained[cell]) + own.service;
      proxied[cell] = later(start - own.proxy_overlap, proxied[cell]) + own.proxy;
      const double through = later(later(drained[cell], proxied[cell]), began + own.pushed);
      times[cell] = through + own.latency + surplus[cell];
    }
  }
  const Stamp* at_receiver(std::uint32_t connection, const Stamp* stamp) {
    const CellLinks* link = links_[connection];
    if (link == nullptr) return stamp;
    for (std::size_t cell = 0; cell < moved_.size(); ++cell) {
      moved_[link->receivers[cell]] = (*stamp)[cell];
    }
    return &moved_;
  }

 private:
  /// Unlike std::max, it returns a value, which vectorises.
  static double later(double a, double b) { return a > b ? a : b; }

  std::vector<const CellLinks*> links_;  ///< by connection; null inside a cell
  Stamp zeros_;
  Stamp moved_;
};

}  // namespace

std::optional<std::vector<Time>> play_on_cells(const Program& program, int cells,
                                               int ranks_per_cell,
                                               const std::vector<CellLinks>& links) {
  CellClock clock(program, cells, ranks_per_cell, links);
  Dataflow flow(program, clock);
  for (std::uint32_t index = 0; index < program.lines.size(); ++index) {
    if (program.lines[index].is_first) flow.start(index, CellClock::Stamp(cells));
  }
  if (!flow.finish()) return std::nullopt;
  std::vector<Time> exits(static_cast<std::size_t>(cells) * ranks_per_cell);
  for (std::size_t index = 0; index < program.lines.size(); ++index) {
    for (int cell = 0; cell < cells; ++cell) {
      Time& exit = exits[(cell * ranks_per_cell) + (program.lines[index].member % ranks_per_cell)];
      exit = std::max(exit, Time::from_seconds(flow.end_of(index)[cell] / 1e12));
    }
  }
  return exits;
}

}  // namespace collsim
