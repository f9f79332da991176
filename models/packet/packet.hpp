#pragma once

#include <cstdint>
#include <utility>

#include "common/base/pool.hpp"
#include "topologies/fabric.hpp"

namespace collsim::packet {

using PacketId = std::uint32_t;
using ConnectionId = std::uint32_t;
/// Numbers a connection's data packets, from 0.
using Sequence = std::int64_t;

inline constexpr PacketId no_packet = UINT32_MAX;
inline constexpr LinkId no_link = -1;

enum class PacketKind : std::uint8_t {
  data,
  trimmed,  ///< the header of a data packet that met a full queue
  ack,
  nak,
  notification,  ///< of congestion
};

/// It fills one cache line.
struct alignas(64) Packet {
  /// Of this data. In an ack, the packet that bit 0 of `selective` stands for; in a nak, the packet
  /// that is wanted.
  Sequence sequence = 0;
  /// When the data left its NIC. Feedback echoes that of the data that it answers.
  Time sent{};
  /// In an ack: every earlier packet has arrived.
  Sequence cumulative = 0;
  /// In an ack: which of 64 packets have arrived.
  std::uint64_t selective = 0;

  /// The links still to cross. Null if each switch chooses.
  const LinkId* path = nullptr;
  PacketId next = no_packet;  ///< in its queue
  ConnectionId connection = 0;
  /// The link that it is on, or has last crossed.
  LinkId link = no_link;
  NicId destination = 0;
  std::int32_t size = 0;  ///< on the wire
  PacketKind kind = PacketKind::data;

  bool tenant : 1 = false;
  /// It travels in the priority class, which PFC does not pause.
  bool urgent : 1 = false;
  /// A switch has marked it as congested. Feedback echoes the mark.
  bool marked : 1 = false;
  bool resent : 1 = false;
  bool wants_ack : 1 = false;
  /// In an ack: the data had arrived before.
  bool duplicate : 1 = false;
  /// In an ack: it waited for a timer, so it does not show the round-trip time.
  bool delayed : 1 = false;
  bool on_dead_link : 1 = false;
  /// On its way to a switch: among how many links that one will choose, or 0 if that is not known.
  /// The event of its arrival names the only link, or the first port.
  std::uint8_t choices = 0;
  /// The virtual channel in which it has crossed `link`.
  std::uint8_t channel : 4 = 0;

  bool is_feedback() const { return kind >= PacketKind::ack; }
};
static_assert(sizeof(Packet) == 64);

using Packets = Pool<Packet>;

/// Packets linked through Packet::next.
struct PacketQueue {
  bool empty() const { return head == no_packet; }
  void push(Packets& packets, PacketId id) {
    packets[id].next = no_packet;
    (empty() ? head : packets[tail].next) = id;
    tail = id;
  }
  PacketId pop(Packets& packets) {
    const PacketId id = head;
    head = packets[id].next;
    return id;
  }
  /// Puts the other's packets in front of its own.
  void take_first(Packets& packets, PacketQueue& other) {
    if (other.empty()) return;
    packets[other.tail].next = head;
    if (empty()) tail = other.tail;
    head = std::exchange(other.head, no_packet);
  }

  PacketId head = no_packet;
  PacketId tail = no_packet;
};

}  // namespace collsim::packet
