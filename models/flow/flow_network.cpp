#include "models/flow/flow_network.hpp"

#include <fmt/format.h>

#include "common/machine.hpp"
#include "models/faults.hpp"
#include "models/flow/ample_channels.hpp"
#include "models/flow/fluid.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

const Key<double> tolerance{
    {.key = "network.tolerance",
     .kind = Kind::share,
     .help = "How far the flows of a link with 8 or more may stay below their fair rate. Where a "
             "NIC sends 16 or more, or over 16,384 share links, also how long new rates may wait, "
             "as a share of a flow's duration. Both save time. 0 is exact.",
     .fallback = "0.005",
     .min = "0",
     .max = "0.1",
     .only_with = {{"network.model", {"flow"}}}}};

/// Adaptive routing steers around a weak link further on by the queues that back up from it.
std::vector<std::string> warn_of_missing_backpressure(const Settings& settings) {
  if (routing_of(settings) != Routing::adaptive) return {};
  const bool has_faults = Faults::any(settings);
  if (!has_faults &&
      !(is_from_file(settings) && Survey(plan_fabric(settings).build()).has_uneven_paths)) {
    return {};
  }
  return {fmt::format(
      "the flow model's adaptive routing feels no backpressure, so with {} it can be several times "
      "too slow; check with network.model=packet",
      has_faults ? "faults" : "this fabric's uneven links")};
}

const Registered<NetworkModel> flow{
    {.name = "flow",
     .help = "Flows share links max-min fairly. Fast, and without queues or loss.",
     .check = refuse_loss,
     .make = [](const NetworkContext& context) -> std::unique_ptr<Network> {
       return std::make_unique<FlowNetwork>(context);
     },
     .warnings = warn_of_missing_backpressure}};

}  // namespace

FlowNetwork::FlowNetwork(const NetworkContext& context)
    : FlowNetwork(context, [&context](Scheduler& scheduler, DrainListener& listener) {
        return std::make_unique<Fluid>(scheduler, listener, (*context.settings)[tolerance]);
      }) {
  if (!fabric_->is_nominal()) return;
  lone_.emplace(router().channels().size());
  if (!has_one_path(router().routing())) ample_ = ample_channels(fabric_->nominal(), router());
}

FlowNetwork::FlowNetwork(const NetworkContext& context, const MakeSharing& make_sharing)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      framing_(*context.settings),
      sharing_(make_sharing(*scheduler_, *this)),
      routes_(fabric_->nominal().nic_count()) {
  set_capacities();
}

void FlowNetwork::set_capacities() {
  link_of_channel_.clear();
  for (const Channel& channel : router().channels()) {
    const auto index = static_cast<int>(link_of_channel_.size());
    // The links of a bundle have one rate, so one of them tells whether all are down.
    const Rate of_link = fabric_->rate(channel.example);
    sharing_->set_capacity(index,
                           index == channel.example || of_link == Rate{} ? of_link : channel.rate);
    link_of_channel_.push_back(channel.example);
  }
}

const FlowNetwork::CachedRoute& FlowNetwork::route_of(const Transfer& transfer) {
  CachedRoute& cached = routes_[transfer.source];
  if (cached.destination != transfer.destination || cached.connection != transfer.connection) {
    cached.destination = transfer.destination;
    cached.connection = transfer.connection;
    router().find_route(transfer.source, transfer.destination, transfer.connection, cached.route);
    if (!transfer.tenant) fabric_->hashed_paths().note(connection_of(transfer), router());
    if (!ample_.empty()) {
      std::erase_if(cached.route.hops, [this](Route::Hop hop) { return ample_[hop.channel]; });
    }
    cached.lone_rate = unlimited.bytes_per_second;
    for (const auto [channel, share] : cached.route.hops) {
      const double rate = router().channels()[channel].rate.bytes_per_second / share;
      // Shares are rounded, and a link as fast as the sender's is no bottleneck.
      if (rate < 0.999 * cached.lone_rate) cached.narrowest = router().channels()[channel].example;
      cached.lone_rate = std::min(cached.lone_rate, rate);
    }
  }
  return cached;
}

void FlowNetwork::start(const Transfer& transfer) {
  const std::uint32_t index = records_.acquire();
  Record& record = records_[index];
  record.transfer = transfer;
  record.delivery = {};
  record.bytes = framing_.on_wire(transfer.size).real();
  record.bytes_when_watched = -1;
  if (send_alone(index)) return;
  clear_way(transfer);
  record.stage = Stage::queued;
  if (connections_.push(connection_of(transfer), index)) send(index);
}

bool FlowNetwork::send_alone(std::uint32_t index) {
  Record& record = records_[index];
  if (!lone_ || record.transfer.tenant || record.bytes == 0) return false;
  const CachedRoute& way = route_of(record.transfer);
  const std::span<const Route::Hop> hops = way.route.hops;
  if (hops.empty() || lone_->in_the_way(hops, scheduler_->now()) || !sharing_->is_idle(hops))
    return false;
  const Time draining = Time::from_seconds(record.bytes / way.lone_rate);
  lone_->claim(hops, scheduler_->now() + draining, index);
  record.stage = Stage::alone;
  record.delivery.latency = way.route.latency;
  record.delivery.contended = way.narrowest;
  schedule_end(index, draining + way.route.latency);
  return true;
}

void FlowNetwork::clear_way(const Transfer& transfer) {
  if (!lone_) return;
  while (const auto other = lone_->in_the_way(route_of(transfer).route.hops, scheduler_->now())) {
    end_solitude(*other);
  }
}

