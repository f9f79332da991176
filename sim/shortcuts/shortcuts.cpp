#include "sim/shortcuts/shortcuts.hpp"

#include "sim/shortcuts/likeness.hpp"
#include "sim/shortcuts/limits.hpp"
#include "sim/shortcuts/mirror.hpp"

namespace collsim {
namespace {

/// Parts of a step's time, for the guesses of one party.
constexpr std::int64_t parts_for_guesses = 200;
constexpr std::int64_t parts_for_rough_guesses = 10;
/// Of calls in a row, so many are booked one by one, and the rest together.
constexpr std::int64_t booked_singly = 3;
/// A group is compared with so many others.
constexpr std::size_t most_comparisons = 16;

}  // namespace

Shortcuts::Shortcuts(SharedShortcuts& shared, int job, Seating seating, bool has_company,
                     LinkWatch* watch)
    : shared_(&shared),
      job_(job),
      stage_(shared.fabric, std::move(seating)),
      watch_(watch),
      fluid_calls_(*shared.fabric.context().scheduler) {
  const Seating& own = stage_.seating();
  if (has_company && shared.bans->attempts < most_attempts) {
    ledger_.emplace(shared.fabric, *own.graph, static_cast<int>(own.hosts.size()), own.ranks,
                    shared.fabric_pages, watch);
  }
}

Shortcuts::Party& Shortcuts::add_party(int operation, const Group& group) {
  const int per_host = stage_.seating().host.ranks;
  bool uses_fabric = false;
  for (int place = 0; place < group.size() && !uses_fabric; ++place) {
    uses_fabric = group.world_rank(place) / per_host != group.world_rank(0) / per_host;
  }
  const Bans& bans = *shared_->bans;
  const auto ban = bans.from_call.find({job_, operation, group.world_rank(0)});
  std::int64_t banned_from = ban == bans.from_call.end() ? INT64_MAX : ban->second;
  if (only_books_ || bans.attempts >= most_attempts) banned_from = 0;
  return parties_.emplace_back(&group, operation, uses_fabric, banned_from,
                               group.size() < stage_.seating().ranks && watch_ == nullptr);
}

bool Shortcuts::allows(const Party& party, std::int64_t call) const {
  if (call >= party.banned_from) return false;
  // A timeline shows every message between hosts, and the first few calls inside them.
  constexpr int calls_shown = 2;
  if (stage_.seating().context.timeline != nullptr)
    return !party.uses_fabric && call >= calls_shown;
  const SharedFabric& fabric = shared_->fabric;
  // Queues can only be watched on the job's own network.
  return !party.uses_fabric ||
         (fabric.is_predictable() && (!fabric.has_packets() || watch_ == nullptr));
}

Shortcuts::Party::Binding& Shortcuts::bind(Party& party, const Script& script) {
  if (const int version = shared_->fabric.context().fabric->version();
      std::exchange(version_, version) != version) {
    for (Party& each : parties_) {
      each.bindings.clear();
      each.latest = {};
      each.series.resources = {};
      each.series.loads = {};
    }
    known_.clear();
  }
  if (party.latest.first == &script) return *party.latest.second;
  Party::Binding& binding = party.bindings[&script];
  party.latest = {&script, &binding};
  if (binding.call != nullptr) return binding;
  std::vector<std::unique_ptr<KnownCall>>& known = known_[&script];
  for (const auto& call : std::span(known).last(std::min(known.size(), most_comparisons))) {
    if (call->is_new()) continue;
    std::optional<Likeness> likeness =
        likeness_of(stage_, call->rehearsal(), *party.group, watch_ != nullptr);
    if (!likeness) continue;
    const double difference = likeness->latency_difference;
    if (difference == 0) return binding = {call.get(), std::move(likeness->resources)};
    if (party.tolerates_latency &&
        (binding.call == nullptr || difference < binding.latency_difference)) {
      binding = {call.get(), std::move(likeness->resources), difference};
    }
  }
  if (binding.call != nullptr) return binding;
  known.push_back(
      std::make_unique<KnownCall>(stage_, script, *party.group, ledger_ || watch_ != nullptr));
  binding.call = known.back().get();
  binding.call->rehearsal().is_rough = may_be_rough(party);
  return binding;
}

void Shortcuts::book_loads(Party& party, Party::Binding& binding, std::int64_t calls,
                           auto span_of) {
  if (binding.resources.empty()) {
    for (const Footprint::Use& use : binding.call->rehearsal().footprint().uses()) {
      binding.resources.push_back(use.resource);
    }
  }
  const std::vector<KnownCall::Load>& loads = binding.call->loads();
  party.account.worst = {};
  for (std::size_t index = 0; index < loads.size(); ++index) {
    const KnownCall::Load& load = loads[index];
    const ResourceId resource = binding.resources[index];
    const double seconds = load.seconds * static_cast<double>(calls);
    if (watch_ != nullptr && resource < 0) watch_->count_skipped(~resource, seconds);
    if (!ledger_ || load.is_ample) continue;
    const auto [begin, busy_from, end] = span_of(load, index);
    if (begin >= end) continue;
    const double share = std::min(1.0, seconds / (end - busy_from).seconds());
    ledger_->book(resource, {begin, end, static_cast<float>(share), load.rivals, &party.account,
                             load.blocks_others, static_cast<float>(seconds)});
  }
}

void Shortcuts::book(Party& party, Party::Binding& binding, const Take& take,
                     std::span<const Time> arrivals, Time last) {
  if (!ledger_ && watch_ == nullptr) return;
  const Time first = std::ranges::min(arrivals);
  book_loads(party, binding, 1, [&](const KnownCall::Load& load, std::size_t index) {
    // No message leaves before its sender has entered, or is under way after either end has left.
    Time begin = load.from < 0 ? first : arrivals[load.from];
    Time end = last + std::min(load.from < 0 ? take.length : take.outcome.exits[load.from],
                               load.to < 0 ? take.length : take.outcome.exits[load.to]);
    if (!take.spans.empty()) {
      begin = std::max(begin, last + take.spans[index].first);
      end = std::min(end, last + take.spans[index].second);
    }
    return std::array{begin, std::max(begin, std::min(last, end - Time{1})), end};
  });
}

/// Where calls are known to meet, the least shift may decide who meets whom. It also decides which
/// of the tenants' flows a call meets, and that evens out only in a long step.
bool Shortcuts::may_guess(const Party& party) const {
  constexpr std::int64_t messages_of_long_step = 500'000;
  const SharedFabric& fabric = shared_->fabric;
  return (shared_->bans->attempts == 0 || shared_->bans->evens_out || fits_exits(party)) &&
         (fabric.may_become_predictable() || fabric.rehearsed_messages() > messages_of_long_step);
}

/// A scenario that accepts much doubt gets rough rehearsals, and few, where they are costly.
bool Shortcuts::may_be_rough(const Party& party) const {
  constexpr double much_doubt = 0.1;
  constexpr int large_group = 128;
  const bool is_in_a_hurry = most_messages.value_or(INT64_MAX) <= messages_of_minutes;
  return (most_doubt >= much_doubt || is_in_a_hurry) && party.group->size() >= large_group;
}

const Take* Shortcuts::take_on_credit(Party& party, const Script& script,
                                      std::span<const Time> arrivals, Time& credit) {
  const Party::Binding& binding = bind(party, script);
  const Take* take = binding.call->take(arrivals, credit);
  if (take == nullptr || binding.latency_difference == 0) return take;
  const Time doubt{static_cast<std::int64_t>(take->outcome.path[static_cast<int>(Cause::latency)] *
                                             binding.latency_difference)};
  if (KnownCall::spend(credit, doubt)) return take;
  party.tolerates_latency = false;
  party.bindings.erase(&script);
  party.latest = {};
  return bind(party, script).call->take(arrivals, credit);
}

bool Shortcuts::affords_exits(Party& party, const Take& take, std::span<const Time> arrivals,
                              Time last, Time earned) {
  // Without credit, only a take with all but equal arrivals is used.
  if (earned == Time{}) return true;
  const Time doubt = take.doubt_of_exits(arrivals, last);
  if (party.unfitted + doubt > earned) return false;
  party.unfitted += doubt;
  return true;
}

const Take* Shortcuts::skip(Party& party, const Script& script, std::int64_t call,
                            std::span<Time> times) {
  const auto last_place = static_cast<int>(std::ranges::max_element(times) - times.begin());
  const Time last = times[last_place];
  const std::int64_t parts = may_be_rough(party) ? parts_for_rough_guesses : parts_for_guesses;
  const Time earned{may_guess(party) ? std::max(last - last_arrival_, least_length_).ps / parts
                                     : 0};
  Time credit = earned - party.guessed;
  const Take* take = take_on_credit(party, script, times, credit);
  Party::Binding& binding = bind(party, script);
  if (take != nullptr && (fits_exits(party) || !affords_exits(party, *take, times, last, earned)))
    take = binding.call->fit(*take, times);
  party.guessed = earned - credit;
  party.account.call = call;
  if (take == nullptr || binding.call->is_erratic()) {
    fail(party);
    return nullptr;
  }
  if (!std::exchange(party.is_in_series, true)) {
    party.series = {.begin = last};
    party.account.is_crowded = false;
  }
  skipped_exits_ += std::ssize(times);
  may_gain_by_care_ = may_gain_by_care_ || (party.group->node_count() == 1 && !take->fits(times));
  party.saved += take->outcome.messages + take->outcome.skipped_packets.packets;
  const CriticalPath& path = take->outcome.path;
  const float waiting =
      path[static_cast<int>(Cause::latency)] + path[static_cast<int>(Cause::launch)];
  party.series.streaming += take->length - Time{static_cast<std::int64_t>(waiting)};
  party.account.waiting = waiting / static_cast<double>(std::max(take->length, Time{1}).ps);
  if (++party.series.calls <= booked_singly) {
    const Doubt before = party.account.doubt;
    book(party, binding, *take, times, last);
    party.doubt_of_call = party.account.doubt;
    party.doubt_of_call.add(before, -1);
    party.booked_until = last + take->length;
  }
  party.exit_swap = take->swap_for(times, last_place);
  for (std::size_t place = 0; place < times.size(); ++place) {
    times[place] = last + std::max(Time{}, take->outcome.exits[place]);
  }
  std::swap(times[party.exit_swap.one], times[party.exit_swap.other]);
  return take;
}

void Shortcuts::end_series(Party& party, const Script& script, std::span<const Time> exits) {
  party.is_in_series = false;
  if (!ledger_ && watch_ == nullptr) return;
  Party::Binding& binding = bind(party, script);
  FluidCalls::Series& series = party.series;
  series.end = std::ranges::max(exits);
  if (series.calls > booked_singly) book_rest(party, binding, exits);
  if (!ledger_ || party.account.party < 0) return;
  series.resources = binding.resources;
  series.loads = binding.call->loads();
  // A call that has been delayed outlasts its booking.
  if (!party.account.is_crowded && fluid_calls_.is_in_the_way_of(series)) {
    party.account.is_crowded = true;
    fluid_calls_.add(series, party.delay);
  }
  for (const int index : ledger_->take_crowded()) {
    fluid_calls_.add(parties_[index].series, parties_[index].delay);
  }
}

Shortcuts::Delay Shortcuts::take_delay(Party& party) {
  const Doubt& doubt = party.account.doubt;
  return {std::exchange(party.delay, {}) + doubt.expected -
              std::exchange(party.account.added, doubt.expected),
          doubt.remaining - std::exchange(party.doubt_on_paths, doubt.remaining)};
}

void Shortcuts::book_rest(Party& party, Party::Binding& binding, std::span<const Time> exits) {
  const std::int64_t calls = party.series.calls - booked_singly;
  party.account.doubt.add(party.doubt_of_call, calls);
  party.account.blame += Time{party.doubt_of_call.most.ps * calls};
  const Time last_exit = party.series.end;
  book_loads(party, binding, calls, [&](const KnownCall::Load& load, std::size_t /*index*/) {
    return std::array{party.booked_until, party.booked_until,
                      std::min(load.from < 0 ? last_exit : exits[load.from],
                               load.to < 0 ? last_exit : exits[load.to])};
  });
}

void Shortcuts::fail(Party& party) const {
  party.account.blame = Time{Time::limit_ps};
  party.account.first_blamed = 0;
  on_failure();
}

const Take* Shortcuts::take_whole(Party& party, const Script& script,
                                  std::span<const Time> arrivals, bool will_repeat) {
  KnownCall& known = *bind(party, script).call;
  const auto [first, last] = std::ranges::minmax(arrivals);
  // Two hosts cannot say which links the others use.
  if (known.is_new() && first == last && !ledger_ && watch_ == nullptr && !stage_.plays_in_full()) {
    if (auto mirrored = play_mirrored(shared_->fabric, stage_.seating(), script, *party.group)) {
      known.keep(std::move(*mirrored), {});
    }
  }
  if (known.is_new() && !will_repeat && !known.rehearsal().has_long_loop()) return nullptr;
  Time no_credit;
  const Take* take = known.take(arrivals, no_credit);
  // The next attempt says why, on the job's own network.
  if (take == nullptr) fail(party);
  return take;
}

std::optional<CallRecord> Shortcuts::skip_whole(Party& party, const Script& script,
                                                std::span<const Time> arrivals, bool will_repeat) {
  const Take* take = take_whole(party, script, arrivals, will_repeat);
  if (take == nullptr) return std::nullopt;
  const Time last = std::ranges::max(arrivals);
  book(party, bind(party, script), *take, arrivals, last);
  CallRecord record = take->outcome;
  for (std::size_t rank = 0; rank < arrivals.size(); ++rank) {
    record.arrivals[rank] = arrivals[rank];
    record.exits[rank] = std::max(arrivals[rank], last + record.exits[rank]);
  }
  return record;
}

std::optional<Time> Shortcuts::last_exit(Party& party, const Script& script,
                                         std::span<const Time> arrivals) {
  const Take* take = take_whole(party, script, arrivals, true);
  if (take == nullptr) return std::nullopt;
  return std::ranges::max(arrivals) + take->length;
}

void Shortcuts::begin_step(Time last_arrival, Time expected) {
  // Cost formulas can be several times too high.
  least_length_ = {expected.ps / 4};
  last_arrival_ = last_arrival;
  // Beside tenants, changing faults, other jobs or packets, a second attempt would cost more than
  // care does.
  takes_care_ = shared_->bans->takes_care || (has_handovers && !shared_->fabric.is_quiet());
  skipped_exits_ = 0;
  may_gain_by_care_ = false;
  if (ledger_) ledger_->begin_step();
  for (int index = 0; Party & party : parties_) {
    party.account = {};
    if (shared_->fabric.estimates_delays()) party.account.party = index++;
    party.guessed = party.unfitted = party.doubt_on_paths = party.delay = {};
    party.saved = 0;
  }
}

}  // namespace collsim
