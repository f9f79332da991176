#include "sim/workloads/step_player.hpp"

#include <numbers>

#include "sim/ranks.hpp"
#include "sim/timeline.hpp"
#include "sim/workloads/call_plans.hpp"
#include "sim/workloads/step_clock.hpp"

namespace collsim {
namespace {

/// Log-normal, with mean 1 and this standard deviation.
double jitter_factor(double deviation, Seed seed) {
  Random random(seed);
  const double radius = std::sqrt(2 * random.exponential(1));
  const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
  const double variance = std::log1p(deviation * deviation);
  return std::exp((std::sqrt(variance) * normal) - (variance / 2));
}

class StepPlayer final : public Activity, private Ranks::Listener {
 public:
  StepPlayer(Allocation& allocation, const Program& program, Choice algorithm, Seed seed)
      : Activity(allocation.context),
        allocation_(&allocation),
        scheduler_(allocation.context.scheduler),
        program_(&program),
        algorithm_(std::move(algorithm)),
        seed_(seed),
        ranks_(allocation.context, program.ranks, allocation.host.costs.rendezvous, log, *this),
        clock_(program.ranks, static_cast<int>(program.operations.size())),
        workers_(program.ranks) {
    // Compute has no stream, so that a workload's first collective gets a lone one's connections.
    for (int index = 0; index < std::ssize(program.operations); ++index) {
      const Program::Operation& operation = program.operations[index];
      stream_of_.push_back(static_cast<int>(streams_.size()));
      if (!operation.collective) continue;
      ranks_.add_stream(operation.element_size);
      streams_.push_back({index, std::vector<Seat>(program.ranks),
                          std::vector<std::map<std::uint32_t, int>>(operation.groups.size())});
    }
  }

  std::optional<std::string> prepare() override {
    return plans_.make(*allocation_, *program_, algorithm_, seed_);
  }

  double expected_seconds() const override {
    double seconds = 0;
    for (const Program::Node& node : program_->roles[0]) {
      seconds += node.call < 0 ? node.compute.seconds() : plans_.of(node.call, 0).expected_seconds;
    }
    return seconds;
  }

  void begin_call(const std::vector<Time>& delays, Seed draws, Handler& ended) override {
    draws_ = draws;
    clock_.reset();
    for (Stream& stream : streams_) {
      for (Seat& seat : stream.seats) seat.calls = 0;
    }
    log.begin(delays, arrive_, ended);
  }

  void check_finished() const override { ranks_.check_finished(); }

  void annotate(Row& row) const override {
    row.compute_us = clock_.compute_us();
    std::vector<std::int64_t> calls;
    for (const Stream& stream : streams_) {
      const Program::Operation& operation = program_->operations[stream.operation];
      if (row.operations.empty() || row.operations.back().name != operation.name) {
        row.operations.push_back({operation.name,
                                  std::string(name_of(operation.collective.value_or(Collective{}))),
                                  join(plans_.selected(operation), " and ")});
        calls.assign(program_->ranks, 0);
      }
      for (int rank = 0; rank < program_->ranks; ++rank) calls[rank] += stream.seats[rank].calls;
      OperationShare& share = row.operations.back();
      share.calls = std::ranges::max(calls);
      share.busy_us += clock_.busy_us(stream.operation);
      share.exposed_us += clock_.exposed_us(stream.operation);
    }
  }

 private:
  using NodeIndex = Program::NodeIndex;

  /// A node that a rank is at.
  struct Visit {
    NodeIndex node = 0;
    Time since;
    CriticalPath path;
  };
  /// A rank's progress through its role. It computes one thing at a time, first ready first.
  struct Worker {
    std::vector<std::uint16_t> needs;
    std::size_t nodes_left = 0;
    std::vector<NodeIndex> to_compute;
    std::optional<Visit> computing;
  };
  /// A rank in a stream.
  struct Seat {
    std::optional<Comm> comm;
    std::uint32_t calls = 0;  ///< that it has entered in this step
    bool is_inside = false;
    Visit visit;
  };
  struct Stream {
    int operation;
    std::vector<Seat> seats;
    /// For each group, how many ranks have entered the calls that not all have.
    std::vector<std::map<std::uint32_t, int>> entered;
  };

  void arrive(std::uint64_t index) {
    const auto rank = static_cast<int>(index);
    const Program::Role& role = program_->role_of(rank);
    Worker& worker = workers_[rank];
    worker.nodes_left = role.size();
    worker.needs.resize(role.size());
    for (NodeIndex node = 0; node < role.size(); ++node) {
      worker.needs[node] = role[node].needs;
      if (role[node].needs == 0) ready_.push_back(node);
    }
    advance(rank, log.enter(rank));
    log.release();
  }

  void finish(int rank, NodeIndex node, const CriticalPath& path) {
    Worker& worker = workers_[rank];
    for (const NodeIndex next : program_->role_of(rank)[node].next) {
      if (--worker.needs[next] == 0) ready_.push_back(next);
    }
    if (--worker.nodes_left == 0) log.leave(rank, path);
  }

  /// Starts the rank's ready nodes. One that ends at once adds to them, so the stack stays flat.
  void advance(int rank, const CriticalPath path) {
    if (std::exchange(is_advancing_, true)) return;
    const Program::Role& role = program_->role_of(rank);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
    for (std::size_t at = 0; at < ready_.size(); ++at) {
      const NodeIndex index = ready_[at];
      const Program::Node& node = role[index];
      const int group = program_->operations[node.operation].group_of[rank];
      if (group == Program::outside || (node.call < 0 && node.compute == Time{})) {
        finish(rank, index, path);
      } else if (node.call < 0) {
        workers_[rank].to_compute.push_back(index);
      } else {
        enter(rank, group, {index, scheduler_->now(), path});
      }
    }
    ready_.clear();
    is_advancing_ = false;
    compute_next(rank, path);
  }

