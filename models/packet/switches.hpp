#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/network.hpp"
#include "models/packet/event_fifos.hpp"
#include "models/packet/packet.hpp"
#include "models/packet/switch_policy.hpp"

namespace collsim::packet {

struct Loss {
  enum class Cause : std::uint8_t { none, full_queue, corrupted, link_down, no_route };

  Cause cause = Cause::none;
  /// For `no_route`, the link that led to the switch without one.
  LinkId link = no_link;
};

/// The longest queue that a connection's data has joined.
struct Hotspot {
  std::int64_t bytes = 0;
  LinkId link = no_link;
  bool with_tenants = false;
  Time idle_before{};  ///< the link's idle time when it became the hotspot
};

/// Links that can never send again, because each waits for room that another holds.
struct Deadlock {
  /// Each waits for the next. Empty if there is no deadlock.
  std::vector<LinkId> cycle;
  /// The cycle and all that are stuck behind it.
  std::vector<LinkId> links;
  /// Those with a packet in one of the links' queues, with repeats.
  std::vector<ConnectionId> connections;
};

/// The NICs, as the switches see them.
class Edge {
 public:
  struct Turn {
    PacketId packet = no_packet;
    bool more = false;
  };

  Edge() = default;
  Edge(const Edge&) = delete;
  Edge& operator=(const Edge&) = delete;
  virtual ~Edge() = default;

  /// The NIC's link is free for its next data packet.
  virtual Turn pull(NicId nic) = 0;
  virtual void receive(const Packet& packet) = 0;
  /// It must not send anything.
  virtual void lost(const Packet& packet, Loss loss) = 0;
  /// Says that a pull or a packet is to come, so that what it needs can be fetched into the cache.
  virtual void expect_pull(NicId nic) = 0;
  virtual void expect_packet(ConnectionId connection) = 0;
  /// A link has to wait for a pause to end, or for credits.
  virtual void link_blocked() = 0;
};

/// Every link with the output queue in front of it. Switches store and forward.
///
/// A hop costs a full packet two events, the end of its transmission and its arrival, and both go
/// into FIFOs. For a shorter packet, the first is scheduled only if another packet waits for it.
class Switches final : private EventStream {
 public:
  Switches(const NetworkContext& context, const SwitchPolicy& policy, PacketSizes sizes,
           Edge& edge);

  Packets& packets() { return packets_; }
  const Packets& packets() const { return packets_; }

  /// The NIC has data to be pulled.
  void offer(NicId nic);
  /// Queues feedback at a NIC, ahead of its data.
  void inject(NicId nic, PacketId id);
  void link_changed(LinkId link);

  /// Must be called for a connection before it sends.
  void reset_hotspot(ConnectionId connection);
  void note_queue(ConnectionId connection, std::int64_t bytes, LinkId link, bool with_tenants) {
    Hotspot& hotspot = hotspots_[connection];
    if (bytes <= hotspot.bytes) return;
    hotspot = {bytes, link, with_tenants,
               link == hotspot.link ? hotspot.idle_before : ports_[link].idle};
  }
  Hotspot take_hotspot(ConnectionId connection) { return std::exchange(hotspots_[connection], {}); }
  /// For how long since then its link was free and had nothing to send.
  Time idle_time(const Hotspot& hotspot) const {
    return ports_[hotspot.link].idle - hotspot.idle_before;
  }

  Overflow overflow() const { return policy_.overflow; }
  bool any_blocked() const { return blocked_links_ > 0; }
  /// Looks among the links that have had no pause frame or credit since the given time.
  Deadlock find_deadlock(Time idle_since) const;

  /// Only drops, marks and pauses are counted here.
  const PacketCounters& counters() const { return counters_; }
  Bytes queued(LinkId link) const { return {ports_[link].bytes}; }
  Time sending_time(LinkId link) const;
  void watch(const DropListener& listener);

 private:
  using Kind = EventFifos::Kind;
  /// Links with the same rate and latency are of one sort, and share its FIFOs.
  static constexpr int most_sorts = 4;
  /// Where a NIC is, as seen from the fabric.
  struct Access {
    VertexId leaf;
    LinkId last_link;
  };

  /// What every hop touches. It fills one cache line.
  struct alignas(64) Port {
    bool has_work() const { return !urgent.empty() || (!blocked && (has_data || !queue.empty())); }

