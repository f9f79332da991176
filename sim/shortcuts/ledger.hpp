#pragma once

#include "sim/shortcuts/meter.hpp"

namespace collsim {

/// What traffic that met other traffic may have got wrong in a step, since neither felt the other.
struct Account {
  /// The time that it may have lost.
  Time doubt;
  /// How much of that has been added to its calls, or to its messages' paths.
  Time added;
  /// The doubt, and the time that it may have cost others.
  Time blame;
  /// The part of `doubt` that its latest call has on one resource.
  Time worst;
  /// Of its calls: the latest, and the first with any blame.
  std::int64_t call = 0;
  std::int64_t first_blamed = INT64_MAX;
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
    Time lost{};
  };
  struct Page {
    /// The one that ends last, and those that it has displaced.
    Booking skipped;
    std::vector<Booking> displaced;
    Booking simulated;
  };

  /// All jobs share the fabric's pages.
  Ledger(SharedFabric& fabric, const HostGraph& graph, int hosts, int ranks,
         std::vector<Page>& fabric_pages);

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
  Time simulated_doubt() const { return std::ranges::max(simulated_, {}, &Account::doubt).doubt; }
  void shipped(int rank, int /*lanes*/) override {
    Account& account = simulated_[rank];
    if (account.under_way++ == 0) account.sending_since = scheduler_->now();
  }
  void drained(int rank) override { --simulated_[rank].under_way; }
  Time take_doubt(int rank) override {
    Account& account = simulated_[rank];
    return account.doubt - std::exchange(account.added, account.doubt);
  }
  void begin_step();

  void sends(const PairKey& ends, const Transfer& transfer, int stripes) override;

 private:
  Page& page_of(ResourceId resource) {
    if (resource >= 0) return pages_[resource];
    if (std::cmp_greater_equal(~resource, fabric_pages_->size()))
      fabric_pages_->resize(~resource + 1);
    return (*fabric_pages_)[~resource];
  }
  void prolong(Booking& simulated) const;
  void book_beside(Page& page, Booking booking) const;
  void use(const PairKey& ends, ResourceId resource, double seconds) override;

  const Scheduler* scheduler_;
  std::vector<Page> pages_;
  std::vector<Page>* fabric_pages_;
  std::vector<Account> simulated_;  ///< by sender
  float stripes_ = 1;
};

}  // namespace collsim
