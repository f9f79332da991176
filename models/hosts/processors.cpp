#include "models/hosts/processors.hpp"

namespace collsim {
namespace {

enum class OwnWork : std::uint8_t { pass, to_host, to_device };

/// Orders a rank's own work. No message has such a key, since it names no rank as the receiver.
PairKey queue_of(int rank, OwnWork work) {
  return {rank, LinkTap::no_rank, static_cast<std::uint32_t>(work)};
}

}  // namespace

void Processors::pass(int rank, Bytes traffic, const Protocol& protocol, Handler& done,
                      std::uint64_t argument) {
  if (is_on_cpu(protocol)) {
    const int node = rank / links_->graph().layout().ranks;
    const int index = rank % links_->graph().layout().ranks;
    // A core finishes its pass before it copies on. Links give each flow the same rate, so a flow
    // that counts in far larger units has them nearly to itself.
    constexpr double unit = 1 << 16;
    links_->move(queue_of(rank, OwnWork::pass),
                 {{&links_->graph().memory_of_core(index).there, node, unit}},
                 traffic.real() / unit, {{}, &done, argument});
    return;
  }
  const Processor& device = costs_.device;
  const Time end = occupy(rank, busy_[rank].device, device.launch + (traffic / device.rate));
  scheduler_->at(end + device.sync, done, argument);
}

void Processors::stage(int rank, Bytes size, bool to_host, Handler& done, std::uint64_t argument) {
  const int node = rank / links_->graph().layout().ranks;
  const int index = rank % links_->graph().layout().ranks;
  const HostGraph::Ways& ways = links_->graph().memory_of(index);
  links_->move(queue_of(rank, to_host ? OwnWork::to_host : OwnWork::to_device),
               {{to_host ? &ways.there : &ways.back, node}}, size.real(),
               {costs_.staging, &done, argument});
}

void Processors::launch(int rank, Handler& done, std::uint64_t argument) {
  Busy& busy = busy_[rank];
  if (issue_) {
    busy.issuing = busy.issuing == Time::never() ? scheduler_->now() : busy.issuing + *issue_;
    busy.device = std::max(busy.device, busy.issuing);
  }
  if (LinkTap* tap = links_->tap()) tap->launches(rank, costs_.device.launch);
  busy.device = std::max(busy.device, scheduler_->now()) + costs_.device.launch;
  scheduler_->at(busy.device + (issue_ ? Time{} : costs_.device.sync), done, argument);
}

std::optional<Time> Processors::end_queue() {
  std::optional<Time> wait;
  for (Busy& busy : busy_) {
    if (std::exchange(busy.issuing, Time::never()) != Time::never()) wait = costs_.device.sync;
  }
  return wait;
}

}  // namespace collsim