    Time busy_until;
    /// For how long it has been free with nothing to send.
    Time idle;
    /// In `queue`, without what has spilled into headroom.
    std::int64_t bytes = 0;
    PacketQueue queue;
    PacketQueue urgent;
    /// It and all behind it in `queue` are in headroom.
    PacketId first_spilled = no_packet;
    std::int32_t tenant_packets = 0;
    std::int32_t urgent_bytes = 0;
    std::uint32_t speed = 0;  ///< an index into `speeds_`
    /// Urgent bytes sent since the last other packet.
    std::int32_t urgent_run : 24 = 0;
    /// Packets of feedback that a NIC has sent since its last data, while more waited.
    std::uint32_t feedback_run : 8 = 0;
    /// Packets that have competed for the last place in `queue` since a packet left it.
    std::uint16_t contenders = 0;
    bool waking : 1 = false;  ///< an event is due at `busy_until`
    bool blocked : 1 = false;
    bool has_data : 1 = false;  ///< a NIC's
    bool down : 1 = false;
    bool from_nic : 1 = false;
    bool to_nic : 1 = false;
  };
  static_assert(sizeof(Port) == 64);

  struct Speed {
    /// Never zero, so that a connection's packets have distinct times.
    Time time_for(std::int64_t bytes) const {
      return {static_cast<std::int64_t>(
          std::max((static_cast<double>(bytes) * ps_per_byte) + 0.5, 1.0))};
    }

    Time latency;
    double ps_per_byte = 0;
    Time for_full_packet{};
    /// Null for a link that is slow, or of a rare sort. Its events go to the scheduler.
    EventFifos* fifos = nullptr;
  };

  struct Usage {
    Time with_jobs;  ///< sending their data
    Time last_end;   ///< of such a packet
  };

  /// The flow control of one virtual channel of a link.
  struct Gate {
    Time last_signal{};
    /// Packets that have come to the head of the port's queue while the channel was closed.
    PacketQueue parked{};
    bool is_closed = false;
    /// Its packets in the next switch's headroom.
    std::int32_t spilled = 0;
    /// Bytes that have left the next switch, whose credits are yet to be returned.
    std::int32_t owed = 0;
    std::int32_t credits = 0;
    /// Pause frames received, less resume frames.
    std::int32_t pauses = 0;
    /// Pause, resume and credit frames on their way.
    std::int32_t signals = 0;
  };
  /// A gate's bytes in the next switch's queues, counted only if PFC goes by them.
  struct Input {
    std::int32_t queued = 0;
    /// What its link carries in a round trip, if the room follows that.
    std::int32_t headroom = 0;
    bool over_limit = false;
  };
  /// A path that the first switch has chosen, and what it should take, in picoseconds.
  struct PlannedPath {
    std::array<LinkId, 13> links;
    int length = 0;
    double latency = 0;
    double backlog = 0;
  };

  Time next_time() const override;
  void run() override;
  /// The FIFOs with the next event. The first sort wins a tie.
  EventFifos& earliest_sort();
  std::uint32_t speed_of(const Link& link, Rate rate);
  /// For the kinds of event whose delay varies.
  void schedule(const Speed& speed, Kind kind, Time when, Handler& handler,
                std::uint64_t argument) {
    if (speed.fifos != nullptr && when <= EventFifos::last_time &&
        speed.fifos->can_take(kind, when)) {
      speed.fifos->push(kind, when, argument);
    } else {
      scheduler_->at(when, handler, argument);
    }
  }
  void prefetch_arrivals(const EventFifos& fifos, Kind kind);
  void prefetch_departures(const EventFifos& fifos, Kind kind);

  // Events.
  /// The low half of the argument is the packet. The high half is the complement of its connection
  /// if the link ends at a NIC, and otherwise its next link, as far as that is known.
  void arrive(std::uint64_t argument);
  void serve(std::uint64_t link);
  /// The high half of the argument is the gate; the low half is credits, or a change to its pauses.
  void signal_arrives(std::uint64_t argument);

