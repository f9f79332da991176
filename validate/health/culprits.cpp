#include "validate/health/culprits.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <set>

#include "topologies/hostlist.hpp"

namespace collsim::health {
namespace {

using Runs = std::vector<std::size_t>;

/// Sets of hosts that do well among themselves. They stand in for racks if every host is in one,
/// since no host can then be at fault. They have no names but their first hosts'.
Racks islands_of(std::span<const Site> sites, const std::vector<bool>& is_bad) {
  std::map<std::string, std::size_t> numbers;
  for (const Site& site : sites) {
    for (const std::string& host : site.hosts) numbers.try_emplace(host, numbers.size());
  }
  boost::disjoint_sets_with_storage<> sets(numbers.size());
  std::set<std::string> joined;
  for (std::size_t run = 0; run < sites.size(); ++run) {
    const Names& hosts = sites[run].hosts;
    if (is_bad[run] || hosts.size() < 2) continue;
    for (const std::string& host : hosts) sets.union_set(numbers[hosts[0]], numbers[host]);
    joined.insert(hosts.begin(), hosts.end());
  }
  if (joined.size() < numbers.size()) return {};
  std::map<std::size_t, std::string> names;
  Racks islands;
  for (const auto& [host, number] : numbers) {
    islands[host] = names.try_emplace(sets.find_set(number), "of " + host).first->second;
  }
  return islands;
}

/// A cover of the bad runs by parts.
class Cover {
 public:
  Cover(std::span<const Site> sites, const std::vector<bool>& is_bad, const Racks& racks)
      : sites_(sites),
        is_bad_(&is_bad),
        parts_(parts_of(sites, racks)),
        bad_(parts_.size()),
        candidates_in_(sites.size()),
        covers_(sites.size()),
        bad_share_(static_cast<double>(std::ranges::count(is_bad, true)) /
                   static_cast<double>(sites.size())),
        hosts_(std::ranges::count(parts_, Part::Kind::host, &Part::kind)) {
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      std::ranges::copy_if(parts_[part].runs, std::back_inserter(bad_[part]),
                           [&](std::size_t run) { return is_bad[run]; });
      if (!accounts_for(part, bad_[part])) continue;
      for (const std::size_t run : bad_[part]) candidates_in_[run].push_back(part);
    }
    // The part with the most bad runs may have them by chance, as the partner of two culprits.
    constexpr std::size_t openings = 8;
    std::vector<Entry> entries = candidates();
    std::ranges::sort(entries, std::greater{});
    std::optional<std::pair<Cost, std::size_t>> best;
    for (const Entry& entry : std::span(entries).first(std::min(openings, entries.size()))) {
      choose(entry.part(), entries);
      if (!best || cost() < best->first) best = {cost(), entry.part()};
    }
    if (best) choose(best->second, entries);
    // Faults that strike anywhere can always be laid on enough hosts.
    const auto fitful = std::ranges::count_if(chosen_, [&](auto part) { return good(part) > 0; });
    if (static_cast<std::size_t>(fitful) > std::max<std::size_t>(2, hosts_ / 8)) {
      drop_if([&](std::size_t part) { return good(part) > 0 && !is_beyond_chance(part); });
    }
  }

  std::vector<Culprit> culprits() const {
    std::vector<Culprit> all;
    for (const std::size_t part : chosen_) {
      Runs own = bad_[part];
      std::erase_if(own, [&](std::size_t run) { return covers_[run] > 1; });
      Culprit& culprit = all.emplace_back(Culprit{parts_[part], bad_[part], own});
      if (culprit.part.kind > Part::Kind::nic) continue;
      for (const std::size_t other : candidates_in_[own.front()]) {
        const bool is_as_likely = other != part && parts_[other].kind == culprit.part.kind &&
                                  bad_share_of(other) >= bad_share_of(part) &&
                                  std::ranges::includes(bad_[other], own) &&
                                  bad_[other].size() >= bad_[part].size();
        if (is_as_likely) culprit.part.hosts.push_back(parts_[other].hosts[0]);
      }
      std::ranges::sort(culprit.part.hosts, in_natural_order);
    }
    return all;
  }

  Runs left_over() const {
    Runs runs;
    for (std::size_t run = 0; run < sites_.size(); ++run) {
      if ((*is_bad_)[run] && covers_[run] == 0) runs.push_back(run);
    }
    return runs;
  }

  std::size_t hosts() const { return hosts_; }

 private:
  std::size_t good(std::size_t part) const { return parts_[part].runs.size() - bad_[part].size(); }

  double bad_share_of(std::size_t part) const {
    return static_cast<double>(bad_[part].size()) / static_cast<double>(parts_[part].runs.size());
  }

  /// Whether any host would hardly have so many, if bad runs fell at random (Chernoff's bound).
  bool is_beyond_chance(std::size_t part) const {
    const double share = bad_share_of(part);
    if (share <= bad_share_ || share == 1) return share > bad_share_;
    const double divergence = (share * std::log(share / bad_share_)) +
                              ((1 - share) * std::log((1 - share) / (1 - bad_share_)));
    constexpr double odds = 10;
    return divergence * static_cast<double>(parts_[part].runs.size()) >
           std::log(odds * static_cast<double>(hosts_));
  }