  void compute_next(int rank, const CriticalPath& path) {
    Worker& worker = workers_[rank];
    if (worker.computing || worker.to_compute.empty()) return;
    const NodeIndex index = worker.to_compute.front();
    worker.to_compute.erase(worker.to_compute.begin());
    const Program::Node& node = program_->role_of(rank)[index];
    double factor = program_->slowness[rank];
    if (program_->jitter > 0) {
      factor *= jitter_factor(program_->jitter, draws_.child(node.draw).child(rank));
    }
    const Time length = factor == 1 ? node.compute : node.compute * factor;
    worker.computing.emplace(Visit{index, scheduler_->now(), path})
        .path.add(Cause::compute, length);
    clock_.set_computing(rank, true, scheduler_->now());
    log.hold();
    scheduler_->after(length, computed_, rank);
  }

  void computed(std::uint64_t index) {
    const auto rank = static_cast<int>(index);
    const Visit visit = std::exchange(workers_[rank].computing, std::nullopt).value_or(Visit{});
    clock_.set_computing(rank, false, scheduler_->now());
    end_visit(rank, visit, visit.path);
    log.release();
  }

  void end_visit(int rank, const Visit& visit, const CriticalPath& path) {
    if (Timeline* timeline = allocation_->context.timeline) {
      const int operation = program_->role_of(rank)[visit.node].operation;
      timeline->ran(rank, program_->operations[operation].name, visit.since);
    }
    finish(rank, visit.node, path);
    advance(rank, path);
  }

  void enter(int rank, int group, const Visit& visit) {
    const Program::Node& node = program_->role_of(rank)[visit.node];
    const int stream = stream_of_[node.operation];
    const std::vector<int>& members = program_->operations[node.operation].groups[group];
    const CallPlan& plan = plans_.of(node.call, group);
    Seat& seat = streams_[stream].seats[rank];
    seat.visit = visit;
    seat.is_inside = true;
    std::map<std::uint32_t, int>& entered = streams_[stream].entered[group];
    if (++entered[++seat.calls] == std::ssize(members)) {
      entered.erase(seat.calls);
      for (const int member : members) {
        const Seat& other = streams_[stream].seats[member];
        if (!other.is_inside || other.calls != seat.calls) continue;
        clock_.begin_communicating(member, node.operation, scheduler_->now());
      }
      if (plan.rehearsal) repeat(stream, members, *plan.rehearsal, visit.path);
    }
    if (plan.rehearsal) return;
    if (!seat.comm) {
      const Comm world(ranks_.endpoint(stream, rank), allocation_->world);
      const bool is_world = &group_within(world.group(), members) == &world.group();
      seat.comm = is_world ? world : world.subgroup(members);
    }
    ranks_.enter(stream, rank, plan.run(*seat.comm), visit.path);
  }

  /// The last rank has entered a call that goes as its rehearsal did.
  void repeat(int stream, const std::vector<int>& members, const CallRecord& rehearsal,
              const CriticalPath& of_last) {
    log.record.messages += rehearsal.messages;
    log.record.bytes_sent += rehearsal.bytes_sent;
    for (std::size_t place = 0; place < members.size(); ++place) {
      CriticalPath& path = streams_[stream].seats[members[place]].visit.path;
      path = of_last;
      path.add(Cause::in_host_links, rehearsal.exits[place]);
      log.hold();
      scheduler_->after(rehearsal.exits[place], repeated_,
                        (static_cast<std::uint64_t>(stream) << 32) | members[place]);
    }
  }

  void repeated(std::uint64_t argument) {
    const auto stream = static_cast<int>(argument >> 32);
    const auto rank = static_cast<int>(argument & UINT32_MAX);
    left(stream, rank, streams_[stream].seats[rank].visit.path);
    log.release();
  }

  void left(int stream, int rank, const CriticalPath& path) override {
    Seat& seat = streams_[stream].seats[rank];
    seat.is_inside = false;
    clock_.end_communicating(rank, streams_[stream].operation, scheduler_->now());
    end_visit(rank, seat.visit, path);
  }

  Allocation* allocation_;
  Scheduler* scheduler_;
  const Program* program_;
  Choice algorithm_;
  Seed seed_;
  Seed draws_;
  CallPlans plans_;
  Ranks ranks_;
  StepClock clock_;
  std::vector<Worker> workers_;
  std::vector<int> stream_of_;  ///< by operation
  std::vector<Stream> streams_;
  /// Of the one rank that is advancing.
  std::vector<NodeIndex> ready_;
  bool is_advancing_ = false;
  MemberHandler<StepPlayer, &StepPlayer::arrive> arrive_{*this};
  MemberHandler<StepPlayer, &StepPlayer::computed> computed_{*this};
  MemberHandler<StepPlayer, &StepPlayer::repeated> repeated_{*this};
};

}  // namespace

std::unique_ptr<Activity> make_step_player(Allocation& allocation, const Program& program,
                                           const Choice& algorithm, Seed seed) {
  return std::make_unique<StepPlayer>(allocation, program, algorithm, seed);
}

}  // namespace collsim