  bool survives_link(std::uint64_t arrival);
  void draw_next_corruption();
  std::int32_t look_ahead(const Port& port, Packet& packet);
  LinkId choose_link(PacketId id, Packet& packet);
  /// In bytes.
  double backlog_at(LinkId link) const;
  void decide_on_planning() {
    plans_paths_ = is_adaptive_ && (blocked_links_ > 0 || fabric_->has_uneven_paths() ||
                                    fabric_->router().takes_detours());
  }
  LinkId plan_path(PacketId id, Packet& packet);
  bool draw_path(VertexId at, VertexId leaf, int side_steps, PlannedPath& path);
  std::size_t draw_choice(std::size_t choices) {
    return ((route_random_.bits() >> 32) * choices) >> 32;
  }
  void forward(LinkId link, PacketId id, Packet& packet);
  void enqueue(LinkId link, Port& port, PacketId id, const Packet& packet);
  bool has_room(LinkId link, const Port& port, const Packet& packet) const;
  void enqueue_urgent(LinkId link, PacketId id);
  void turn_away(LinkId link, PacketId id);
  void contend_for_last_place(Port& port, PacketId id);
  void wake(LinkId link);
  PacketId next_packet(LinkId link, Port& port);
  PacketId dequeue(LinkId link, Port& port);
  void mark(Packet& packet, const Marking& marking, std::int64_t queued);
  void transmit(LinkId link, Port& port, PacketId id, Packet& packet);
  /// What only credits, faults and a watcher need of a transmission.
  void do_extras(LinkId link, Packet& packet);
  void note_usage(LinkId link, const Packet& packet);
  void discard(PacketId id, Loss loss);
  void count_drop(LinkId link);

  void spill(Port& port, PacketId id);
  void admit_spilled(Port& port);
  /// The packet joins or leaves the queue of a switch's link.
  void count_queued(LinkId link, const Packet& packet, std::int32_t bytes);
  /// What a queue of the switch may hold now.
  std::int64_t threshold_at(VertexId at) const {
    return static_cast<std::int64_t>(policy_.pool_share *
                                     static_cast<double>(policy_.pool.count - pools_[at]));
  }
  /// The bytes above which an input is paused, or stays so.
  std::int64_t pause_level(int gate) const;
  int gate_of(const Packet& packet) const { return (packet.link * channels_) + packet.channel; }
  int next_channel(LinkId link, const Packet& packet) const {
    return ports_[link].from_nic ? 0 : std::min(packet.channel + 1, channels_ - 1);
  }
  Gate& next_gate(LinkId link, const Packet& packet) {
    return gates_[(link * channels_) + next_channel(link, packet)];
  }
  void park_closed(LinkId link, Port& port);
  void exchange_credits(LinkId link, const Packet& packet);
  void free_credits(const Packet& packet);
  void send_signal(int gate, std::int32_t value);
  void set_closed(int gate, bool is_closed);

  std::map<LinkId, LinkId> held_among(const std::vector<LinkId>& links) const;

  Scheduler* scheduler_;
  LiveFabric* fabric_;
  Edge* edge_;
  SwitchPolicy policy_;
  PacketSizes sizes_;
  Packets packets_;
  std::vector<Port> ports_;
  int channels_;
  /// These two go by link, and then by virtual channel.
  std::vector<Gate> gates_;
  std::vector<Input> inputs_;
  /// By vertex: what a switch holds of its shared buffer.
  std::vector<std::int64_t> pools_;
  /// By packet. Packets point into them, so they never move.
  std::vector<std::unique_ptr<PlannedPath>> planned_;
  /// Empty until `watch`.
  std::vector<Usage> usages_;
  std::vector<Speed> speeds_;
  /// By latency, rate, and whether that is the link's nominal one.
  std::map<std::tuple<Time, Rate, bool>, std::uint32_t> indices_of_speeds_;
  std::vector<Hotspot> hotspots_;
  /// Spraying asks at every hop, and the fabric's own tables take more of the cache.
  std::vector<VertexId> far_ends_;
  std::vector<Access> accesses_;
  std::array<EventFifos, most_sorts> fifos_;
  int sorts_ = 0;
  /// PFC goes by what each input has queued, and not by full outputs.
  bool pauses_by_input_;
  bool counts_queued_;
  bool is_adaptive_;
  /// The first switch chooses the whole path, since the next queue alone would mislead it.
  bool plans_paths_ = false;
  /// Links may lose packets, as they corrupt them or one has been down.
  bool is_lossy_;
  bool has_extras_;
  int blocked_links_ = 0;
  int dead_links_ = 0;
  PacketCounters counters_;
  DropListener drop_listener_;

  double loss_;
  /// Link crossings until the next one that corrupts its packet.
  std::int64_t until_corruption_ = INT64_MAX;
  Random corruption_random_;
  Random route_random_;
  Random queue_random_;

  MemberHandler<Switches, &Switches::arrive> on_arrival_{*this};
  MemberHandler<Switches, &Switches::serve> on_free_{*this};
  MemberHandler<Switches, &Switches::signal_arrives> on_signal_{*this};
};

}  // namespace collsim::packet
