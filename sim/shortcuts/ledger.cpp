#include "sim/shortcuts/ledger.hpp"

namespace collsim {
namespace {

/// A call is as late as its most delayed resource makes it. Returns what that adds to its doubt.
Time charge(Ledger::Booking& victim, const Ledger::Booking& rival, Time from, Time overlap) {
  double seconds = rival.blocks_others ? (rival.end - from).seconds() * rival.load
                                       : overlap.seconds() * std::min(victim.load, rival.load);
  seconds = std::min<double>(seconds,
                             rival.blocks_others ? rival.work : std::min(victim.work, rival.work));
  // Sharing is fair among messages, so the side with fewer loses more, for as long as the other
  // stays.
  seconds *= std::max(1.0F, rival.rivals / victim.rivals);
  const Time lost = std::min(Time::from_seconds(seconds), rival.end - from);
  victim.lost += lost;
  Account& account = *victim.account;
  // The account may have gone on to a later call, and has paid for the earlier losses of this one.
  const Time more = std::clamp(victim.lost - account.worst, Time{}, lost);
  account.worst += more;
  account.doubt.most += more;
  return more;
}

/// How long a message takes that would need `seconds` alone. While skipped calls last, it gets what
/// they do not use, and at least its fair share among their messages.
double seconds_beside_calls(const Ledger::Page& page, Time from, double seconds, double stripes) {
  for (Time when = from;;) {
    double load = 0;
    double rivals = 0;
    Time change = Time::never();
    const auto add = [&](const Ledger::Booking& call) {
      if (when >= call.end) return;
      change = std::min(change, when < call.begin ? call.begin : call.end);
      if (when < call.begin) return;
      load += call.load;
      rivals += call.rivals;
    };
    add(page.skipped);
    std::ranges::for_each(page.displaced, add);
    const double room = std::max(1 - load, stripes / (stripes + rivals));
    if (change == Time::never() || seconds <= (change - when).seconds() * room)
      return (when - from).seconds() + (seconds / room);
    seconds -= (change - when).seconds() * room;
    when = change;
  }
}

}  // namespace

void Ledger::Crowd::begin_burst() {
  connections = {};
  most_before = std::exchange(most, 1);
}

float Ledger::Crowd::join(std::uint64_t connection, double backlog) {
  connections.add(connection);
  most = std::max(most, std::min(connections.count(), static_cast<float>(backlog)));
  return std::max(most, most_before);
}

Ledger::Ledger(SharedFabric& fabric, const HostGraph& graph, int hosts, int ranks,
               std::vector<Page>& fabric_pages, LinkWatch* watch)
    : Meter(fabric, graph, hosts),
      scheduler_(fabric.context().scheduler),
      pages_(processor_of(ranks)),
      fabric_pages_(&fabric_pages),
      simulated_(ranks),
      watch_(watch) {}

Time Ledger::simulated_doubt() const {
  Time most;
  for (const Account& account : simulated_) most = std::max(most, doubt_of_messages(account));
  return most;
}

/// `from` and `until` limit the part of them that has not been compared yet. `stretched` is a
/// message that gets its share of the resource worked out, which leaves less doubt.
void Ledger::meet(Booking& a, Booking& b, Time from, Time until, const Booking* stretched) {
  from = std::max({from, a.begin, b.begin});
  until = std::min({until, a.end, b.end});
  if (from >= until) return;
  const Time of_a = charge(a, b, from, until - from);
  const Time of_b = charge(b, a, from, until - from);
  // Below this, a rough guess is cheaper and as good.
  constexpr float slight_load = 0.005F;
  const bool is_among_calls = a.account->party >= 0 && b.account->party >= 0 &&
                              a.account != b.account && std::min(a.load, b.load) > slight_load &&
                              !a.blocks_others && !b.blocks_others;
  for (const auto& [victim, lost] : {std::pair(&a, of_a), std::pair(&b, of_b)}) {
    Account& account = *victim->account;
    account.blame += of_a + of_b;
    account.first_blamed = std::min(account.first_blamed, account.call);
    if (is_among_calls) {
      // Between streams, FluidCalls is mostly off by less than a seventh. It cannot tell whether
      // single messages meet always or never.
      account.doubt.remaining += lost * std::max(1.0 / 7, account.waiting);
      if (!std::exchange(account.is_crowded, true)) crowded_.push_back(account.party);
    } else {
      // A call that leaves the resource idle at times can catch up then.
      account.doubt.expected += lost * victim->load;
      account.doubt.remaining += lost * (victim == stretched ? 0.25 * crowd_ : 0.5);
    }
  }
}

void Ledger::begin_step() {
  std::ranges::fill(simulated_, Account{});
}

/// A message that something else holds back stays on its links for longer than it was booked. It is
/// taken to stay as long again as it is overdue.
void Ledger::prolong(Booking& simulated) const {
  const Account& sender = *simulated.account;
  const Time now = scheduler_->now();
  if (simulated.end > now || sender.under_way == 0 || simulated.begin < sender.sending_since)
    return;
  simulated.end = now + (now - simulated.end);
  simulated.begin = now;
}

void Ledger::book_beside(Page& page, Booking booking) {
  const Time now = scheduler_->now();
  meet(booking, page.skipped, {}, Time::never());
  meet(booking, page.simulated, {}, Time::never());
  for (Booking& other : page.displaced) meet(booking, other, {}, Time::never());
  std::erase_if(page.displaced, [now](const Booking& other) { return other.end <= now; });
  if (booking.end < page.skipped.end) {
    page.displaced.push_back(booking);
    return;
  }
  if (const Booking& earlier = page.skipped;
      earlier.end > now && earlier.account != booking.account) {
    page.displaced.push_back(earlier);
  } else if (earlier.end > now) {
    // Calls in a row are booked ahead of time, and count as one.
    const auto busy = [](const Booking& each) {
      return each.load * (each.end - each.begin).seconds();
    };
    const double seconds = busy(earlier) + busy(booking);
    booking.begin = std::min(booking.begin, earlier.begin);
    booking.work += earlier.work;
    booking.load =
        static_cast<float>(std::min(1.0, seconds / (booking.end - booking.begin).seconds()));
  }
  page.skipped = booking;
}

double Ledger::take_stretch() {
  const double alone = std::exchange(alone_, 0);
  const double beside_calls = std::exchange(beside_calls_, 0);
  return beside_calls > alone && fabric().estimates_delays() ? beside_calls / alone : 1;
}

double Ledger::moves(const PairKey& ends, std::span<const Route::Hop> hops, double bytes) {
  Meter::moves(ends, hops, bytes);
  return take_stretch();
}

double Ledger::sends(const PairKey& ends, const Transfer& transfer, int stripes) {
  stripes_ = static_cast<float>(stripes);
  watched_.clear();
  if (fabric().may_become_predictable()) Meter::sends(ends, transfer, stripes);
  stripes_ = 1;
  const double stretch = take_stretch();
  if (stretch == 1) return 1;
  // The watch is about to count the added bytes, which are not the job's.
  for (const auto& [link, seconds] : watched_) watch_->count_skipped(link, seconds * (1 - stretch));
  return stretch;
}

/// Simulated messages count as taking turns, each at the resource's whole rate.
void Ledger::use(const PairKey& ends, ResourceId resource, double seconds) {
  if (watch_ != nullptr && resource < 0) watched_.emplace_back(~resource, seconds);
  if (is_ample(resource)) return;
  Page& page = page_of(resource);
  Booking& own = page.simulated;
  const Time now = scheduler_->now();
  Account& account = simulated_[ends.from];
  if (own.end <= now) page.crowd.begin_burst();
  if (own.end <= now || own.account != &account) {
    own.lost = account.worst = {};
    own.begin = now;
    own.end = std::max(own.end, now);
  }
  const Time from = own.end;
  own.end += Time::from_seconds(seconds);
  own.load = 1;
  const bool is_link = resource < processor_of(0);
  crowd_ = is_link && seconds > 0
               ? page.crowd.join(connection(), (own.end - now).seconds() / seconds)
               : 1;
  if (is_link) alone_ = std::max(alone_, seconds * crowd_);
  own.rivals = std::max(stripes_, crowd_);
  own.blocks_others = blocks_others(ends, resource);
  own.account = &account;
  // The crowd moves together, whoever's turn it is.
  const Time begin = std::max(now, from - Time::from_seconds(seconds * (crowd_ - 1)));
  if (page.skipped.end <= begin) return;
  const Booking* stretched = is_link ? &own : nullptr;
  meet(own, page.skipped, from, own.end, stretched);
  for (Booking& other : page.displaced) meet(own, other, from, own.end, stretched);
  if (is_link) {
    beside_calls_ =
        std::max(beside_calls_, seconds_beside_calls(page, begin, seconds * crowd_, own.rivals));
  }
}

}  // namespace collsim
