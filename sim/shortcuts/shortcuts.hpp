#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "sim/shortcuts/first_estimate.hpp"
#include "sim/shortcuts/fluid_calls.hpp"
#include "sim/shortcuts/ledger.hpp"

namespace collsim {

/// The calls that have to be simulated, because an earlier attempt at the row found them disturbed.
struct Bans {
  /// The job, its operation, and the first rank of the group.
  using Party = std::array<int, 3>;

  /// From which call of a step on.
  std::map<Party, std::int64_t> from_call;
  int attempts = 0;
  /// Whether the step has so many messages that it does not matter which of them meet.
  bool evens_out = false;
  /// Whether the step amplifies small errors. Skipped calls are then made one by one, and those
  /// inside a node have their exits fitted to their arrivals.
  bool takes_care = false;
};

/// What the shortcuts of all jobs share in one attempt.
struct SharedShortcuts {
  SharedFabric fabric;
  Bans* bans;
  std::vector<Ledger::Page> fabric_pages{};
};

/// One job's way to skip its calls. A call is rehearsed by itself, once for all groups and arrivals
/// that are alike, and then only booked. If bookings meet too often, the attempt has failed.
class Shortcuts {
 public:
  /// A group that makes the calls of one operation.
  struct Party {
    struct Binding {
      KnownCall* call = nullptr;
      std::vector<ResourceId> resources;
      double latency_difference = 0;
    };

    const Group* group;
    int operation;
    bool uses_fabric;
    std::int64_t banned_from;
    /// Whether it may take the outcomes of a group whose routes are longer or shorter.
    bool tolerates_latency;
    Account account{};
    /// What taking the outcomes of other arrivals may have got wrong in this step.
    Time guessed{};
    /// The same for the exits of single ranks, which can be fitted instead.
    Time unfitted{};
    /// Of its latest call: which exit of the take each place has.
    ExitSwap exit_swap{};
    /// The latest calls in a row, the doubt that the last booked one brought, and when that ended.
    FluidCalls::Series series{};
    bool is_in_series = false;
    Doubt doubt_of_call{};
    Time booked_until{};
    /// The part of its doubt that paths have been given.
    Time doubt_on_paths{};
    /// What other skipped calls have cost it, and its exits have yet to be given.
    Time delay{};
    /// The messages and packets of the calls that it has skipped in this step.
    std::int64_t saved = 0;
    std::unordered_map<const Script*, Binding> bindings{};
    std::pair<const Script*, Binding*> latest{};
  };

  /// `has_company`: other calls may be under way beside a skipped one. `watch` may be null.
  Shortcuts(SharedShortcuts& shared, int job, Seating seating, bool has_company, LinkWatch* watch);

  /// For the job's simulated traffic. May be null.
  LinkTap* tap() { return ledger_ ? &*ledger_ : nullptr; }
  /// The job skips no call of the parties that are added from now on.
  void only_book() { only_books_ = true; }
  /// Before any call: rehearsals leave out no pass, lane or host. They are still used again.
  void rehearse_in_full() { stage_.play_in_full(); }
  Party& add_party(int operation, const Group& group);
  /// Whether the party's calls up to this one, counted from 0 in each step, may be skipped.
  bool allows(const Party& party, std::int64_t call) const;
  /// Whether calls with computations between them may be skipped in one go. Those computations are
  /// not slowed by other calls until afterwards.
  bool allows_chains() const { return !takes_care_; }
  void begin_chain() { may_gain_by_care_ = true; }

  /// Skips a call of a group in a job graph, at its last arrival. `times` has the arrivals and gets
  /// the exits. Returns null if the attempt has failed.
  const Take* skip(Party& party, const Script& script, std::int64_t call, std::span<Time> times);
  /// After the last of the calls that were skipped at one instant, with its exits.
  void end_series(Party& party, const Script& script, std::span<const Time> exits);
  struct Delay {
    Time length;
    /// How wrong that may be.
    Time doubt;
  };
  /// What to add to the exits of the party's call, for the traffic that it has met.
  static Delay take_delay(Party& party);
  /// The record of a job's one collective, from its arrivals. Returns nothing if simulating it is
  /// needed, or is as cheap.
  std::optional<CallRecord> skip_whole(Party& party, const Script& script,
                                       std::span<const Time> arrivals, bool will_repeat);
  /// Of such a call that is not made, and so not booked.
  std::optional<Time> last_exit(Party& party, const Script& script, std::span<const Time> arrivals);

