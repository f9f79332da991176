// HPE's Slingshot, as far as De Sensi and others describe it (SC 2020): lossless links, adaptive
// routing, and hardware that tracks the packets between each two endpoints and holds back only the
// senders that cause congestion. The algorithm is not published, and these windows are our own.

#include <cmath>
#include <unordered_map>

#include "models/packet/reliability/queue_pair.hpp"

namespace collsim::packet {
namespace {

/// Enough to keep a link full through a detour or a short queue.
constexpr double round_trips_in_flight = 2;

/// All who send to one NIC divide one window among them, so no queue builds up in front of it.
class ShareOfWindow final : public WindowControl {
 public:
  ShareOfWindow(int& senders, int whole) : senders_(&senders), whole_(whole) { ++senders; }
  ShareOfWindow(const ShareOfWindow&) = delete;
  ShareOfWindow& operator=(const ShareOfWindow&) = delete;
  ~ShareOfWindow() override { --*senders_; }

  bool worth_keeping() const override { return false; }
  int window() const override { return (whole_ + *senders_ - 1) / *senders_; }

 private:
  int* senders_;
  int whole_;
};

class SlingshotStack final : public QueuePairStack {
 public:
  SlingshotStack(const Settings& settings, const PathScale& longest)
      : QueuePairStack(settings, longest), pipe_bytes_(longest.pipe_bytes()) {}

  std::optional<Bytes> standing_queue() const override {
    return Bytes{std::llround((round_trips_in_flight - 1) * pipe_bytes_)};
  }
  std::unique_ptr<History> new_history(const Connection& connection) const override {
    const double packets =
        round_trips_in_flight * connection.scale().pipe_bytes() / settings().full.real();
    return std::make_unique<ShareOfWindow>(
        senders_[connection.key().to],
        static_cast<int>(std::min(packets, 1e8)) + settings().ack_every);
  }

 private:
  double pipe_bytes_;
  /// By destination.
  mutable std::unordered_map<NicId, int> senders_;
};

const Registered<Transport> slingshot{
    {.name = "slingshot",
     .help = "HPE Slingshot: lossless, adaptive, and it slows only the senders of an incast.",
     .implies = {{"fabric.routing", "adaptive"},
                 {"network.header", "62B"},
                 {"network.pfc", "false"},
                 {"network.link_retry", "true"},
                 {"network.congestion_control", "endpoint"},
                 {"network.timeout", verbs_timeout},
                 {"network.retries", "7"},
                 {"network.ack_every", "4"}},
     .congestion_controls = {{"endpoint", "For slingshot: a NIC's senders share one window."}},
     .adapts_timeout = true,
     .overflow = Overflow::credits,
     .make = make_stack<SlingshotStack>}};

}  // namespace
}  // namespace collsim::packet
