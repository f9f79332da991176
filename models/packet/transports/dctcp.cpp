// DCTCP (Alizadeh and others, SIGCOMM 2010; RFC 8257): Reno, whose window shrinks in proportion to
// the share of its packets that switches mark.

#include "models/packet/reliability/tcp_socket.hpp"

namespace collsim::packet {
namespace {

class Dctcp final : public TcpState {
 public:
  using TcpState::TcpState;

  void observe(const Ack& ack) override {
    arrived_ += ack.packets;
    if (ack.marked) marked_ += ack.packets;
    if (!ack.ends_round) return;
    alpha_ += gain * ((static_cast<double>(marked_) / arrived_) - alpha_);
    arrived_ = marked_ = 0;
  }

  int back_off(Signal signal) override {
    if (signal != Signal::mark) return TcpState::back_off(signal);
    return window - static_cast<int>(window * alpha_ / 2);
  }

 private:
  static constexpr double gain = 1.0 / 16;

  double alpha_ = 1;
  /// In this round.
  int arrived_ = 0, marked_ = 0;
};

class DctcpStack final : public TcpStack {
 public:
  DctcpStack(const Settings& settings, const PathScale& longest)
      : TcpStack(settings, longest), pipe_bytes_(longest.pipe_bytes()) {}

  /// The paper's 20 packets, or its bound for a queue that never runs empty if that is more.
  std::optional<Marking> marking() const override {
    const double threshold = std::max(20 * settings().full.real(), pipe_bytes_ / 7);
    return settings().fitted_marking(threshold, threshold, 1);
  }

  std::unique_ptr<History> new_history(const Connection& connection) const override {
    return std::make_unique<Dctcp>(connection);
  }

 private:
  double pipe_bytes_;
};

const Registered<Transport> dctcp{
    {.name = "dctcp",
     .help = "TCP that keeps queues short by heeding ECN marks.",
     .implies = tcp_defaults("dctcp"),
     .congestion_controls = {{"dctcp", "For dctcp: shrinks its window by the share of marks."}},
     .marked_controls = {"dctcp"},
     .make = make_stack<DctcpStack>}};

}  // namespace
}  // namespace collsim::packet
