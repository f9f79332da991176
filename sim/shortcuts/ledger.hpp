#pragma once

#include "sim/explain/link_watch.hpp"
#include "sim/shortcuts/meter.hpp"

namespace collsim {

/// The time that traffic may have lost to traffic that it did not feel in full.
struct Doubt {
  void add(const Doubt& other, std::int64_t times) {
    most += {other.most.ps * times};
    remaining += {other.remaining.ps * times};
    expected += {other.expected.ps * times};
  }

  Time most;
  /// What it is likely to come to, but for the part that FluidCalls works out.
  Time expected;
  /// How wrong those two estimates may be.
  Time remaining;
};

/// What a group's skipped calls, or a rank's simulated messages, may have got wrong in a step.
struct Account {
  Doubt doubt;
  /// Of the expected delay, what its calls have been given. Of a rank: its messages' paths.
  Time added;
  /// The doubt, and the time that it may have cost others.
  Time blame;
  /// The part of `doubt` that its latest call has on one resource.
  Time worst;
  /// Of its calls: the latest, and the first with any blame.
  std::int64_t call = 0;
  std::int64_t first_blamed = INT64_MAX;
  /// Of a group whose delays are worked out: its number, and whether its present calls have met
  /// those of another.
  int party = -1;
  bool is_crowded = false;
  /// The share of its latest call that is spent waiting for single messages.
  double waiting = 0;
  /// Of a rank: its messages that are under way, and since when there have been any.
  int under_way = 0;
  Time sending_since;
};

/// Who is on each resource and until when, for skipped calls and for simulated messages.
class Ledger final : public Meter {
 public:
  struct Booking {
    Time begin;
    Time end;
    /// The share of that time for which the resource is busy, and how many messages then compete.
    float load = 0;
    float rivals = 1;
    Account* account = nullptr;
    bool blocks_others = false;
    /// The seconds for which it needs the resource. Where ranks wait for a late one, that is far
    /// less than `load` suggests.
    float work = INFINITY;
    Time lost{};
  };
  /// The simulated messages that compete on a resource. Those that start together are not yet known
  /// to the first of them, so it expects as many as there were the last time.
  struct Crowd {
    void begin_burst();
    /// `backlog` is the work that waits, in lengths of this message. Returns how many compete.
    float join(std::uint64_t connection, double backlog);

    ConnectionCount connections;
    float most = 1;
    float most_before = 1;
  };
  struct Page {
    /// The one that ends last, and those that it has displaced.
    Booking skipped;
    std::vector<Booking> displaced;
    Booking simulated;
    Crowd crowd;
  };

  /// All jobs share the fabric's pages. `watch` may be null.
  Ledger(SharedFabric& fabric, const HostGraph& graph, int hosts, int ranks,
         std::vector<Page>& fabric_pages, LinkWatch* watch);

  /// For a call that is skipped.
  void book(ResourceId resource, const Booking& booking) {
    Page& page = page_of(resource);
    if (page.simulated.account != nullptr && resource < processor_of(0)) prolong(page.simulated);
    if (page.skipped.end <= std::min(booking.begin, scheduler_->now()) &&
        page.simulated.end <= booking.begin) {
      page.skipped = booking;
    } else {
      book_beside(page, booking);
    }
  }
  /// Of the rank whose simulated messages have the most.
  Time simulated_doubt() const;
  void shipped(int rank, int /*lanes*/) override {
    Account& account = simulated_[rank];
    if (account.under_way++ == 0) account.sending_since = scheduler_->now();
  }
  void drained(int rank) override { --simulated_[rank].under_way; }
  Time take_doubt(int rank) override {
    Account& account = simulated_[rank];
    const Time doubt = doubt_of_messages(account);
    return doubt - std::exchange(account.added, doubt);
  }
  void begin_step();
  /// The parties that have become crowded since this was last asked.
  std::vector<int> take_crowded() { return std::exchange(crowded_, {}); }

  double moves(const PairKey& ends, std::span<const Route::Hop> hops, double bytes) override;
  double sends(const PairKey& ends, const Transfer& transfer, int stripes) override;

 private:
  Page& page_of(ResourceId resource) {
    if (resource >= 0) return pages_[resource];
    if (std::cmp_greater_equal(~resource, fabric_pages_->size()))
      fabric_pages_->resize(~resource + 1);
    return (*fabric_pages_)[~resource];
  }
  void prolong(Booking& simulated) const;
  Time doubt_of_messages(const Account& account) const {
    return fabric().estimates_delays() ? account.doubt.remaining : account.doubt.most;
  }
  void meet(Booking& a, Booking& b, Time from, Time until, const Booking* stretched = nullptr);
  void book_beside(Page& page, Booking booking);
  double take_stretch();
  void use(const PairKey& ends, ResourceId resource, double seconds) override;

  const Scheduler* scheduler_;
  std::vector<Page> pages_;
  std::vector<Page>* fabric_pages_;
  std::vector<Account> simulated_;  ///< by sender
  LinkWatch* watch_;
  std::vector<int> crowded_;
  /// Of the bytes that are being booked: the stripes of their message, their longest time on a
  /// resource alone and beside skipped calls, and for the watch their time on each link.
  float stripes_ = 1;
  float crowd_ = 1;
  double alone_ = 0;
  double beside_calls_ = 0;
  std::vector<std::pair<int, double>> watched_;
};

}  // namespace collsim
