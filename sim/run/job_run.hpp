#pragma once

#include "models/traffic/tenants.hpp"
#include "sim/players/activity.hpp"
#include "sim/run/explainer.hpp"
#include "sim/run/job_mix.hpp"

namespace collsim {

/// One job in a simulation: makes its calls one after another, and fills in its row.
class JobRun {
 public:
  /// What the job runs on, and who watches it. Only the last three may be null.
  struct Stage {
    NetworkContext context;
    Network* network;
    SharedShortcuts* shortcuts;
    Timeline* timeline = nullptr;
    LinkWatch* watch = nullptr;
  };

  JobRun(const Stage& stage, const JobSpec& plan, const Trial& trial, const HostSpec& host,
         std::vector<int> hosts);

  /// Why the job cannot run, if it cannot.
  std::optional<std::string> prepare();
  void start(Time delay, const Tenants* tenants);
  /// It then makes calls for ever, and has no row.
  void loop_as(const Neighbour& neighbour) { neighbour_ = &neighbour; }
  double expected_seconds() const;
  Result result();

  std::function<void()> on_first_timed_call = [] {};
  std::function<void()> on_end = [] {};
  /// Skipped calls have met too much other traffic. See Bans.
  std::function<void()> on_failed_attempt = [] {};
  bool add_bans() const { return !allocation_.shortcuts || allocation_.shortcuts->add_bans(); }

 private:
  struct Reading {
    Time time;
    Time tenants_time;
    double tenant_bytes = 0;
    std::optional<PacketCounters> counters;
  };

  void allow_shortcuts();
  bool warms_up() const;
  void call_again();
  Reading take_reading() const;
  std::vector<Time> delays_of(int timed_call) const;
  void begin_call(std::uint64_t /*unused*/);
  void end_call(std::uint64_t /*unused*/);
  bool rests_on_hashes(const CallRecord& call) const;
  Row with_counters(const CallRecord& call) const;
  void sum_up();

  Stage stage_;
  const JobSpec* plan_;
  Trial trial_;
  Row row_;
  Seed seed_;
  Allocation allocation_;
  Problem problem_;
  std::int64_t timed_calls_;
  std::unique_ptr<Activity> activity_;
  const Tenants* tenants_ = nullptr;
  const Neighbour* neighbour_ = nullptr;
  Time burst_began_;
  std::optional<Explainer> explainer_;

  Time expected_step_;
  int calls_begun_ = 0;
  std::int64_t simulated_messages_ = 0;
  Reading before_;
  std::vector<CallTimes> times_;
  std::vector<Row> rows_;  ///< of each timed call, without times
  MemberHandler<JobRun, &JobRun::begin_call> begin_call_{*this};
  MemberHandler<JobRun, &JobRun::end_call> end_call_{*this};
};

/// The row without its results.
Row describe_job(const JobSpec& plan, const Trial& trial);

}  // namespace collsim
