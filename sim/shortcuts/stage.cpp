#include "sim/shortcuts/stage.hpp"

namespace collsim {
namespace {

/// One call on a stage.
class Performance final : private Ranks::Listener {
 public:
  Performance(const RankContext& context, const Seating& seating, const Script& script,
              const Cast& cast, Observer* observer, std::vector<int>& index_of_seat)
      : log(context),
        script_(&script),
        cast_(&cast),
        index_of_seat_(&index_of_seat),
        ranks_(context, seating.ranks, seating.host.costs.rendezvous, log, *this) {
    ranks_.rehearse_with(observer, cast.redirection);
    ranks_.add_communicator(script.element_size, script.label);
    for (int index = 0; index < std::ssize(cast.seats); ++index) {
      index_of_seat[cast.seats[index]] = index;
      ranks_.endpoint(0, cast.seats[index]);
    }
  }

  /// Returns whether the call has ended well.
  bool run(Scheduler& scheduler, const std::vector<Time>& delays) {
    scheduler_ = &scheduler;
    log.begin(delays, arrive_, end_);
    scheduler.run_until(Time::never());
    if (!has_ended_ || log.record.abort_reason || !log.all_have_left()) return false;
    ranks_.check_finished();
    return true;
  }

  CallLog log;

 private:
  void arrive(std::uint64_t index) {
    const int seat = cast_->seats[index];
    const Comm comm(ranks_.endpoint(0, seat), *cast_->group, cast_->places[index]);
    ranks_.enter(0, seat, script_->run(comm), log.enter(static_cast<int>(index)));
    log.release();
  }
  void left(int /*communicator*/, int rank, const CriticalPath& path) override {
    log.leave((*index_of_seat_)[rank], path);
  }
  void end(std::uint64_t /*unused*/) {
    has_ended_ = true;
    scheduler_->pause();
  }

  const Script* script_;
  const Cast* cast_;
  std::vector<int>* index_of_seat_;
  Scheduler* scheduler_ = nullptr;
  Ranks ranks_;
  bool has_ended_ = false;
  MemberHandler<Performance, &Performance::arrive> arrive_{*this};
  MemberHandler<Performance, &Performance::end> end_{*this};
};

}  // namespace

Cast Cast::of(const Group& group) {
  Cast cast{.group = &group, .seats = {}, .places = {}};
  for (int place = 0; place < group.size(); ++place) {
    cast.seats.push_back(group.world_rank(place));
    cast.places.push_back(place);
  }
  return cast;
}

struct Stage::Models {
  Models(std::shared_ptr<SharedFabric::Twin> shared, const Seating& seating)
      : twin(std::move(shared)),
        links(twin->scheduler, seating.graph->layout(), static_cast<int>(seating.hosts.size())),
        processors(twin->scheduler, links, seating.host.costs, seating.ranks),
        interconnect(twin->context, *twin->network, links, seating.host, seating.hosts,
                     seating.ranks),
        context(seating.context),
        index_of_seat(seating.ranks) {
    context.scheduler = &twin->scheduler;
    context.interconnect = &interconnect;
    context.processors = &processors;
    context.timeline = nullptr;
  }

  std::shared_ptr<SharedFabric::Twin> twin;
  DeviceLinks links;
  Processors processors;
  Interconnect interconnect;
  RankContext context;
  std::vector<int> index_of_seat;
};

Stage::Stage(SharedFabric& fabric, Seating seating)
    : fabric_(&fabric), seating_(std::move(seating)) {}

Stage::~Stage() = default;

Stage::Models& Stage::models() {
  const std::shared_ptr<SharedFabric::Twin>& twin = fabric_->twin();
  if (!models_ || models_->twin != twin) models_ = std::make_unique<Models>(twin, seating_);
  return *models_;
}

const RankContext& Stage::context() {
  return models().context;
}

std::optional<Outcome> Stage::play(const Script& script, const Cast& cast,
                                   std::span<const Time> arrivals, Observer* observer,
                                   LinkTap* tap) {
  Models& own = models();
  Scheduler& scheduler = own.twin->scheduler;
  const Network& network = *own.twin->network;
  const auto [first, last] = std::ranges::minmax(arrivals);
  // Transports remember how long they have been idle, so their clock keeps up with the job's.
  if (fabric_->has_packets() && first > scheduler.now()) scheduler.run_until(first);
  std::vector<Time> delays;
  delays.reserve(arrivals.size());
  for (const Time arrival : arrivals) delays.push_back(arrival - first);
  last_arrival_ = scheduler.now() + (last - first);
  const PacketCounters before = network.counters().value_or(PacketCounters{});

  own.links.set_tap(tap);
  own.processors.queue_kernels(script.issue);
  Performance performance(own.context, seating_, script, cast, observer, own.index_of_seat);
  const bool has_ended = performance.run(scheduler, delays);
  own.links.set_tap(nullptr);
  if (!has_ended) {
    own.twin->is_spoilt = true;
    return std::nullopt;
  }
  Outcome outcome = std::move(performance.log.record);
  fabric_->count_rehearsed(outcome.messages);
  for (Time& arrival : outcome.arrivals) arrival = arrival - last_arrival_;
  for (Time& exit : outcome.exits) exit = exit - last_arrival_;
  if (script.issue) outcome.queue_wait = own.processors.end_queue();
  outcome.skipped_packets = network.counters().value_or(PacketCounters{});
  outcome.skipped_packets.add(before, -1);
  // No stale alarm may outlive these models. Those of transports wait for the next call.
  if (!fabric_->has_packets()) scheduler.run_until(Time::never());
  return outcome;
}

}  // namespace collsim
