#include "models/flow/max_min.hpp"

namespace collsim {
namespace {

/// Levels this close are equal, so that rounding starts no chain of changes.
constexpr double slack = 1 + 1e-9;
/// With fewer flows, a resource is cheap to keep exact.
constexpr std::size_t crowd = 8;

}  // namespace

void MaxMin::set_capacity(int resource, double capacity) {
  if (resource >= std::ssize(directory_)) directory_.resize(resource + 1);
  directory_[resource].capacity = capacity;
  const Slot slot = directory_[resource].slot;
  if (slot == no_slot) return;
  resources_[slot].capacity = capacity;
  recount_others(slot);
  touch(slot);
}

void MaxMin::set_capacities(std::span<const collsim::Resource> all) {
  const int known = static_cast<int>(std::min(directory_.size(), all.size()));
  for (int index = 0; index < known; ++index) set_capacity(index, all[index].rate.bytes_per_second);
  directory_.resize(std::max(directory_.size(), all.size()));
  std::ranges::transform(all.subspan(known), directory_.begin() + known,
                         [](const auto& each) { return Listing{each.rate.bytes_per_second}; });
}

inline MaxMin::Slot MaxMin::open_slot(int index) {
  const Slot slot = resources_.acquire();
  Resource& resource = resources_[slot];
  resource.capacity = directory_[index].capacity;
  resource.level = resource.others_load = resource.fastest_other = 0;
  resource.loose_share = resource.held_share = 0;
  resource.loose = resource.held = 0;
  resource.index = index;
  return directory_[index].slot = slot;
}

MaxMin::FlowId MaxMin::add(std::span<const Route::Hop> hops) {
  const FlowId id = uses_.acquire();
  if (id == flows_.size()) flows_.emplace_back();
  auto& uses = uses_[id];
  uses.clear();
  for (const Route::Hop& hop : hops) {
    if (const Slot slot = directory_[hop.resource].slot; slot != no_slot)
      prefetch(resources_[slot]);
  }
  bool alone = true;
  for (const auto [index, share] : hops) {
    Slot slot = directory_[index].slot;
    alone = alone && slot == no_slot;
    if (slot == no_slot) slot = open_slot(index);
    Resource& resource = resources_[slot];
    uses.push_back({slot, share, resource.members.size()});
    resource.members.push_back({id, share});
    resource.is_crowded = resource.members.size() >= crowd;
    ++resource.loose;
    resource.loose_share += share;
  }
  flows_[id] = {};
  if (!alone) {
    for (const Use& use : uses) touch(use.slot);
    return id;
  }
  Slot narrowest = no_slot;
  double rate = infinity;
  for (const Use& use : uses) {
    if (const double capacity = resources_[use.slot].capacity; capacity < rate * use.share) {
      rate = capacity / use.share;
      narrowest = use.slot;
    }
  }
  resources_[narrowest].level = rate;
  take_hold(id, narrowest);
  return id;
}

inline void MaxMin::discount(Resource& resource, const Flow& flow, const Use& use) {
  // A sum without terms is set to 0, so that rounding does not build up.
  if (flow.holder == no_slot) {
    resource.loose_share = --resource.loose == 0 ? 0 : resource.loose_share - use.share;
  } else if (flow.holder == use.slot) {
    resource.held_share = --resource.held == 0 ? 0 : resource.held_share - use.share;
  } else {
    resource.others_load -= use.share * flow.rate;
  }
}

inline void MaxMin::strike_off(Resource& resource, FlowId id, const Use& use) {
  // Searching this many costs less than fetching another flow's uses to tell it of a move.
  constexpr std::uint32_t searched = 16;
  Member* members = resource.members.begin();
  const std::uint32_t last = resource.members.size() - 1;
  const auto is_at = [&](std::uint32_t position) {
    return members[position].flow == id && members[position].share == use.share;
  };
  std::uint32_t position = use.position;
  if (position > last || !is_at(position)) {
    for (position = 0; !is_at(position);) ++position;
  }
  members[position] = members[last];
  resource.members.pop_back();
  resource.is_crowded = last >= crowd;
  if (position < searched || position == last) return;
  for (Use& moved : uses_[members[position].flow]) {
    if (moved.slot == use.slot && moved.position == last) moved.position = position;
  }
}

void MaxMin::remove(FlowId id) {
  const Flow flow = flows_[id];
  for (const Use& use : uses_[id]) {
    Resource& resource = resources_[use.slot];
    if (resource.members.size() == 1) {
      resource.members.clear();
      resource.due = infinity;
      directory_[resource.index].slot = no_slot;
      resources_.release(use.slot);
      continue;
    }
    strike_off(resource, id, use);
    discount(resource, flow, use);
    if (resource.held > 0 && !is_settled(resource)) touch(use.slot);
  }
  uses_.release(id);
}

void MaxMin::recount_others(Slot slot) {
  Resource& resource = resources_[slot];
  double load = 0;
  double fastest = 0;
  for (const Member& member : resource.members) {
    const Flow& flow = flows_[member.flow];
    const double rate = flow.holder == slot ? 0 : flow.rate;
    load += member.share * rate;
    fastest = std::max(fastest, rate);
  }
  resource.others_load = load;
  resource.fastest_other = fastest;
}

inline double MaxMin::band_of(const Resource& resource) const {
  return resource.is_crowded ? tolerance_ : 0;
}

inline bool MaxMin::is_settled(const Resource& resource) const {
  const double held_load = resource.held_share * resource.level;
  const double spare = resource.capacity - resource.others_load - held_load;
  const bool is_full = spare <= (slack - 1 + band_of(resource)) * held_load;
  const bool holds_fastest = resource.fastest_other <= resource.level * slack;
  // No processor could predict the branches of && and ||.
  return static_cast<bool>(int{resource.loose == 0} &
                           int{spare >= resource.capacity * (1 - slack)} &
                           (int{resource.held == 0} | (int{is_full} & int{holds_fastest})));
}

/// Assumes that flows held elsewhere keep their rates, so it needs no look at the members.
inline double MaxMin::lowest_possible_level(const Resource& resource) {
  if (resource.loose + resource.held == 0)
    return resource.others_load > resource.capacity * slack ? 0 : infinity;
  const double room = std::max(0.0, resource.capacity - resource.others_load);
  const double level = room / (resource.loose_share + resource.held_share);
  return resource.held > 0 ? std::min(level, resource.level) : level;
}

inline double MaxMin::exact_level(Slot slot) {
  Resource& resource = resources_[slot];
  const bool has_open_flows = resource.loose + resource.held > 0;
  const double open_share = resource.loose_share + resource.held_share;
  double room = resource.capacity - std::max(0.0, resource.others_load);
  // The running sum is good enough unless it leaves next to no room.
  if (has_open_flows && room > resource.capacity * 1e-4 &&
      resource.fastest_other * open_share <= room * slack) {
    return room / open_share;
  }

  // The level is at least this, so only the faster of the others can be in doubt.
  const double least = has_open_flows && room > 0 ? room / open_share : 0;
  if (others_.size() < resource.members.size()) others_.resize(resource.members.size());
  std::size_t doubtful = 0;
  double load = 0;
  double fastest = 0;
  room = resource.capacity;
  for (const Member& member : resource.members) {
    const Flow& flow = flows_[member.flow];
    const double rate = flow.holder == slot ? 0 : flow.rate;
    load += member.share * rate;
    fastest = std::max(fastest, rate);
    room -= member.share * (rate > least ? 0 : rate);
    others_[doubtful] = {rate, member.share};
    doubtful += rate > least ? 1 : 0;
  }
  resource.others_load = load;
  resource.fastest_other = fastest;
  return level_among_others(room, open_share, doubtful);
}

/// Flows held elsewhere below the level leave room, which raises it, until none is left below.
inline double MaxMin::level_among_others(double room, double open_share, std::size_t doubtful) {
  while (true) {
    if (open_share == 0 && doubtful == 0) return infinity;
    double share = open_share;
    for (std::size_t index = 0; index < doubtful; ++index) share += others_[index].second;
    const double level = std::max(0.0, room) / share;
    const std::size_t before = std::exchange(doubtful, 0);
    for (std::size_t index = 0; index < before; ++index) {
      const auto [rate, its_share] = others_[doubtful] = others_[index];
      const bool is_faster = rate > level * slack;
      room -= its_share * (is_faster ? 0 : rate);
      doubtful += is_faster ? 1 : 0;
    }
    if (doubtful == before) return level;
  }
}

inline void MaxMin::touch(Slot slot) {
  if (std::exchange(resources_[slot].due, at_next_solve) != at_next_solve) touched_.push_back(slot);
}

inline void MaxMin::schedule(Slot slot, double level) {
  Resource& resource = resources_[slot];
  if (level >= resource.due) return;
  resource.due = level;
  agenda_.push({level, slot, static_cast<std::uint32_t>(resource.index)});
}

[[gnu::flatten]] std::span<const MaxMin::FlowId> MaxMin::solve() {
  changed_.clear();
  for (const Slot slot : touched_) {
    Resource& resource = resources_[slot];
    if (resource.due != at_next_solve) continue;
    resource.due = infinity;
    schedule(slot, lowest_possible_level(resource));
  }
  touched_.clear();
  while (!agenda_.empty()) {
    const LevelAgenda::Visit next = agenda_.pop();
    if (resources_[next.slot].due == next.level) visit(next.slot);
  }
  return changed_;
}

inline void MaxMin::visit(Slot slot) {
  Resource& resource = resources_[slot];
  resource.due = infinity;
  if (is_settled(resource)) return;
  const auto must_wait = [&](double level) {
    if (level < infinity && (agenda_.empty() || level <= agenda_.front().level * slack))
      return false;
    schedule(slot, level);
    return true;
  };
  if (const double least = lowest_possible_level(resource); least > 0 && must_wait(least)) return;

  const double level = exact_level(slot);
  const double band = band_of(resource);
  if (resource.held > 0 && level > resource.level * (slack + band)) {
    if (!must_wait(resource.level)) raise_flows(slot, level);
  } else if (level <= 0 || !must_wait(level)) {
    double held_at = level;
    if (resource.held > 0 && level * slack >= resource.level) {
      held_at = resource.level;
    } else if (resource.held > 0) {
      // A small fall goes a quarter into the band, which leaves room for the next.
      held_at = std::min(level, resource.level * (1 - (band / 4)));
    }
    hold_flows(slot, held_at);
  }
}

/// It works in passes without branches, so that the processor fetches many flows and resources at
/// once.
inline void MaxMin::move_level(Slot slot, double level) {
  Resource& resource = resources_[slot];
  const double change = level - std::exchange(resource.level, level);
  neighbours_.clear();
  if (resource.held == 0 || change == 0) return;
  const std::size_t first = changed_.size();
  for (const Member& member : resource.members) {
    Flow& flow = flows_[member.flow];
    if (flow.holder != slot || flow.rate == level) continue;
    flow.rate = level;
    prefetch(uses_[member.flow]);
    changed_.push_back(member.flow);
  }
  for (const FlowId id : std::span(changed_).subspan(first)) {
    for (const Use& use : uses_[id]) {
      if (use.slot == slot) continue;
      Resource& other = resources_[use.slot];
      other.others_load += use.share * change;
      other.fastest_other = std::max(other.fastest_other, level);
      neighbours_.push_back(use.slot);
    }
  }
}

inline void MaxMin::hold_flows(Slot slot, double level) {
  move_level(slot, level);
  for (const Slot neighbour : neighbours_) offer_room(neighbour);
  Resource& resource = resources_[slot];
  if (resource.loose == 0 && resource.fastest_other <= level * slack) return;
  double load = 0;
  double fastest = 0;
  for (const Member& member : resource.members) {
    const Flow& flow = flows_[member.flow];
    const double rate = flow.holder == slot ? 0 : flow.rate;
    if (flow.holder == no_slot || rate > level * slack) {
      take_hold(member.flow, slot);
      changed_.push_back(member.flow);
    } else {
      load += member.share * rate;
      fastest = std::max(fastest, rate);
    }
  }
  resource.others_load = load;
  resource.fastest_other = fastest;
}

inline void MaxMin::raise_flows(Slot slot, double level) {
  move_level(slot, level);
  for (const Slot neighbour : neighbours_) {
    const Resource& other = resources_[neighbour];
    if (!is_settled(other)) schedule(neighbour, lowest_possible_level(other));
  }
  // Loose flows and faster ones may yet be caught elsewhere at a lower level.
  if (!is_settled(resources_[slot])) schedule(slot, level);
}

inline void MaxMin::take_hold(FlowId id, Slot slot) {
  const Flow before = flows_[id];
  const double level = resources_[slot].level;
  flows_[id] = {level, slot, resources_[slot].index};
  for (const Use& use : uses_[id]) {
    Resource& resource = resources_[use.slot];
    discount(resource, before, use);
    if (use.slot == slot) {
      ++resource.held;
      resource.held_share += use.share;
      continue;
    }
    resource.others_load += use.share * level;
    resource.fastest_other = std::max(resource.fastest_other, level);
    // A loose flow's resources are on the agenda already, and catching it only leaves them more
    // room.
    if (before.holder != no_slot) offer_room(use.slot);
  }
}

inline void MaxMin::offer_room(Slot slot) {
  const Resource& resource = resources_[slot];
  if (resource.held > 0 && resource.level < resource.due && !is_settled(resource))
    schedule(slot, resource.level);
}

}  // namespace collsim
