#include "sim/importers/traces/matched_calls.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace collsim {
namespace {

/// Each family and each operation takes memory for every rank.
constexpr std::size_t most_memberships = 1 << 23;

/// Groups of one shape that have no rank in common, as a job's tensor-parallel groups. They become
/// one operation for each collective, so that algorithms know of the groups beside theirs.
struct Family {
  /// Of the members, from the first.
  std::vector<int> offsets;
  std::vector<std::vector<int>> groups{};
  std::set<int> members{};
  /// By recorded rank: its calls, each with its number among all the rank's collectives.
  std::map<int, std::vector<std::pair<const RecordedJob::Event*, std::size_t>>> calls{};

  bool has_room_for(const std::vector<int>& group) const {
    return std::ranges::none_of(group, [this](int rank) { return members.contains(rank); });
  }
  void add(const std::vector<int>& group) {
    groups.push_back(group);
    members.insert(group.begin(), group.end());
  }
};

class CallMatcher {
 public:
  explicit CallMatcher(const RecordedJob& recording)
      : recording_(&recording), stand_ins_(recording.stand_ins()) {}

  std::map<int, std::vector<JobGraph::Call>> match(GraphBuilder& builder) {
    std::vector<int> family_of(recording_->groups.size(), -1);
    for (const auto& [number, rank] : recording_->ranks) {
      std::vector<JobGraph::Call>& calls = calls_[number];
      for (const RecordedJob::Event& event : rank.events) {
        if (event.kind != JobGraph::Kind::collective) continue;
        int& family = family_of[event.group];
        if (family < 0) family = join_family(recording_->groups[event.group]);
        families_[family].calls[number].emplace_back(&event, calls.size());
        calls.emplace_back();
      }
    }
    for (std::size_t family = 0; family < families_.size(); ++family) {
      add_groups_of_copies(families_[family]);
      for (const std::vector<int>& ranks : ranks_that_must_agree(families_[family])) {
        match_among(family, ranks);
      }
    }
    add_operations(builder);
    return std::move(calls_);
  }

 private:
  /// Operations of one name are neighbours in this order, so a row sums them up.
  using OperationKey = std::tuple<Collective, std::size_t, std::size_t, int>;

  int join_family(const std::vector<int>& group) {
    std::vector<int> offsets = group;
    for (int& offset : offsets) offset -= group[0];
    auto family = std::ranges::find_if(families_, [&](const Family& each) {
      return each.offsets == offsets && each.has_room_for(group);
    });
    if (family == families_.end()) {
      constexpr std::size_t most_families = 4096;
      if (families_.size() >= std::min(most_families, most_memberships / stand_ins_.size())) {
        throw InputError(recording_->path,
                         fmt::format("it has more than {} kinds of group, the limit for {} ranks",
                                     families_.size(), stand_ins_.size()));
      }
      family = families_.insert(family, {std::move(offsets)});
    }
    family->add(group);
    return static_cast<int>(family - families_.begin());
  }

  /// A rank that copies another is in a group like that one's, shifted along the ranks.
  void add_groups_of_copies(Family& family) const {
    for (int rank = 0; rank < std::ssize(stand_ins_); ++rank) {
      if (family.members.contains(rank) || !family.calls.contains(stand_ins_[rank])) continue;
      std::vector<int> group = family.offsets;
      for (int& member : group) member += rank;
      if (group.back() >= std::ssize(stand_ins_) || !family.has_room_for(group)) {
        throw InputError(
            recording_->path,
            fmt::format("rank {0} is missing, and rank {1} cannot stand for it: copies of its "
                        "group of {2} do not fit together into {3} ranks. Add rank {0}'s file",
                        rank, stand_ins_[rank], group.size(), stand_ins_.size()));
      }
      family.add(group);
    }
    std::ranges::sort(family.groups);
  }

  /// The recorded ranks that meet in a group, themselves or through their copies.
  std::vector<std::vector<int>> ranks_that_must_agree(const Family& family) const {
    std::map<int, std::vector<int>> met;
    for (const std::vector<int>& group : family.groups) {
      for (const int member : group) {
        met[stand_ins_[group[0]]].push_back(stand_ins_[member]);
        met[stand_ins_[member]].push_back(stand_ins_[group[0]]);
      }
    }
    std::vector<std::vector<int>> sets;
    std::set<int> seen;
    for (const auto& [first, others] : met) {
      if (!seen.insert(first).second) continue;
      std::vector<int>& ranks = sets.emplace_back(1, first);
      for (std::size_t at = 0; at < ranks.size(); ++at) {
        for (const int other : met.at(ranks[at])) {
          if (seen.insert(other).second) ranks.push_back(other);
        }
      }
      std::ranges::sort(ranks);
    }
    return sets;
  }

  static std::string describe(const RecordedJob::Event* call) {
    if (call == nullptr) return "missing";
    return fmt::format("{} of {} bytes{}", name_of(call->collective), call->amount,
                       call->peer == 0 ? "" : fmt::format(" with root {}", call->peer));
  }