void FlowNetwork::end_solitude(std::uint32_t index) {
  if (!lone_) return;
  Record& record = records_[index];
  const CachedRoute& way = route_of(record.transfer);
  record.bytes = (lone_->release(way.route.hops) - scheduler_->now()).seconds() * way.lone_rate;
  ++record.epoch;
  record.stage = Stage::draining;
  connections_.push(connection_of(record.transfer), index);
  record.flow = sharing_->add(way.route.hops, record.bytes, index, false);
}

void FlowNetwork::forbid_lone_flows() {
  for (std::uint32_t index = 0; lone_ && index < records_.size(); ++index) {
    if (records_[index].stage == Stage::alone) clear_way(records_[index].transfer);
  }
  lone_.reset();
}

void FlowNetwork::schedule_end(std::uint32_t index, Time delay) {
  scheduler_->after(delay, *this, (std::uint64_t{records_[index].epoch} << 32) | index);
}

void FlowNetwork::send(std::uint32_t index) {
  while (index != KeyedQueues::none) {
    Record& record = records_[index];
    const Route& route = route_of(record.transfer).route;
    record.delivery.latency = route.latency;
    if (route.hops.empty() ||
        !fabric_->is_attached(record.transfer.source, record.transfer.destination)) {
      if (fabric_->is_final()) {
        index = leave_connection(index, Stage::lost);
        continue;
      }
      record.stage = Stage::cut_off;
      record.cut_off_at = scheduler_->now();
      return;
    }
    if (record.bytes > 0) {
      record.stage = Stage::draining;
      record.flow = sharing_->add(route.hops, record.bytes, index, record.transfer.tenant);
      return;
    }
    index = leave_connection(index, Stage::arriving);
  }
}

std::uint32_t FlowNetwork::leave_connection(std::uint32_t index, Stage stage) {
  Record& record = records_[index];
  record.stage = stage;
  schedule_end(index, record.delivery.latency);
  return connections_.pop(connection_of(record.transfer));
}

void FlowNetwork::note(Record& record, const Contention& contention) {
  record.delivery.recovery += contention.stalled;
  if (contention.channel < 0) return;
  record.delivery.contended = link_of_channel_[contention.channel];
  record.delivery.with_tenants = contention.with_tenants;
}

void FlowNetwork::drained(std::uint32_t index, const Contention& contention) {
  note(records_[index], contention);
  records_[index].bytes = 0;
  send(leave_connection(index, Stage::arriving));
}

void FlowNetwork::handle(std::uint64_t argument) {
  const auto index = static_cast<std::uint32_t>(argument);
  if (argument >> 32 != records_[index].epoch) return;
  const Record record = records_[index];
  const Transfer& transfer = record.transfer;
  records_[index].stage = Stage::unused;
  records_.release(index);
  if (transfer.tenant)
    finished_tenant_bytes_ += framing_.on_wire(transfer.size).real() - record.bytes;
  if (record.stage != Stage::lost) {
    transfer.client->delivered(transfer.id, record.delivery);
    return;
  }
  const Fabric& fabric = fabric_->nominal();
  transfer.client->aborted(
      transfer.id, fmt::format("no path is left from {} to {}", fabric.name(transfer.source),
                               fabric.name(transfer.destination)));
}

double FlowNetwork::bytes_left(const Record& record) const {
  return record.stage == Stage::draining ? sharing_->bytes_left(record.flow) : record.bytes;
}

double FlowNetwork::tenant_bytes() const {
  double bytes = finished_tenant_bytes_;
  for (std::uint32_t index = 0; index < records_.size(); ++index) {
    const Record& record = records_[index];
    if (record.stage == Stage::unused || !record.transfer.tenant) continue;
    bytes += framing_.on_wire(record.transfer.size).real() - bytes_left(record);
  }
  return bytes;
}

std::vector<Transfer> FlowNetwork::unfinished() const {
  std::vector<Transfer> transfers;
  for (std::uint32_t index = 0; index < records_.size(); ++index) {
    const Record& record = records_[index];
    if (record.stage == Stage::unused) continue;
    transfers.push_back(record.transfer);
    transfers.back().size = {static_cast<std::int64_t>(bytes_left(record) * framing_.efficiency())};
  }
  return transfers;
}

void FlowNetwork::link_changed(LinkId link) {
  forbid_lone_flows();
  if (has_one_path(fabric_->router().routing())) {
    sharing_->set_capacity(link, fabric_->rate(link));
  } else if (link > reverse(link)) {
    routes_changed();
  }
}

void FlowNetwork::abandon_stalled() {
  for (std::uint32_t index = 0; index < records_.size(); ++index) {
    Record& record = records_[index];
    if (record.stage != Stage::draining && record.stage != Stage::cut_off) continue;
    const double left = bytes_left(record);
    if (std::exchange(record.bytes_when_watched, left) != left) continue;
    if (record.stage == Stage::draining) sharing_->cancel(record.flow);
    record.bytes = left;
    send(leave_connection(index, Stage::lost));
  }
}

void FlowNetwork::routes_changed() {
  forbid_lone_flows();
  ample_.clear();
  std::vector<std::uint32_t> moved;
  for (std::uint32_t index = 0; index < records_.size(); ++index) {
    Record& record = records_[index];
    if (record.stage == Stage::draining) {
      record.bytes = sharing_->bytes_left(record.flow);
      note(record, sharing_->cancel(record.flow));
    } else if (record.stage == Stage::cut_off) {
      record.delivery.recovery += scheduler_->now() - record.cut_off_at;
    } else {
      continue;
    }
    moved.push_back(index);
  }
  if (!has_one_path(fabric_->router().routing()))
    spraying_router_ = fabric_->router_at_present_rates();
  for (CachedRoute& cached : routes_) cached.destination = -1;
  set_capacities();
  for (const std::uint32_t index : moved) send(index);
}

}  // namespace collsim
