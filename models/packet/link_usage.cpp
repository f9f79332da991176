// How the links spend their time, for the reasons behind a result.

#include <algorithm>

#include "models/packet/switches.hpp"

namespace collsim::packet {

void Switches::watch(const DropListener& listener) {
  drop_listener_ = listener;
  usages_.assign(ports_.size(), {});
  has_extras_ = true;
}

void Switches::note_usage(LinkId link, const Packet& packet) {
  Usage& usage = usages_[link];
  if (packet.tenant || packet.kind != PacketKind::data) return;
  const Time duration = speeds_[ports_[link].speed].time_for(packet.size);
  usage.with_jobs += duration;
  usage.last_end = scheduler_->now() + duration;
}

Time Switches::sending_time(LinkId link) const {
  if (usages_.empty()) return {};
  const Usage& usage = usages_[link];
  return usage.with_jobs - std::max(usage.last_end - scheduler_->now(), Time{});
}

}  // namespace collsim::packet
