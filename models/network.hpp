#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/config/registry.hpp"
#include "common/row.hpp"
#include "models/events/scheduler.hpp"
#include "models/links/live_fabric.hpp"

namespace collsim {

/// How a transfer went, from which the bottleneck is named.
struct Delivery {
  static constexpr LinkId no_link = -1;

  Time latency;      ///< of the path when idle
  Time recovery{};   ///< spent waiting for timeouts, resending, or behind a failed link
  Time held_back{};  ///< in which the path carried none of it, as the sender had to wait
  /// Where it competed most with other traffic, and whether other tenants' was part of that.
  LinkId contended = no_link;
  bool with_tenants = false;
  /// The rest is the hosts' to fill in.
  Time overhead{};  ///< spent waiting for a turn at the NIC
  bool kernel_bound = false;
  bool pcie_bound = false;
};

/// Hears how transfers end. It is never called from inside Network::start, and may start more.
class NetworkClient {
 public:
  NetworkClient() = default;
  NetworkClient(const NetworkClient&) = delete;
  NetworkClient& operator=(const NetworkClient&) = delete;
  virtual ~NetworkClient() = default;

  /// The last byte has reached the destination.
  virtual void delivered(std::uint32_t id, const Delivery& delivery) = 0;
  /// The transport has given up.
  virtual void aborted(std::uint32_t id, const std::string& reason) = 0;
  /// The transfer is about to be delivered. See Handler::prefetch.
  virtual bool prefetch(std::uint32_t /*id*/, int /*depth*/) const { return false; }
};

/// One message between two different NICs. Transfers with the same NICs and `connection` share a
/// connection, which sends them one after another and keeps its state between them.
struct Transfer {
  NicId source = 0;
  NicId destination = 0;
  std::uint32_t connection = 0;
  Bytes size;  ///< of the payload; may be 0
  NetworkClient* client = nullptr;
  std::uint32_t id = 0;
  /// Another tenant's transfer. It is the only one that its connection ever carries.
  bool tenant = false;
};

/// How payload becomes bytes on the wire, in every model.
struct Framing {
  explicit Framing(const Settings& settings);

  std::int64_t packets(Bytes payload) const {
    return payload <= mtu ? 1 : (payload.count + mtu.count - 1) / mtu.count;
  }
  Bytes on_wire(Bytes payload) const { return payload + (header * packets(payload)); }
  /// Payload over wire bytes, for full packets.
  double efficiency() const { return mtu.real() / (mtu + header).real(); }

  Bytes mtu;
  Bytes header;
};

/// Hears of each packet that is dropped, trimmed or lost, with its link.
using DropListener = std::function<void(LinkId)>;

/// Hears how many of the jobs' bytes a detour adds to a resource of the router, or takes off it.
using DetourListener = std::function<void(int resource, double bytes)>;

/// Moves transfers across the fabric. An idle network schedules no events.
class Network : public FabricObserver {
 public:
  virtual void start(const Transfer& transfer) = 0;

  /// Wire bytes of other tenants' payload delivered so far, unfinished transfers included.
  virtual double tenant_bytes() const = 0;
  /// Whether the jobs have transfers, and all of them have been waiting for a timeout since then.
  virtual bool is_stalled_since(Time /*then*/) const { return false; }
  /// The handler runs once, in the instant in which a job's transfer next starts or resumes.
  virtual void on_end_of_stall(Handler& /*handler*/) {}
  /// How long queues and transports need to settle after many transfers start at once.
  virtual Time settling_time() const { return {}; }
  /// Totals so far, for a model that has packets.
  virtual std::optional<PacketCounters> counters() const { return std::nullopt; }
  /// For such a model: what waits in front of a link now, and how long it has been sending the
  /// jobs' data since `watch`. The listener is told of drops from then on.
  virtual Bytes queued(LinkId /*link*/) const { return {}; }
  virtual Time sending_time(LinkId /*link*/) const { return {}; }
  virtual void watch(const DropListener& /*listener*/) {}
  /// For a model without packets.
  virtual void watch_detours(const DetourListener& /*listener*/) {}
};

/// What a network is built from. All of it outlives the network.
struct NetworkContext {
  const Settings* settings;
  Scheduler* scheduler;
  LiveFabric* fabric;
  Seed seed;
  /// By host: whose traffic it sends. Null if all is one job's. The flow model has traffic wait
  /// only for that of others, since a collective ends with the flows that hold up its other ones.
  const std::vector<int>* parties = nullptr;
};

/// Define a `Registered<NetworkModel>` to add one.
struct NetworkModel {
  std::string name;
  std::string help;
  /// Throws an InputError for settings that the model cannot honour. Runs before any simulation.
  void (*check)(const Settings& settings);
  std::unique_ptr<Network> (*make)(const NetworkContext& context);
  /// One line for each choice that it honours but that is seldom meant. May be null.
  std::vector<std::string> (*warnings)(const Settings& settings) = nullptr;
  /// Its defaults for other keys.
  std::vector<std::pair<std::string, std::string>> implies{};
};

const NetworkModel& network_model_of(const Settings& settings);

/// For the `check` of a model without packets.
void refuse_loss(const Settings& settings);

namespace keys {
extern const Key<std::string> network_model;
extern const Key<Bytes> mtu;
extern const Key<double> loss;
}  // namespace keys

}  // namespace collsim
