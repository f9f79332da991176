#include "models/flow/max_min.hpp"

#include <algorithm>

namespace collsim {
namespace {

/// Levels this close are equal, so that rounding starts no chain of changes.
constexpr double slack = 1 + 1e-9;
/// With fewer flows, a resource is cheap to keep exact.
constexpr std::size_t crowd = 8;

/// Ranks in step have equal levels. Taking those by resource keeps their flows, and all the events
/// that follow from them, in the order in which they lie in memory.
constexpr auto comes_later = [](const auto& a, const auto& b) {
  return a.level == b.level ? a.resource > b.resource : a > b;
};

}  // namespace

void MaxMin::set_capacity(int resource, double capacity) {
  if (resource >= std::ssize(resources_)) resources_.resize(resource + 1);
  resources_[resource].capacity = capacity;
  schedule(resource, lowest_possible_level(resources_[resource]));
}

void MaxMin::account(const Flow& flow, const Use& use, Resource& resource, int sign) {
  const double share = sign * static_cast<double>(use.share);
  resource.load += share * flow.rate;
  if (flow.bottleneck == use.resource) {
    resource.held += sign;
    resource.held_share = resource.held == 0 ? 0 : resource.held_share + share;
  } else if (flow.bottleneck != loose) {
    return;
  }
  resource.open += sign;
  resource.open_share = resource.open == 0 ? 0 : resource.open_share + share;
}

MaxMin::FlowId MaxMin::add(std::span<const Route::Hop> hops) {
  const FlowId id = flows_.acquire();
  Flow& flow = flows_[id];
  flow.uses.clear();
  flow.rate = infinity;
  bool alone = true;
  for (const auto [index, share] : hops) {
    Resource& resource = resources_[index];
    alone = alone && resource.members.empty();
    if (resource.capacity < flow.rate * share) {
      flow.rate = resource.capacity / share;
      flow.bottleneck = index;
    }
    const auto position = static_cast<std::uint32_t>(resource.members.size());
    resource.members.push_back({id, share, static_cast<std::uint32_t>(flow.uses.size())});
    flow.uses.push_back({index, share, position});
  }
  if (alone) {
    resources_[flow.bottleneck].level = flow.rate;
  } else {
    flow.rate = 0;
    flow.bottleneck = loose;
  }
  for (const Use& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    account(flow, use, resource, +1);
    if (!alone) schedule(use.resource, lowest_possible_level(resource));
  }
  return id;
}

bool MaxMin::is_idle(std::span<const Route::Hop> hops) const {
  return flows_.in_use() == 0 || std::ranges::all_of(hops, [this](const Route::Hop& hop) {
           return resources_[hop.resource].members.empty();
         });
}

void MaxMin::remove(FlowId id) {
  const Flow& flow = flows_[id];
  for (const Use& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    if (resource.members.size() == 1) {
      resource.members.clear();
      resource.load = resource.open_share = resource.held_share = 0;
      resource.open = resource.held = 0;
      continue;
    }
    account(flow, use, resource, -1);
    const Member last = resource.members.back();
    resource.members[use.position] = last;
    flows_[last.flow].uses[last.use].position = use.position;
    resource.members.pop_back();
    offer_room(use.resource);
  }
  flows_.release(id);
}

double MaxMin::band_of(const Resource& resource) const {
  return resource.members.size() < crowd ? 0 : tolerance_;
}

bool MaxMin::is_settled(const Resource& resource) const {
  const double spare = resource.capacity - resource.load;
  return resource.open == resource.held && spare >= resource.capacity * (1 - slack) &&
         (resource.held == 0 ||
          spare <= (slack - 1 + band_of(resource)) * resource.held_share * resource.level);
}

/// Assumes that flows held elsewhere keep their rates, so it needs no look at the members.
double MaxMin::lowest_possible_level(const Resource& resource) {
  if (resource.open == 0) return resource.load > resource.capacity * slack ? 0 : infinity;
  const double room = resource.capacity - resource.load + (resource.held_share * resource.level);
  const double level = room / resource.open_share;
  return resource.held > 0 ? std::min(level, resource.level) : level;
}

double MaxMin::exact_level(int index) {
  Resource& resource = resources_[index];
  double room = resource.capacity;
  double share = 0;
  resource.load = 0;
  others_.clear();
  for (const Member& member : resource.members) {
    const Flow& flow = flows_[member.flow];
    resource.load += member.share * flow.rate;
    share += member.share;
    if (flow.bottleneck != index && flow.bottleneck != loose) {
      others_.emplace_back(flow.rate, member.share);
    }
  }
  // Flows held elsewhere below the level leave room, which raises it, until none is left below.
  while (true) {
    if (resource.open == 0 && others_.empty()) return infinity;
    const double level = std::max(room, 0.0) / share;
    const auto satisfied = std::erase_if(others_, [&](const std::pair<double, double>& other) {
      if (other.first > level * slack) return false;
      room -= other.first * other.second;
      share -= other.second;
      return true;
    });
    if (satisfied == 0) return level;
  }
}

void MaxMin::schedule(int index, double level) {
  Resource& resource = resources_[index];
  if (level >= resource.due) return;
  resource.due = level;
  agenda_.push_back({level, index});
  std::ranges::push_heap(agenda_, comes_later);
}

std::span<const MaxMin::FlowId> MaxMin::solve() {
  changed_.clear();
  while (!agenda_.empty()) {
    std::ranges::pop_heap(agenda_, comes_later);
    const Visit next = agenda_.back();
    agenda_.pop_back();
    if (resources_[next.resource].due == next.level) visit(next.resource);
  }
  return changed_;
}

void MaxMin::visit(int index) {
  Resource& resource = resources_[index];
  resource.due = infinity;
  if (is_settled(resource)) return;
  const auto must_wait = [&](double level) {
    if (level < infinity && (agenda_.empty() || level <= agenda_.front().level * slack))
      return false;
    schedule(index, level);
    return true;
  };
  if (const double least = lowest_possible_level(resource); least > 0 && must_wait(least)) return;

  const double level = exact_level(index);
  const double band = band_of(resource);
  if (resource.held > 0 && level > resource.level * (slack + band)) {
    if (must_wait(resource.level)) return;
    release_flows(index);
    schedule(index, level);
  } else if (level <= 0 || !must_wait(level)) {
    if (resource.held == 0) {
      hold_flows(index, level);
    } else if (level * slack >= resource.level) {
      hold_flows(index, resource.level);
    } else {
      // A small fall goes to the middle of the band, which leaves room for the next.
      hold_flows(index, std::min(level, resource.level * (1 - (band / 2))));
    }
  }
}

void MaxMin::hold_flows(int index, double level) {
  resources_[index].level = level;
  for (const Member& member : resources_[index].members) {
    const Flow& flow = flows_[member.flow];
    if (flow.bottleneck == index) {
      if (flow.rate <= level) continue;
      slow_down(member.flow, level);
    } else if (flow.bottleneck == loose || flow.rate > level * slack) {
      assign(member.flow, index, level, index);
    } else {
      continue;
    }
    changed_.push_back(member.flow);
  }
}

void MaxMin::slow_down(FlowId id, double rate) {
  Flow& flow = flows_[id];
  const double fall = flow.rate - rate;
  flow.rate = rate;
  for (const Use& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    resource.load -= use.share * fall;
    if (use.resource != flow.bottleneck) offer_room(use.resource);
  }
}

void MaxMin::offer_room(int index) {
  const Resource& resource = resources_[index];
  if (resource.held > 0 && !is_settled(resource)) schedule(index, resource.level);
}

void MaxMin::release_flows(int index) {
  for (const Member& member : resources_[index].members) {
    if (flows_[member.flow].bottleneck == index) assign(member.flow, loose, 0, index);
  }
}

void MaxMin::assign(FlowId id, int bottleneck, double rate, int visiting) {
  Flow& flow = flows_[id];
  const bool was_loose = flow.bottleneck == loose;
  for (const Use& use : flow.uses) account(flow, use, resources_[use.resource], -1);
  flow.bottleneck = bottleneck;
  flow.rate = rate;
  for (const Use& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    account(flow, use, resource, +1);
    // A loose flow's resources are on the agenda already, and catching it only leaves them more
    // room.
    if (use.resource == visiting || was_loose) continue;
    if (bottleneck == loose) {
      schedule(use.resource, lowest_possible_level(resource));
    } else {
      offer_room(use.resource);
    }
  }
}

}  // namespace collsim
