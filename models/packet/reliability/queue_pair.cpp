#include "models/packet/reliability/queue_pair.hpp"

#include "models/packet/reliability/acknowledger.hpp"
#include "models/packet/reliability/scoreboard.hpp"

namespace collsim::packet {
namespace {

/// What both kinds of recovery share: pacing, notifications and the retry count.
struct Ends {
  Ends(Connection& connection, const TransportSettings& settings, RateControl* control)
      : connection(&connection),
        settings(&settings),
        control(control),
        acknowledger(connection, false) {}

  Time now() const { return connection->now(); }

  bool pace_allows() const {
    if (next_send <= now()) return true;
    connection->set_timer(Timer::pacing, next_send);
    return false;
  }
  void pace(Sequence sequence) {
    if (control == nullptr) return;
    const Time gap = control->on_send(now(), Bytes{connection->size_of(sequence)});
    // Time spent waiting for the link counts towards the gap, or sharing it would lower the rate.
    next_send = std::max(next_send + gap, now());
  }
  void notify_of_mark(const Packet& data) const {
    if (data.marked && control != nullptr && control->should_notify(now())) {
      connection->reply({.kind = PacketKind::notification, .urgent = true});
    }
  }
  void answer(bool is_due) {
    // A late acknowledgement restarts the sender's timer, so its delay must not grow with that.
    constexpr Time longest_delay = Time::from_us(1000);
    acknowledger.answer(is_due || acknowledger.owed() >= settings->ack_every,
                        std::min(Time{settings->ramp.first.ps / 4}, longest_delay));
  }
  Time deadline() const { return now() + settings->ramp.wait_after(timeouts); }
  bool may_retry() {
    if (control != nullptr) control->on_timeout(now());
    return connection->may_retry(++timeouts, settings->ramp.most_timeouts);
  }

  Connection* connection;
  const TransportSettings* settings;
  RateControl* control;
  Acknowledger acknowledger;
  Time next_send;
  int timeouts = 0;  ///< since the last progress
};

/// The receiver takes packets only in order, and reports each gap once. So if the report or the
/// packet sent again is lost too, only the timeout helps.
class GoBackN final : public Agent, private Ends {
 public:
  using Ends::Ends;

  bool can_send() override {
    return next_ < connection->end() && next_ - first_missing_ < settings->window && pace_allows();
  }

  Emission send() override {
    if (next_ == first_missing_) connection->set_timer(Timer::recovery, deadline());
    const Sequence sequence = next_++;
    pace(sequence);
    return {sequence, next_ - first_missing_ == settings->window};
  }

  void on_data(const Packet& packet) override {
    notify_of_mark(packet);
    const Sequence expected = connection->received().first_missing();
    if (packet.sequence <= expected) {
      const bool is_due = acknowledger.take(packet);
      answer(is_due && (packet.wants_ack || packet.sequence < expected));
    } else if (std::exchange(reported_, expected) != expected) {
      connection->reply({.sequence = expected, .cumulative = expected, .kind = PacketKind::nak});
    }
  }

  void on_feedback(const Packet& packet) override {
    if (packet.kind == PacketKind::notification) {
      control->on_notification(now());
      return;
    }
    const bool goes_back = packet.kind == PacketKind::nak && packet.sequence >= first_missing_;
    if (packet.cumulative <= first_missing_ && !goes_back) return;
    if (packet.cumulative > first_missing_) timeouts = 0;
    first_missing_ = packet.cumulative;
    connection->acknowledged(first_missing_);
    next_ = goes_back ? first_missing_ : std::max(next_, first_missing_);
    connection->set_timer(Timer::recovery, next_ > first_missing_ ? deadline() : Time::never());
  }

  void on_timer(Timer timer) override {
    if (timer == Timer::acknowledgement) acknowledger.send(true);
    if (timer == Timer::recovery && may_retry()) next_ = first_missing_;
  }

 private:
  Sequence first_missing_ = 0;
  Sequence next_ = 0;
  Sequence reported_ = -1;
};

/// The receiver keeps whatever arrives and says what it has, as in IRN (Mittal and others, SIGCOMM
/// 2018).
class SelectiveRepeat final : public Agent, private Ends {
 public:
  SelectiveRepeat(Connection& connection, const TransportSettings& settings, RateControl* control,
                  WindowControl* limit)
      : Ends(connection, settings, control), limit_(limit) {}

  bool can_send() override {
    return board_.has_work(settings->window) && has_room() && pace_allows();
  }

  Emission send() override {
    if (board_.in_flight().packets == 0) {
      timeout_at_ = deadline();
      connection->set_timer(Timer::recovery, timeout_at_);
    }
    const bool again = board_.lost() > 0;
    const Sequence sequence = board_.send();
    pace(sequence);
    return {sequence, again || board_.span() == settings->window || !has_room()};
  }

  void on_data(const Packet& packet) override {
    notify_of_mark(packet);
    const bool shows_loss = !settings->multipath && packet.sequence > connection->received().end();
    answer(acknowledger.take(packet) || shows_loss);
  }

  void on_feedback(const Packet& packet) override {
    if (packet.kind == PacketKind::notification) {
      control->on_notification(now());
      return;
    }
    if (const int arrived = board_.acknowledge(packet).arrived.packets; arrived > 0) {
      if (limit_ != nullptr && !packet.delayed) limit_->on_ack(now(), now() - packet.sent, arrived);
      timeouts = 0;
      timeout_at_ = deadline();
    }
    look_for_losses();
  }

  void on_timer(Timer timer) override {
    if (timer == Timer::acknowledgement) acknowledger.send(true);
    if (timer != Timer::recovery) return;
    if (now() >= timeout_at_ && may_retry()) react(board_.lose_sent_by(now()));
    look_for_losses();
  }

  void prefetch() const override { board_.prefetch(); }

 private:
  bool has_room() const {
    return limit_ == nullptr || board_.in_flight().packets < limit_->window();
  }
  void react(const Scoreboard::Tally& lost) {
    if (limit_ != nullptr && lost.packets > 0) limit_->on_loss(now());
  }
  void look_for_losses() {
    const auto [lost, look_again] = board_.find_overtaken(settings->reordering);
    react(lost);
    const bool waits = board_.in_flight().packets > 0;
    connection->set_timer(Timer::recovery,
                          waits ? std::min(look_again, timeout_at_) : Time::never());
  }

  WindowControl* limit_;
  Scoreboard board_{*connection};
  Time timeout_at_;
};

}  // namespace

std::unique_ptr<Agent> QueuePairStack::new_agent(Connection& connection, History* history) const {
  auto* const control = dynamic_cast<RateControl*>(history);
  if (settings_.go_back_n) return std::make_unique<GoBackN>(connection, settings_, control);
  return std::make_unique<SelectiveRepeat>(connection, settings_, control,
                                           dynamic_cast<WindowControl*>(history));
}

}  // namespace collsim::packet