  /// `expected` is a guess at its length, or 0.
  void begin_step(Time last_arrival, Time expected);
  /// At its end: how wrong its time may be for the traffic that has met.
  Time doubt_of(const CallRecord& step) const;
  /// Whether that time stands, or else the attempt has failed. The job has so many steps.
  bool keeps(const CallRecord& step, std::int64_t steps);
  /// What the next attempt would have cost, if the step was kept to save that.
  std::optional<std::int64_t> messages_to_settle() const {
    return next_.remedy == Remedy::none ? next_.messages : std::nullopt;
  }
  /// Of a step that was not kept, if the next attempt takes long and the scenario has set no limit.
  std::optional<FirstEstimate> first_estimate(const CallRecord& step, std::int64_t steps) const;
  /// After a failed attempt, by this job or another. Returns false if the next one only takes more
  /// care, and so does not count among the attempts.
  bool add_bans();
  /// Called when the attempt cannot go on.
  std::function<void()> on_failure = [] {};
  /// The share of a step that doubts may reach, if the scenario says.
  std::optional<double> most_doubt;
  /// What a step may cost in the next attempt, if the scenario says.
  std::optional<std::int64_t> most_messages;
  /// Whether ranks pass data on to single peers, as a pipeline's stages do.
  bool has_handovers = false;

 private:
  enum class Remedy : std::uint8_t { none, care, bans, no_skipping };
  struct Attempt {
    Remedy remedy = Remedy::none;
    /// What it costs, or would have cost if none is made to save that.
    std::optional<std::int64_t> messages{};
  };
  /// In messages and packets.
  struct Costs {
    std::int64_t with_care;
    std::int64_t with_bans;
    std::int64_t in_full;
  };

  Party::Binding& bind(Party& party, const Script& script);
  const Take* take_whole(Party& party, const Script& script, std::span<const Time> arrivals,
                         bool will_repeat);
  const Take* take_on_credit(Party& party, const Script& script, std::span<const Time> arrivals,
                             Time& credit);
  Time doubt_of_meetings(const CallRecord& step) const;
  /// What a pipeline's contention can make of small errors.
  Time doubt_of_amplifying(const CallRecord& step) const;
  /// In a large step.
  Time accepted_doubt() const;
  bool can_trust_meetings(const CallRecord& step) const;
  /// As a share of the step, or 0 if no error can grow by it.
  double contention_of_pipeline(const CallRecord& step) const;
  bool lacks_care(const CallRecord& step) const;
  Costs costs_of_attempts(const CallRecord& step) const;
  /// What an attempt may cost to remove this much doubt.
  std::int64_t budget_against(Time doubt) const;
  Attempt next_attempt(const CallRecord& step, std::int64_t steps) const;
  /// The most blame that a party may have without being banned.
  Time harmless_blame() const;
  bool fits_exits(const Party& party) const {
    return takes_care_ && party.group->node_count() == 1;
  }
  /// Whether the take's exits are near enough for these arrivals. Their doubt is then counted.
  static bool affords_exits(Party& party, const Take& take, std::span<const Time> arrivals,
                            Time last, Time earned);
  bool may_guess(const Party& party) const;
  bool may_be_rough(const Party& party) const;
  void fail(Party& party) const;
  /// `span_of` gives the time for which so many calls are on the resource of a load.
  void book_loads(Party& party, Party::Binding& binding, std::int64_t calls, auto span_of);
  void book(Party& party, Party::Binding& binding, const Take& take, std::span<const Time> arrivals,
            Time last);
  /// The calls of a series after the first few, together.
  void book_rest(Party& party, Party::Binding& binding, std::span<const Time> exits);
  Time elapsed() const { return shared_->fabric.context().scheduler->now() - last_arrival_; }

  SharedShortcuts* shared_;
  int job_;
  bool only_books_ = false;
  Attempt next_;
  /// In this step. See Bans.
  bool takes_care_ = false;
  /// Of this step's skipped calls: how many ranks have left one, and whether care would move any.
  std::int64_t skipped_exits_ = 0;
  bool may_gain_by_care_ = false;
  Stage stage_;
  LinkWatch* watch_;
  std::optional<Ledger> ledger_;
  FluidCalls fluid_calls_;
  std::deque<Party> parties_;
  std::unordered_map<const Script*, std::vector<std::unique_ptr<KnownCall>>> known_;
  /// Of the fabric that the known calls were rehearsed on.
  int version_ = 0;
  Time last_arrival_;
  /// What the step will take at least.
  Time least_length_;
};

}  // namespace collsim
