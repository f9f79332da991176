// Ultra Ethernet Transport: reliable unordered delivery of sprayed packets. Switches trim what they
// cannot hold, and the receiver asks for it again at once. The window follows NSCC, the
// specification's sender-side control, with the constants of the consortium's own simulator.

#include <cmath>

#include "models/packet/buffers.hpp"
#include "models/packet/reliability/acknowledger.hpp"
#include "models/packet/reliability/scoreboard.hpp"
#include "models/packet/transport.hpp"

namespace collsim::packet {
namespace {

constexpr int most_doublings = 7;

/// NSCC's gains are given for 100 Gb/s and a round trip of 12 us, and scaled to the fabric.
struct Tuning {
  Tuning(const PathScale& longest, const TransportSettings& settings, bool trimming)
      : packet(settings.full.real()),
        packets_per_ack(settings.ack_every),
        round_trip(longest.round_trip),
        target(round_trip * (trimming ? 0.75 : 1)),
        scale(longest.pipe_bytes() / 150e3) {}

  double packet;
  int packets_per_ack;
  Time round_trip;
  /// The queueing delay that senders aim for.
  Time target;
  double scale;
};

/// A window in bytes, steered by ECN marks, which come early, and delay, which says how much.
class Nscc final : public History {
 public:
  Nscc(const Tuning& tuning, const PathScale& path)
      : tuning_(&tuning),
        base_(path.round_trip),
        // On a short path, the packets that wait for an acknowledgement would leave less than a
        // pipe.
        largest_(std::max(1.5 * path.pipe_bytes(),
                          path.pipe_bytes() + ((tuning.packets_per_ack + 1) * tuning.packet))),
        window_(largest_) {}

  bool worth_keeping() const override { return window_ < largest_; }
  double window() const { return window_; }

  /// Time without data says nothing about the path.
  void resume(Time now) {
    period_end_ = Time::never();
    adjusted_at_ = now;
    achieved_ = to_ignore_ = 0;
  }

  void on_ack(const Packet& ack, Time now, double bytes, double in_flight) {
    const Time delay = ack.delayed ? average_delay() : std::max(now - ack.sent - base_, Time{});
    const bool is_late = delay >= tuning_->target;
    // Delay without a mark is one slow path among many, and no reason to slow down on all.
    sample(is_late && !ack.marked ? Time{base_.ps / 4} : delay);
    achieved_ += bytes;
    to_ignore_ -= bytes;
    if (adapt_quickly(now, ack.marked, delay.ps > 4 * tuning_->target.ps, in_flight)) return;

    if (ack.marked) {
      if (is_late) decrease(now);
    } else if (is_late) {
      gain_ += 5 * tuning_->packet * tuning_->scale * bytes;
    } else {
      increase(delay, bytes);
    }
    unadjusted_ += bytes;
    const bool period_over = now - adjusted_at_ >= tuning_->round_trip;
    if (period_over || unadjusted_ > 8 * tuning_->packet) {
      resize(window_ + (gain_ / window_));
      gain_ = unadjusted_ = 0;
    }
    if (period_over) {
      resize(window_ + (0.15 * tuning_->packet * tuning_->scale));
      adjusted_at_ = now;
    }
  }

  void on_loss(Time now, double bytes, double in_flight) {
    sample(tuning_->round_trip);
    to_ignore_ -= bytes;
    saw_loss_ = true;
    if (!adapt_quickly(now, true, false, in_flight)) resize(window_ - bytes);
  }

 private:
  Time average_delay() const { return Time::from_seconds(average_delay_); }
  void sample(Time delay) { average_delay_ += 0.0125 * (delay.seconds() - average_delay_); }
  void resize(double window) { window_ = std::clamp(window, tuning_->packet, largest_); }

  /// Under heavy congestion the window becomes what got through in the last period, and the bad
  /// news of the packets then in flight is passed over. True if nothing more is to be done.
  bool adapt_quickly(Time now, bool bad_news, bool very_late, double in_flight) {
    bool done = bad_news && to_ignore_ > 0;
    if (!done && (period_end_ == Time::never() || now > period_end_)) {
      done = period_end_ != Time::never() && (saw_loss_ || very_late) && achieved_ < largest_ / 8;
      if (done) {
        resize(achieved_);
        to_ignore_ = in_flight;
        saw_loss_ = false;
      }
      achieved_ = 0;
      period_end_ = now + base_ + tuning_->target;
    }
    if (done) gain_ = unadjusted_ = 0;
    return done;
  }

  void increase(Time delay, double bytes) {
    undelayed_ = delay.ps < tuning_->round_trip.ps / 12 ? undelayed_ + bytes : 0;
    is_fast_ = undelayed_ > window_ || (is_fast_ && undelayed_ > 0);
    if (is_fast_) {
      resize(window_ + (0.25 * tuning_->scale * bytes));
    } else {
      gain_ += 4 * tuning_->packet * tuning_->scale * bytes * (tuning_->target - delay).us() / 12;
    }
  }

  void decrease(Time now) {
    is_fast_ = false;
    undelayed_ = 0;
    const double excess = average_delay_ - tuning_->target.seconds();
    if (excess <= 0 || now - decreased_at_ <= base_) return;
    resize(window_ * std::max(1 - (0.8 * excess / average_delay_), 0.5));
    decreased_at_ = now;
  }

