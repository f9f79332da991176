// The Scalable Reliable Datagram of AWS's Elastic Fabric Adapter, as far as Shalev and others
// describe it (IEEE Micro, 2020): sprayed packets, taken out of order, on switches that drop, with
// a limit on the bytes in flight that falls when round trips lengthen. The constants are our own.

#include <cmath>

#include "models/packet/reliability/queue_pair.hpp"

namespace collsim::packet {
namespace {

/// It aims at a queue of this many idle round trips.
constexpr double tolerated_queue = 1;

class DelayWindow final : public WindowControl {
 public:
  DelayWindow(const PathScale& path, const TransportSettings& settings)
      : target_(path.round_trip * (1 + tolerated_queue)),
        largest_(((1 + tolerated_queue) * path.pipe_bytes() / settings.full.real()) +
                 settings.ack_every),
        window_(largest_) {}

  bool worth_keeping() const override { return window_ < largest_; }
  int window() const override { return static_cast<int>(std::min(window_, 1e8)); }

  void on_ack(Time now, Time round_trip, int packets) override {
    if (round_trip > target_) {
      shrink(now, round_trip, target_.seconds() / round_trip.seconds());
    } else {
      // An idle path is regained in sixteen round trips.
      window_ = std::min(largest_, window_ + (largest_ / 16 * packets / window_));
    }
  }
  void on_loss(Time now) override { shrink(now, target_, 0); }

 private:
  /// Once in a round trip, and by half at most.
  void shrink(Time now, Time round_trip, double factor) {
    if (now < calm_until_) return;
    window_ = std::max(1.0, window_ * std::max(0.5, factor));
    calm_until_ = now + round_trip;
  }

  Time target_;
  double largest_;
  double window_;
  Time calm_until_;
};

class EfaStack final : public QueuePairStack {
 public:
  EfaStack(const Settings& settings, const PathScale& longest)
      : QueuePairStack(settings, longest), pipe_bytes_(longest.pipe_bytes()) {}

  std::optional<Bytes> standing_queue() const override {
    return Bytes{std::llround(tolerated_queue * pipe_bytes_)};
  }
  std::unique_ptr<History> new_history(const Connection& connection) const override {
    return std::make_unique<DelayWindow>(connection.scale(), settings());
  }

 private:
  double pipe_bytes_;
};

const Registered<Transport> efa{
    {.name = "efa",
     .help = "AWS's SRD: sprayed packets, drops, and a window steered by delay.",
     .implies = {{"fabric.routing", "spray"},
                 {"network.header", "62B"},
                 {"network.pfc", "false"},
                 {"network.congestion_control", "srd"},
                 {"network.timeout", verbs_timeout},
                 {"network.retries", "7"},
                 {"network.ack_every", "4"}},
     .congestion_controls = {{"srd", "For efa: a window that shrinks when round trips lengthen."}},
     .adapts_timeout = true,
     .make = make_stack<EfaStack>}};

}  // namespace
}  // namespace collsim::packet
