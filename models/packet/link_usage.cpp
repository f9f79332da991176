// How the links spend their time, for the reasons behind a result.

#include <algorithm>

#include "models/packet/switches.hpp"

namespace collsim::packet {

void Switches::watch(const DropListener& listener) {
  drop_listener_ = listener;
  for (Port& port : ports_) port.watched = true;
  for (Usage& usage : usages_) usage.with_jobs = usage.last_end = {};
}

void Switches::note_usage(LinkId link, const Packet& packet, Time duration) {
  Usage& usage = usages_[link];
  usage.idle += std::max(scheduler_->now() - ports_[link].busy_until, Time{});
  if (packet.tenant || packet.kind != PacketKind::data) return;
  usage.with_jobs += duration;
  usage.last_end = scheduler_->now() + duration;
}

Time Switches::sending_time(LinkId link) const {
  const Usage& usage = usages_[link];
  return usage.with_jobs - std::max(usage.last_end - scheduler_->now(), Time{});
}

}  // namespace collsim::packet
