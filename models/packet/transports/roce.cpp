// RoCEv2: InfiniBand's reliable connections over Ethernet, paced by one of two forms of DCQCN.

#include "models/packet/transports/connectx.hpp"
#include "models/packet/transports/dcqcn.hpp"

namespace collsim::packet {
namespace {

/// The paper's settings are for this rate. Queue lengths and rate steps are scaled from it.
constexpr Rate paper_rate = Rate::from_gbps(40);

const Key<double> rate_step{
    {.key = "network.rate_step",
     .kind = Kind::share,
     .help =
         "What DCQCN adds to its target rate in each period of 55 us, as a share of the line rate.",
     .fallback = "0.1%",
     .min = "0.001%",
     .max = "20%",
     .only_with = {under_packet_model(), {"network.congestion_control", {"dcqcn"}}},
     .implies = {{"network.congestion_control", "dcqcn"}}}};

const Key<bool> timer_lowers_target{
    {.key = "network.clamp_after_timer",
     .kind = Kind::flag,
     .help =
         "As ConnectX's CLAMP_TGT_RATE_AFTER_TIME_INC: a cut also lowers the target rate if only "
         "the timer has raised the rate since the last. Bursts of other traffic then starve a job.",
     .fallback = "false",
     .only_with = {under_packet_model(), {"network.congestion_control", {"connectx"}}}}};

class RoceStack final : public QueuePairStack {
 public:
  RoceStack(const Settings& settings, const PathScale& longest)
      : QueuePairStack(settings, longest),
        line_rate_(longest.line_rate),
        step_(settings[rate_step]),
        timer_lowers_target_(settings[timer_lowers_target]),
        is_published_(this->settings().congestion_control == "dcqcn"),
        is_paced_(this->settings().congestion_control != "none") {}

  std::optional<Marking> marking() const override {
    if (!is_paced_) return std::nullopt;
    if (is_published_) {
      const double scale = line_rate_.bytes_per_second / paper_rate.bytes_per_second;
      return settings().fitted_marking(5e3 * scale, 200e3 * scale, 0.01);
    }
    // Alibaba's thresholds follow the rate up to 100 Gb/s, and double again at 400.
    const double faster = line_rate_.bytes_per_second / Rate::from_gbps(100).bytes_per_second;
    const double scale = std::min(faster, std::sqrt(faster));
    return settings().fitted_marking(400e3 * scale, 1600e3 * scale, 0.2);
  }

  std::unique_ptr<History> new_history(const Connection& connection) const override {
    if (!is_paced_) return nullptr;
    if (is_published_) return std::make_unique<Dcqcn>(connection.scale().line_rate, step_);
    return std::make_unique<Connectx>(connection.scale().line_rate, timer_lowers_target_);
  }

 private:
  Rate line_rate_;
  double step_;
  bool timer_lowers_target_;
  bool is_published_;
  bool is_paced_;
};

const Registered<Transport> roce{
    {.name = "roce",
     .help = "RDMA over Ethernet (RoCEv2), with PFC and ConnectX's congestion control.",
     // Ethernet 18, IP 20, UDP 8, base transport header 12, checksum 4.
     .implies = {{"network.header", "62B"},
                 {"network.pfc", "true"},
                 {"network.congestion_control", "connectx"},
                 {"network.timeout", verbs_timeout},
                 {"network.retries", "7"},
                 {"network.ack_every", "16"}},
     .congestion_controls = {{"connectx", "For roce: DCQCN as current NICs and switches run it."},
                             {"dcqcn", "For roce: DCQCN as published in 2015."},
                             no_congestion_control()},
     .marked_controls = {"connectx", "dcqcn"},
     .can_go_back_n = true,
     .adapts_timeout = true,
     .make = make_stack<RoceStack>}};

}  // namespace
}  // namespace collsim::packet