  bool accounts_for(std::size_t part, const Runs& runs) const {
    if (runs.empty()) return false;
    if (parts_[part].kind > Part::Kind::nic) return runs.size() > 2 && bad_share_of(part) >= 0.9;
    if (good(part) == 0) return true;
    const bool has_other_partners = std::ranges::any_of(
        runs, [&](std::size_t run) { return sites_[run].hosts != sites_[runs[0]].hosts; });
    return has_other_partners && (bad_share_of(part) >= 0.25 || is_beyond_chance(part));
  }

  /// The greater, the sooner it is chosen.
  struct Entry {
    double merit = 0;  ///< for many bad runs that are still open, and few good ones
    double alone = 0;  ///< for having few rivals for them
    /// Negative, so that the smaller part, and then the simpler kind, wins a tie.
    std::ptrdiff_t size = 0;
    std::ptrdiff_t place = 0;

    std::size_t part() const { return -place; }
    auto operator<=>(const Entry&) const = default;
  };

  Entry entry_of(std::size_t part) const {
    Entry entry{.size = -std::ssize(parts_[part].hosts),
                .place = -static_cast<std::ptrdiff_t>(part)};
    Runs open = bad_[part];
    std::erase_if(open, [&](std::size_t run) { return covers_[run] > 0; });
    if (open.empty() || (parts_[part].kind > Part::Kind::nic && !accounts_for(part, open)))
      return entry;
    const auto count = static_cast<double>(open.size());
    entry.merit = count * (1 + bad_share_of(part));
    for (const std::size_t run : open)
      entry.alone += 1 / static_cast<double>(candidates_in_[run].size());
    return entry;
  }

  std::vector<Entry> candidates() const {
    std::vector<Entry> entries;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (accounts_for(part, bad_[part])) entries.push_back(entry_of(part));
    }
    return entries;
  }

  /// Starts afresh. An entry is brought up to date only when its turn comes.
  void choose(std::size_t first, const std::vector<Entry>& entries) {
    drop_if([](std::size_t /*part*/) { return true; });
    const auto take = [this](std::size_t part) {
      chosen_.push_back(part);
      for (const std::size_t run : bad_[part]) ++covers_[run];
    };
    take(first);
    for (std::priority_queue<Entry> queue(entries.begin(), entries.end()); !queue.empty();) {
      const Entry known = queue.top();
      queue.pop();
      const Entry now = entry_of(known.part());
      if (now.merit == 0) continue;
      if (now < known) {
        queue.push(now);
      } else {
        take(now.part());
      }
    }
    drop_if([&](std::size_t part) {
      return std::ranges::all_of(bad_[part], [&](std::size_t run) { return covers_[run] > 1; });
    });
  }

  /// The things that it takes to account for all, and then how much speaks for them.
  using Cost = std::pair<std::size_t, double>;
  Cost cost() const {
    double good_shares = 0;
    for (const std::size_t part : chosen_) good_shares += 1 - bad_share_of(part);
    const std::size_t groups = groups_of(sites_, left_over()).size();
    return {chosen_.size() + groups, good_shares + static_cast<double>(groups)};
  }

  template <class Condition>
  void drop_if(Condition is_to_go) {
    Runs kept;
    for (const std::size_t part : chosen_) {
      if (!is_to_go(part)) {
        kept.push_back(part);
        continue;
      }
      for (const std::size_t run : bad_[part]) --covers_[run];
    }
    chosen_ = std::move(kept);
  }

  std::span<const Site> sites_;
  const std::vector<bool>* is_bad_;
  std::vector<Part> parts_;
  std::vector<Runs> bad_;            ///< of each part
  std::vector<Runs> candidates_in_;  ///< of each run: the parts that could account for it
  std::vector<int> covers_;          ///< of each run: how many chosen parts do
  double bad_share_;
  std::size_t hosts_;
  Runs chosen_;
};

}  // namespace

Blame find_culprits(std::span<const Site> sites, const std::vector<bool>& is_bad, Racks racks) {
  if (std::ranges::count(is_bad, true) == 0) return {};
  if (racks.empty()) racks = islands_of(sites, is_bad);
  const Cover cover(sites, is_bad, racks);
  Blame blame{cover.culprits()};
  Runs left = cover.left_over();
  // Without a good run to set them against, only what all runs share stands out.
  if (std::ranges::count(is_bad, false) == 0 && blame.culprits.size() > 1) {
    constexpr std::size_t few = 2;
    const bool are_named =
        std::ranges::all_of(sites, [](auto& site) { return site.hosts.size() == 1; });
    if (!are_named || blame.culprits.size() > few) return {{}, sites.size()};
  }
  std::vector<Part> groups = groups_of(sites, left);
  constexpr std::size_t always_listed = 3;
  if (groups.size() > std::max(always_listed, cover.hosts() / 8)) {
    blame.scattered = left.size();
    return blame;
  }
  for (Part& group : groups) blame.culprits.push_back({group, group.runs, group.runs});
  return blame;
}

}  // namespace collsim::health