  void match_among(std::size_t index, const std::vector<int>& ranks) {
    Family& family = families_[index];
    const int longest =
        *std::ranges::max_element(ranks, {}, [&](int rank) { return family.calls[rank].size(); });
    for (std::size_t call = 0; call < family.calls[longest].size(); ++call) {
      const RecordedJob::Event& first = *family.calls[longest][call].first;
      std::vector<const RecordedJob::Event*> events;
      for (const int rank : ranks) {
        const auto& own = family.calls[rank];
        const RecordedJob::Event* event = call < own.size() ? own[call].first : nullptr;
        if (event == nullptr || event->collective != first.collective ||
            event->peer != first.peer ||
            (event->amount != first.amount && first.collective != Collective::alltoall)) {
          throw InputError(
              recording_->origin(recording_->ranks.at(longest), first.place),
              fmt::format("call {} of this group of {} is {} on rank {}, but {} on rank {}. Is {} "
                          "cut off or from another run, or was the call made in a group that "
                          "the trace does not name? Then give only one rank's file",
                          call + 1, family.offsets.size(), describe(&first), longest,
                          describe(event), rank, recording_->ranks.at(rank).file));
        }
        events.push_back(event);
      }
      JobGraph::Call matched{.count = first.amount / first.element_size, .root = first.peer};
      if (first.collective == Collective::alltoall) {
        const bool is_whole_group =
            ranks == recording_->groups[first.group] &&
            std::ranges::all_of(ranks, [&](int rank) { return !has_copies(rank); });
        size_alltoall(matched, events, first.element_size, is_whole_group);
      }
      const OperationKey key{first.collective, family.offsets.size(), index, first.element_size};
      matched.operation = operations_.try_emplace(key, operations_.size()).first->second;
      for (const int rank : ranks) calls_[rank][family.calls[rank][call].second] = matched;
    }
  }

  bool has_copies(int rank) const {
    return (rank > 0 && stand_ins_[rank - 1] == rank) ||
           (rank + 1 < std::ssize(stand_ins_) && stand_ins_[rank + 1] == rank);
  }

  /// A rank whose file has no split sends its input evenly. Without all of a group's ranks, each
  /// sends the mean of those that are there.
  void size_alltoall(JobGraph::Call& call, const std::vector<const RecordedJob::Event*>& events,
                     int element_size, bool is_whole_group) {
    const std::int64_t members = std::ssize(events);
    double bytes = 0;
    bool is_even = true;
    for (const RecordedJob::Event* event : events) {
      bytes += static_cast<double>(event->amount);
      is_even = is_even && event->amount == events[0]->amount &&
                (!event->split || std::ranges::adjacent_find(*event->split, std::not_equal_to()) ==
                                      event->split->end());
    }
    call.count = std::llround(bytes / static_cast<double>(members)) / element_size;
    if (is_even || !is_whole_group || members > RecordedJob::most_ranks_with_counts) return;
    std::vector<std::vector<Count>> rows;
    for (const RecordedJob::Event* event : events) {
      std::vector<Count>& row = rows.emplace_back(members);
      const Blocks even({0, 0, event->amount / element_size}, static_cast<int>(members));
      const bool has_split = event->split && std::ssize(*event->split) == members;
      for (int peer = 0; peer < members; ++peer) {
        row[peer] = has_split ? (*event->split)[peer] / element_size : even[peer].count;
      }
    }
    std::shared_ptr<const PeerCounts>& known = peer_counts_[rows];
    if (!known) {
      constexpr std::int64_t most_counts = 50'000'000;
      counts_ += members * members;
      if (counts_ > most_counts) {
        throw InputError(recording_->path,
                         fmt::format("its uneven alltoalls have more than {} counts in all; "
                                     "record fewer steps",
                                     most_counts));
      }
      known = std::make_shared<const PeerCounts>(rows);
    }
    call.peer_counts = known;
  }

  void add_operations(GraphBuilder& builder) {
    if (operations_.size() * stand_ins_.size() > most_memberships) {
      throw InputError(recording_->path,
                       fmt::format("its {} pairs of a collective and a kind of group are too many "
                                   "for {} ranks",
                                   operations_.size(), stand_ins_.size()));
    }
    std::vector<int> added(operations_.size());
    for (const auto& [key, number] : operations_) {
      const auto [collective, members, family, element_size] = key;
      std::string name(name_of(collective));
      if (members < stand_ins_.size()) name += fmt::format("-of-{}", members);
      added[number] = builder.add_operation({.name = name,
                                             .groups = families_[family].groups,
                                             .collective = collective,
                                             .element_size = {element_size},
                                             .stream = recording_->stream_of_calls});
    }
    for (auto& [rank, calls] : calls_) {
      for (JobGraph::Call& call : calls) call.operation = added[call.operation];
    }
  }

  const RecordedJob* recording_;
  std::vector<int> stand_ins_;
  std::vector<Family> families_;
  std::map<OperationKey, int> operations_;
  std::map<int, std::vector<JobGraph::Call>> calls_;
  std::map<std::vector<std::vector<Count>>, std::shared_ptr<const PeerCounts>> peer_counts_;
  std::int64_t counts_ = 0;
};

}  // namespace

std::map<int, std::vector<JobGraph::Call>> match_calls(const RecordedJob& recording,
                                                       GraphBuilder& builder) {
  return CallMatcher(recording).match(builder);
}

}  // namespace collsim
