#include "models/flow/queues.hpp"

namespace collsim {

Queues::Queues(const NetworkContext& context, Sharing& sharing, const packet::Outline& outline)
    : scheduler_(context.scheduler),
      fabric_(&context.fabric->nominal()),
      sharing_(&sharing),
      spreads_(packet::spreads_congestion(*context.settings)),
      room_(outline.queue.real()),
      follows_length_(outline.follows_length),
      // A queue changes by at most 128 KiB between two looks.
      period_(Bytes{128 << 10} / fabric_->link(fabric_->uplink(0)).rate) {}

void Queues::set_resources(std::span<const Resource> resources) {
  resources_ = resources;
  queues_.assign(resources.size(), {});
  listed_.clear();
}

double Queues::room_of(int resource) const {
  const auto [rate, example] = resources_[resource];
  const Link& link = fabric_->link(example);
  const double links = std::max(1.0, rate.bytes_per_second / link.rate.bytes_per_second);
  const double round_trip = 2 * link.latency.seconds() * link.rate.bytes_per_second;
  return links * (room_ + (spreads_ && follows_length_ ? round_trip : 0));
}

Queues::Wait Queues::wait_on(std::span<const Route::Hop> hops, int party) const {
  Wait wait;
  double longest = 0;
  double sum = 0;
  for (const auto [resource, share] : hops) {
    const Queue& queue = queues_[resource];
    if (queue.bytes == 0) continue;
    const double rate =
        queue.is_blocked ? queue.carried : resources_[resource].rate.bytes_per_second;
    // Without back-pressure, congestion control keeps the queue from growing further.
    const double kept = spreads_ ? 1 : std::min(1.0, room_of(resource) / queue.bytes);
    for (const Part& part : queue.parts) {
      if (part.party == party || rate < 1) continue;
      const double seconds = share * kept * part.bytes / rate;
      sum += seconds;
      if (seconds > longest) wait = {{}, resource, part.party == tenants};
      longest = std::max(longest, seconds);
    }
  }
  wait.time = Time::from_seconds(sum);
  return wait;
}

void Queues::add(std::uint32_t token, Sharing::FlowId id, std::span<const Route::Hop> hops,
                 int party, int limit) {
  if (token >= flows_.size()) flows_.resize(token + 1);
  Flow& flow = flows_[token];
  flow.id = id;
  flow.party = party;
  flow.limit = limit;
  flow.place = static_cast<std::uint32_t>(tokens_.size());
  flow.hops.assign(hops.begin(), hops.end());
  flow.since = last_change_ = scheduler_->now();
  flow.backlog = flow.most = 0;
  flow.offered = sharing_->pace(id).offered;
  flow.limited_at = -1;
  flow.filled_from = flow.held_at = 0;
  tokens_.push_back(token);
  if (spreads_) this->limit(flow);
  schedule(period_);
}

Queues::Wait Queues::remove(std::uint32_t token) {
  const Flow& flow = flows_[token];
  flows_[tokens_.back()].place = flow.place;
  tokens_[flow.place] = tokens_.back();
  tokens_.pop_back();
  last_change_ = scheduler_->now();
  schedule(period_);
  if (flow.limited_at < 0) return {};
  return {{}, flow.hops[flow.limited_at].resource, flow.limited_by_tenants};
}

void Queues::schedule(Time delay) {
  if (scheduler_->now() + delay >= next_look_) return;
  next_look_ = scheduler_->now() + delay;
  scheduler_->at(next_look_, *this);
}

Queues::Queue& Queues::touch(int resource) {
  Queue& queue = queues_[resource];
  if (!std::exchange(queue.is_listed, true)) listed_.push_back(resource);
  return queue;
}

Queues::Part& Queues::part_of(int resource, int party) {
  std::vector<Part>& parts = touch(resource).parts;
  const auto found = std::ranges::find(parts, party, &Part::party);
  return found != parts.end() ? *found : parts.emplace_back(party);
}

/// Returns whether it has one.
bool Queues::update_backlog(Flow& flow) {
  const auto [rate, offered, bottleneck] = sharing_->pace(flow.id);
  const Time elapsed = scheduler_->now() - std::exchange(flow.since, scheduler_->now());
  flow.rate = rate;
  flow.offered = offered;
  flow.filled_from = flow.held_at = 0;
  if (bottleneck < 0) return false;
  const auto hop = std::ranges::find(flow.hops, bottleneck, &Route::Hop::resource);
  if (hop != flow.hops.end()) flow.held_at = static_cast<int>(hop - flow.hops.begin());
  if (bottleneck == flow.limit) flow.held_at = std::max(0, flow.limited_at);
  flow.filled_from = flow.held_at;
  // What the sender's own link or window holds back is in no queue.
  flow.backlog = flow.held_at == 0
                     ? 0
                     : std::clamp(flow.backlog + ((offered - rate) * elapsed.seconds()), 0.0,
                                  sharing_->bytes_left(flow.id));
  flow.unplaced = flow.backlog;
  return flow.backlog > 0;
}

/// In front of the first hop that it has not filled.
void Queues::stand(const Flow& flow, double bytes) {
  const auto [resource, share] = flow.hops[flow.filled_from];
  part_of(resource, flow.party).bytes += bytes * share;
  queues_[resource].bytes += bytes * share;
}

/// Lays the backlogs out along their routes, a hop further back in each round.
void Queues::spread() {
  while (!backlogged_.empty()) {
    for (const std::uint32_t token : backlogged_) {
      const Flow& flow = flows_[token];
      const auto [input, share] = flow.hops[flow.filled_from - 1];
      touch(input).pressing += flow.unplaced * share;
    }
    for (const std::uint32_t token : backlogged_) {
      Flow& flow = flows_[token];
      const int input = flow.hops[flow.filled_from - 1].resource;
      Queue& queue = queues_[input];
      const double fits = std::clamp((room_of(input) - queue.beyond) / queue.pressing, 0.0, 1.0);
      stand(flow, flow.unplaced * fits);
      flow.unplaced *= 1 - fits;
      if (flow.unplaced == 0) continue;
      --flow.filled_from;
      queue.is_blocked = true;
      double& passing_share = part_of(input, flow.party).passing_share;
      passing_share = std::min(passing_share, flow.rate / flow.offered);
    }
    for (const int resource : listed_) {
      queues_[resource].beyond += std::exchange(queues_[resource].pressing, 0);
    }
    std::erase_if(backlogged_, [this](std::uint32_t token) {
      return flows_[token].unplaced == 0 || flows_[token].filled_from == 0;
    });
  }
}

/// A queue is first in, first out. So all that cross a blocked link get the same share of what they
/// offer.
void Queues::limit(Flow& flow) {
  // With this much slack, flows that limit each other do not stay slow for ever.
  constexpr double slack = 1.02;
  const double line_rate = resources_[flow.hops.front().resource].rate.bytes_per_second;
  double most = 2 * line_rate;
  for (int hop = 0; hop < std::ssize(flow.hops); ++hop) {
    const Queue& queue = queues_[flow.hops[hop].resource];
    if (!queue.is_blocked || (hop >= flow.filled_from && hop < flow.held_at)) continue;
    for (const Part& part : queue.parts) {
      const double rate = slack * std::max(part.passing_share * flow.offered, 1e-4 * line_rate);
      if (part.party == flow.party || rate >= most) continue;
      most = rate;
      flow.limited_at = hop;
      flow.limited_by_tenants = part.party == tenants;
    }
  }
  if (std::exchange(flow.most, most) != most) sharing_->set_capacity(flow.limit, {most});
}

void Queues::handle(std::uint64_t /*unused*/) {
  if (next_look_ != scheduler_->now()) return;
  next_look_ = Time::never();
  for (const int resource : listed_) {
    Queue& queue = queues_[resource];
    queue.parts.clear();
    queue = {.parts = std::move(queue.parts)};
  }
  listed_.clear();
  for (const std::uint32_t token : tokens_) {
    Flow& flow = flows_[token];
    if (!update_backlog(flow)) continue;
    if (spreads_) {
      backlogged_.push_back(token);
    } else {
      stand(flow, flow.backlog);
    }
  }
  if (spreads_) {
    spread();
    for (const std::uint32_t token : tokens_) {
      Flow& flow = flows_[token];
      for (const auto [resource, share] : flow.hops) {
        if (queues_[resource].is_blocked) queues_[resource].carried += share * flow.rate;
      }
      limit(flow);
    }
  }
  // While no flow comes or goes, the queues change ever more slowly.
  if (!tokens_.empty())
    schedule(std::max(period_, Time{(scheduler_->now() - last_change_).ps / 4}));
}

}  // namespace collsim
