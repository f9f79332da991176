#include "models/packet/connection.hpp"

#include <algorithm>

namespace collsim::packet {

void Connection::open(const PairKey& key, bool tenant, PathFinder& finder) {
  key_ = key;
  tenant_ = tenant;
  out_of_retries_ = failed_ = false;
  end_ = first_unsent_ = 0;
  received_ = {};
  recovery_ = held_back_ = {};
  last_loss_ = {};
  finder.find(key.from, key.to, key.label, paths_);
  commons_->switches->reset_hotspot(id_);
}

void Connection::attach(std::unique_ptr<History> history, std::unique_ptr<Agent> agent) {
  history_ = std::move(history);
  agent_ = std::move(agent);
}

std::unique_ptr<History> Connection::close() {
  agent_.reset();
  for (Alarm& alarm : alarms_) alarm.deadline = Time::never();
  return std::move(history_);
}

bool Connection::reroute(PathFinder& finder) {
  Paths paths;
  finder.find(key_.from, key_.to, key_.label, paths);
  paths_.scale = paths.scale;
  if (paths.links == paths_.links) return false;
  paths_ = std::move(paths);
  return true;
}

void Connection::add(const Transfer& transfer) {
  const Framing& framing = commons_->framing;
  const std::int64_t packets = framing.packets(transfer.size);
  const Bytes last_payload = transfer.size - (framing.mtu * (packets - 1));
  if (delivered_ == messages_.size()) {
    last_progress_ = now();
    is_flowing_ = false;
  }
  end_ += packets;
  messages_.push_back(
      {end_, transfer.client, transfer.id, static_cast<std::int32_t>(last_payload.count)});
}

const Connection::QueuedTransfer& Connection::message_of(Sequence sequence) const {
  if (sequence < messages_[0].end) return messages_[0];
  const std::span<const QueuedTransfer> messages = messages_.items();
  return *std::ranges::upper_bound(messages, sequence, {}, &QueuedTransfer::end);
}

std::int32_t Connection::size_of(Sequence sequence) const {
  const QueuedTransfer& message = message_of(sequence);
  return static_cast<std::int32_t>(sequence + 1 == message.end
                                       ? message.last_payload + commons_->framing.header.count
                                       : sizes().full.count);
}

void Connection::acknowledged(Sequence cumulative) {
  for (; delivered_ > 0 && messages_.front().end <= cumulative; --delivered_) messages_.pop_front();
}

inline PacketId Connection::launch(const Packet& contents, NicId destination, const LinkId* path) {
  Packets& packets = commons_->switches->packets();
  const PacketId id = packets.acquire();
  Packet& packet = packets[id] = contents;
  packet.path = path;
  packet.connection = id_;
  packet.destination = destination;
  packet.tenant = tenant_;
  ++in_flight_;
  ++commons_->census.sent;
  return id;
}

PacketId Connection::send() {
  const auto [sequence, wants_ack] = agent_->send();
  const std::int32_t size = size_of(sequence);
  const bool resent = sequence < first_unsent_;
  if (!resent) first_unsent_ = sequence + 1;
  if (!tenant_) {
    ++commons_->counters.packets;
    if (resent) commons_->counters.retransmitted_bytes += size - commons_->framing.header.count;
  }
  return launch({.sequence = sequence,
                 .sent = now(),
                 .size = size,
                 .resent = resent,
                 .wants_ack = wants_ack || sequence + 1 == message_of(sequence).end},
                key_.to, paths_.there());
}

void Connection::reply(const Packet& feedback) {
  const PacketId id = launch(feedback, key_.from, paths_.back());
  commons_->switches->packets()[id].size = static_cast<std::int32_t>(sizes().control.count);
  commons_->switches->inject(key_.to, id);
}

void Connection::receive(const Packet& packet) {
  --in_flight_;
  ++commons_->census.received;
  if (failed_) return;
  if (packet.is_feedback()) {
    agent_->on_feedback(packet);
  } else {
    agent_->on_data(packet);
  }
}

void Connection::lost(Loss loss) {
  --in_flight_;
  ++commons_->census.lost;
  last_loss_ = loss;
}

bool Connection::accept(const Packet& packet) {
  if (!received_.insert(packet.sequence)) return false;
  commons_->census.accepted += packet.size - commons_->framing.header.count;
  if (tenant_) commons_->tenant_bytes += packet.size;
  // Recovery has cost the time in which the destination got nothing new for want of this packet.
  const Time gap =
      std::max(now() - last_progress_ - (Bytes{packet.size} / scale().line_rate), Time{});
  if (packet.resent) {
    recovery_ += gap;
  } else if (is_flowing_) {
    held_back_ += gap;
  }
  is_flowing_ = true;
  last_progress_ = now();
  return true;
}

std::pair<Connection::QueuedTransfer, Delivery> Connection::take_delivery() {
  const Hotspot hotspot = commons_->switches->take_hotspot(id_);
  // On a shared link, gaps between packets are others' turns, unless the link idled too.
  if (hotspot.link != no_link) {
    held_back_ = std::clamp(commons_->switches->idle_time(hotspot) - recovery_, Time{}, held_back_);
  }
  return {messages_[delivered_++],
          {.latency = scale().latency,
           .recovery = std::exchange(recovery_, {}),
           .held_back = std::exchange(held_back_, {}),
           .contended = hotspot.link,
           .with_tenants = hotspot.with_tenants}};
}

void Connection::schedule(Timer timer) {
  Alarm& alarm = alarms_[static_cast<int>(timer)];
  alarm.event = std::max(alarm.deadline, now());
  commons_->scheduler->at(alarm.event, *commons_->alarm,
                          (std::uint64_t{id_} * timer_count) + static_cast<int>(timer));
}

void Connection::ring(Timer timer) {
  Alarm& alarm = alarms_[static_cast<int>(timer)];
  if (alarm.event != now()) return;
  alarm.event = Time::never();
  if (alarm.deadline <= now()) {
    alarm.deadline = Time::never();
    agent_->on_timer(timer);
  } else if (alarm.deadline != Time::never()) {
    schedule(timer);
  }
}

bool Connection::may_retry(int timeouts_in_a_row, int limit) {
  if (!tenant_) ++commons_->counters.timeouts;
  out_of_retries_ = timeouts_in_a_row > limit;
  return !out_of_retries_;
}

std::vector<Connection::QueuedTransfer> Connection::fail() {
  const std::span<const QueuedTransfer> missing = messages_.items().subspan(delivered_);
  std::vector<QueuedTransfer> result(missing.begin(), missing.end());
  messages_.clear();
  delivered_ = 0;
  out_of_retries_ = false;
  failed_ = true;
  for (Alarm& alarm : alarms_) alarm.deadline = Time::never();
  return result;
}

}  // namespace collsim::packet
