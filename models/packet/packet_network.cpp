#include "models/packet/packet_network.hpp"

#include <algorithm>

#include "models/packet/reasons.hpp"

namespace collsim::packet {
namespace {

const Registered<NetworkModel> model{
    {"packet", "Every packet, through finite queues, under a real transport.", check_transport,
     [](const NetworkContext& context) -> std::unique_ptr<Network> {
       return std::make_unique<PacketNetwork>(context);
     },
     transport_warnings}};

/// The search for a deadlock is exact, so this only sets how soon one is found.
constexpr double round_trips_between_searches = 64;

}  // namespace

PacketNetwork::PacketNetwork(const NetworkContext& context)
    : fabric_(context.fabric),
      finder_(*fabric_, packet_sizes(*context.settings)),
      longest_(finder_.longest()),
      settings_(*context.settings, longest_),
      stack_(transport_of(*context.settings).make(*context.settings, longest_)),
      switches_(context, switch_policy(*context.settings, *stack_, fabric_->nominal(), longest_),
                packet_sizes(*context.settings), *this),
      commons_{context.scheduler, &switches_, &on_alarm_, Framing(*context.settings),
               packet_sizes(*context.settings)},
      lines_(fabric_->nominal().nic_count()) {}

/// Enough to fill and drain a queue twice, and for windows to open.
Time PacketNetwork::settling_time() const {
  constexpr Bytes deepest_usual_queue{1 << 20};
  const Time drain = std::min(settings_.buffer, deepest_usual_queue) / longest_.line_rate;
  return (drain * 4) + (longest_.round_trip * 32);
}

std::optional<PacketCounters> PacketNetwork::counters() const {
  PacketCounters counters = commons_.counters;
  counters.drops = switches_.counters().drops;
  counters.ecn_marks = switches_.counters().ecn_marks;
  counters.pauses = switches_.counters().pauses;
  return counters;
}

Census PacketNetwork::census() const {
  Census census = commons_.census;
  census.in_flight = static_cast<std::int64_t>(switches_.packets().in_use());
  return census;
}

void PacketNetwork::start(const Transfer& transfer) {
  const auto [entry, is_new] =
      open_.insert({transfer.source, transfer.destination, transfer.connection});
  if (is_new) entry->value = open(transfer).id();
  Connection& connection = *slots_[entry->value].connection;
  connection.add(transfer);
  ++unfinished_;
  has_tenants_ = has_tenants_ || transfer.tenant;
  if (switches_.any_blocked()) link_blocked();
  offer(connection);
}

Connection& PacketNetwork::open(const Transfer& transfer) {
  const ConnectionId id = slots_.acquire();
  if (!slots_[id].connection) slots_[id].connection = std::make_unique<Connection>(commons_, id);
  Connection& connection = *slots_[id].connection;
  connection.open({transfer.source, transfer.destination, transfer.connection}, transfer.tenant,
                  finder_);
  if (!transfer.tenant) fabric_->hashed_paths().note(connection.key(), fabric_->router());

  std::unique_ptr<History> history;
  if (auto* const entry = resting_.find(connection.key())) {
    history = std::move(histories_[entry->value]);
    histories_.release(entry->value);
    resting_.erase(entry);
  } else {
    history = stack_->new_history(connection);
  }
  std::unique_ptr<Agent> agent = stack_->new_agent(connection, history.get());
  connection.attach(std::move(history), std::move(agent));
  return connection;
}

void PacketNetwork::close_if_idle(Connection& connection) {
  if (!connection.is_idle() || !connection.is_open() || slots_[connection.id()].in_line) return;
  std::unique_ptr<History> history = connection.close();
  slots_.release(connection.id());
  if (connection.failed()) return;
  open_.erase(open_.find(connection.key()));
  if (connection.tenant() || !history || !history->worth_keeping()) return;
  const std::uint32_t index = histories_.acquire();
  histories_[index] = std::move(history);
  resting_.insert(connection.key()).first->value = index;
}

void PacketNetwork::routes_changed() {
  std::vector<bool> moved(slots_.size());
  for (ConnectionId id = 0; id < slots_.size(); ++id) {
    Connection& connection = *slots_[id].connection;
    moved[id] = connection.is_open() && connection.reroute(finder_);
  }
  // Packets on their way take any of the new routes from where they are.
  Packets& packets = switches_.packets();
  for (PacketId id = 0; id < packets.size(); ++id) {
    Packet& packet = packets[id];
    if (moved[packet.connection]) packet.path = nullptr;
    if (packet.path == nullptr) packet.choices = 0;
  }
}

inline void PacketNetwork::join_line(Connection& connection) {
  Line& line = lines_[connection.key().from];
  slots_[connection.id()].in_line = true;
  (line.length++ == 0 ? line.head : slots_[line.tail].next_in_line) = connection.id();
  line.tail = connection.id();
  line.tenants += static_cast<int>(connection.tenant());
}

inline Connection& PacketNetwork::leave_line(Line& line) {
  Slot& slot = slots_[line.head];
  slot.in_line = false;
  line.head = slot.next_in_line;
  --line.length;
  line.tenants -= static_cast<int>(slot.connection->tenant());
  return *slot.connection;
}

void PacketNetwork::offer(Connection& connection) {
  if (slots_[connection.id()].in_line || !connection.can_send()) return;
  join_line(connection);
  switches_.offer(connection.key().from);
}

Edge::Turn PacketNetwork::pull(NicId nic) {
  Line& line = lines_[nic];
  while (line.length > 0) {
    Connection& connection = leave_line(line);
    if (!connection.can_send()) {
      close_if_idle(connection);
      continue;
    }
    if (line.length > 0) {
      // The others in the line are as a queue of one packet each.
      const Bytes ahead = commons_.sizes.full * line.length;
      switches_.note_queue(connection.id(), ahead.count, fabric_->nominal().uplink(nic),
                           line.tenants > 0);
    }
    const PacketId packet = connection.send();
    if (connection.can_send()) join_line(connection);
    return {packet, line.length > 0};
  }
  return {};
}

void PacketNetwork::expect_pull(NicId nic) {
  if (lines_[nic].length > 0) expect_packet(lines_[nic].head);
}

/// A connection leads to its agent, and that to its records. Each takes one step here, while the
/// next connections are announced.
void PacketNetwork::expect_packet(ConnectionId connection) {
  const Connection* latest = slots_[connection].connection.get();
  latest->prefetch();
  if (expected_[0] != nullptr) expected_[0]->prefetch_agent();
  if (expected_[1] != nullptr) expected_[1]->prefetch_records();
  expected_ = {latest, expected_[0]};
}

void PacketNetwork::receive(const Packet& packet) {
  Connection& connection = *slots_[packet.connection].connection;
  connection.receive(packet);
  if (packet.is_feedback()) offer(connection);
  while (connection.has_delivery()) {
    const auto [message, delivery] = connection.take_delivery();
    --unfinished_;
    message.client->delivered(message.id, delivery);
  }
  close_if_idle(connection);
}

void PacketNetwork::lost(const Packet& packet, Loss loss) {
  Connection& connection = *slots_[packet.connection].connection;
  connection.lost(loss);
  close_if_idle(connection);
  if (has_tenants_ && !packet.tenant &&
      (fabric_->is_final() ||
       fabric_->is_cut_for_good(connection.key().from, connection.key().to)) &&
      (loss.cause == Loss::Cause::link_down || loss.cause == Loss::Cause::no_route)) {
    commons_.scheduler->after({}, on_cut_, packet.connection);
  }
}

void PacketNetwork::ring(std::uint64_t argument) {
  Connection& connection = *slots_[argument / timer_count].connection;
  connection.ring(static_cast<Timer>(argument % timer_count));
  if (connection.out_of_retries()) {
    give_up(connection);
  } else if (connection.is_open()) {
    offer(connection);
  }
}

/// TCP retries for a quarter of an hour, and other tenants' packets would have to be simulated for
/// all that time. So a connection whose end is certain gives up at once.
void PacketNetwork::abort_if_cut(std::uint64_t id) {
  Connection& connection = *slots_[id].connection;
  const PairKey& key = connection.key();
  if (!connection.is_open() || !finder_.is_cut(key.from, key.to, connection.paths())) return;
  abort(connection, cut_reason(fabric_->nominal(), connection));
}

void PacketNetwork::link_blocked() {
  if (std::exchange(watching_, true)) return;
  commons_.scheduler->after(longest_.round_trip * round_trips_between_searches + Time::from_us(1),
                            on_watch_);
}

void PacketNetwork::look_for_deadlock(std::uint64_t /*unused*/) {
  watching_ = false;
  if (!switches_.any_blocked() || unfinished_ == 0) return;
  link_blocked();
  abort_deadlocked(commons_.scheduler->now() -
                   (longest_.round_trip * (round_trips_between_searches / 2)));
}

void PacketNetwork::abort_deadlocked(Time idle_since) {
  Deadlock deadlock = switches_.find_deadlock(idle_since);
  if (deadlock.cycle.empty()) return;
  const Fabric& fabric = fabric_->nominal();
  for (const LinkId link : deadlock.links) {
    const VertexId from = fabric.link(link).from;
    if (!fabric.is_nic(from)) continue;
    ConnectionId id = lines_[from].head;
    for (int i = 0; i < lines_[from].length; ++i, id = slots_[id].next_in_line) {
      deadlock.connections.push_back(id);
    }
  }
  const std::string reason = deadlock_reason(fabric, deadlock.cycle, switches_.overflow());
  for (const ConnectionId id : deadlock.connections) abort(*slots_[id].connection, reason);
}

void PacketNetwork::give_up(Connection& connection) {
  // If a deadlock is what kept the answers away, that is the better reason.
  if (switches_.any_blocked() && !connection.tenant()) abort_deadlocked(commons_.scheduler->now());
  abort(connection, retries_reason(fabric_->nominal(), connection, settings_.retries));
}

/// A later transfer between the same ends gets a new connection.
void PacketNetwork::abort(Connection& connection, const std::string& reason) {
  if (connection.failed()) return;
  open_.erase(open_.find(connection.key()));
  const std::vector<Connection::QueuedTransfer> messages = connection.fail();
  unfinished_ -= std::ssize(messages);
  close_if_idle(connection);
  for (const Connection::QueuedTransfer& message : messages)
    message.client->aborted(message.id, reason);
}

}  // namespace collsim::packet