  const Tuning* tuning_;
  Time base_;
  double largest_;
  double window_;
  double average_delay_ = 0;  ///< in seconds
  /// The increase that has built up, times the window, and the bytes that it came from.
  double gain_ = 0, unadjusted_ = 0;
  double achieved_ = 0, to_ignore_ = 0;
  /// Bytes acknowledged in a row that met no queue.
  double undelayed_ = 0;
  Time period_end_, adjusted_at_, decreased_at_;
  bool is_fast_ = false;
  bool saw_loss_ = false;
};

class UetAgent final : public Agent {
 public:
  UetAgent(Connection& connection, const TransportSettings& settings, Nscc& control)
      : connection_(&connection), settings_(&settings), control_(&control) {
    control.resume(connection.now());
  }

  bool can_send() override { return board_.has_work(settings_->window) && has_room(); }

  Emission send() override {
    const bool again = board_.lost() > 0;
    const Sequence sequence = board_.send();
    if (board_.in_flight().packets == 1) connection_->set_timer(Timer::recovery, timeout_at());
    return {sequence, again || !has_room() || board_.span() == settings_->window};
  }

  void on_data(const Packet& packet) override {
    if (packet.kind == PacketKind::trimmed) {
      connection_->reply({.sequence = packet.sequence,
                          .sent = packet.sent,
                          .kind = PacketKind::nak,
                          .urgent = true});
      return;
    }
    const bool is_due = acknowledger_.take(packet) || packet.marked;
    acknowledger_.answer(
        is_due || acknowledger_.owed() >= settings_->ack_every,
        std::min(connection_->scale().round_trip, Time{settings_->timeout.ps / 4}));
  }

  void on_feedback(const Packet& packet) override {
    if (packet.kind == PacketKind::nak) {
      react(board_.lose(packet.sequence, packet.sent));
    } else {
      const Scoreboard::Tally arrived = board_.acknowledge(packet).arrived;
      if (arrived.packets > 0) timeouts_ = 0;
      control_->on_ack(packet, connection_->now(), static_cast<double>(arrived.bytes), in_flight());
    }
    look_for_losses();
  }

  void on_timer(Timer timer) override {
    if (timer == Timer::acknowledgement) {
      acknowledger_.send(true);
      return;
    }
    if (connection_->now() >= timeout_at()) {
      if (!connection_->may_retry(++timeouts_, settings_->retries)) return;
      // The rest of the same flight would time out one by one.
      react(board_.lose_sent_by(connection_->now() - Time{settings_->timeout.ps / 2}));
    }
    look_for_losses();
  }

  void prefetch() const override {
    board_.prefetch();
    collsim::prefetch(*control_);
  }

 private:
  double in_flight() const { return static_cast<double>(board_.in_flight().bytes); }
  bool has_room() const {
    return in_flight() + connection_->sizes().full.real() <= control_->window();
  }
  Time timeout_at() const {
    return board_.oldest() + Time{settings_->timeout.ps << std::min(timeouts_, most_doublings)};
  }

  void react(const Scoreboard::Tally& lost) {
    if (lost.packets == 0) return;
    control_->on_loss(connection_->now(), static_cast<double>(lost.bytes), in_flight());
  }

  void look_for_losses() {
    const Scoreboard::Verdict verdict = board_.find_overtaken(settings_->reordering);
    react(verdict.lost);
    const bool waits = board_.in_flight().packets > 0;
    connection_->set_timer(Timer::recovery,
                           waits ? std::min(verdict.look_again, timeout_at()) : Time::never());
  }

  Connection* connection_;
  const TransportSettings* settings_;
  Nscc* control_;
  Scoreboard board_{*connection_};
  Acknowledger acknowledger_{*connection_, true};
  int timeouts_ = 0;  ///< since the last progress
};

class UetStack final : public Stack {
 public:
  UetStack(const Settings& settings, const PathScale& longest)
      : settings_(settings, longest),
        tuning_(longest, settings_, overflow_of(settings) == Overflow::trim),
        pipe_bytes_(longest.pipe_bytes()) {}

  std::optional<Marking> marking() const override {
    return settings_.fitted_marking(0.2 * pipe_bytes_, 0.8 * pipe_bytes_, 1);
  }
  std::optional<Bytes> standing_queue() const override {
    return Bytes{
        std::llround(pipe_bytes_ * tuning_.target.seconds() / tuning_.round_trip.seconds())};
  }
  RetrySchedule retry_schedule() const override {
    return {settings_.timeout, {settings_.timeout.ps << most_doublings}, settings_.retries};
  }
  std::unique_ptr<History> new_history(const Connection& connection) const override {
    return std::make_unique<Nscc>(tuning_, connection.scale());
  }
  std::unique_ptr<Agent> new_agent(Connection& connection, History* history) const override {
    return std::make_unique<UetAgent>(connection, settings_, static_cast<Nscc&>(*history));
  }

 private:
  TransportSettings settings_;
  Tuning tuning_;
  double pipe_bytes_;
};

const Registered<Transport> uet{
    {.name = "uet",
     .help = "Ultra Ethernet: sprayed packets, trimming, and a window steered by marks and delay.",
     .implies = {{"fabric.routing", "spray"},
                 {"network.header", "64B"},
                 {"network.pfc", "false"},
                 {"network.congestion_control", "nscc"},
                 {"network.recovery", "selective"},
                 {"network.retries", "7"},
                 {"network.ack_every", "4"}},
     .congestion_controls = {{"nscc", "For uet: a window steered by ECN marks and delay."}},
     .marked_controls = {"nscc"},
     .overflow = Overflow::trim,
     .make = make_stack<UetStack>}};

}  // namespace
}  // namespace collsim::packet
