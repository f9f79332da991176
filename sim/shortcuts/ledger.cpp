#include "sim/shortcuts/ledger.hpp"

namespace collsim {
namespace {

/// A call is as late as its most delayed resource makes it. Returns what that adds to its doubt.
Time charge(Ledger::Booking& victim, const Ledger::Booking& rival, Time from, double seconds) {
  // Sharing is fair among messages, so the side with fewer loses more, for as long as the other
  // stays.
  seconds *= std::max(1.0F, rival.rivals / victim.rivals);
  victim.lost += std::min(Time::from_seconds(seconds), rival.end - from);
  Account& account = *victim.account;
  const Time more = std::max(Time{}, victim.lost - account.worst);
  account.worst += more;
  account.doubt += more;
  return more;
}

/// `from` and `until` limit the part of them that has not been compared yet.
void meet(Ledger::Booking& a, Ledger::Booking& b, Time from, Time until) {
  from = std::max({from, a.begin, b.begin});
  until = std::min({until, a.end, b.end});
  if (from >= until) return;
  const double seconds = (until - from).seconds() * std::min(a.load, b.load);
  const Time both = charge(a, b, from, seconds) + charge(b, a, from, seconds);
  for (Account* account : {a.account, b.account}) {
    account->blame += both;
    account->first_blamed = std::min(account->first_blamed, account->call);
  }
}

}  // namespace

Ledger::Ledger(SharedFabric& fabric, const HostGraph& graph, int hosts, int ranks,
               std::vector<Page>& fabric_pages)
    : Meter(fabric, graph, hosts),
      scheduler_(fabric.context().scheduler),
      pages_(processor_of(ranks)),
      fabric_pages_(&fabric_pages),
      simulated_(ranks) {}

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

void Ledger::book_beside(Page& page, Booking booking) const {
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
    booking.load =
        static_cast<float>(std::min(1.0, seconds / (booking.end - booking.begin).seconds()));
  }
  page.skipped = booking;
}

void Ledger::sends(const PairKey& ends, const Transfer& transfer, int stripes) {
  stripes_ = static_cast<float>(stripes);
  if (fabric().may_become_predictable()) Meter::sends(ends, transfer, stripes);
  stripes_ = 1;
}

/// Simulated messages count as taking turns, each at the resource's whole rate.
void Ledger::use(const PairKey& ends, ResourceId resource, double seconds) {
  if (is_ample(resource)) return;
  Page& page = page_of(resource);
  Booking& own = page.simulated;
  const Time now = scheduler_->now();
  Account& account = simulated_[ends.from];
  if (own.end <= now || own.account != &account) {
    own.lost = account.worst = {};
    own.begin = now;
    own.end = std::max(own.end, now);
  }
  const Time from = own.end;
  own.end += Time::from_seconds(seconds);
  own.load = 1;
  own.rivals = stripes_;
  own.account = &account;
  if (page.skipped.end <= from) return;
  meet(own, page.skipped, from, own.end);
  for (Booking& other : page.displaced) meet(own, other, from, own.end);
}

}  // namespace collsim
