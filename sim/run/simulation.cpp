// One row's simulation: builds the fabric and its models, and runs the jobs until the row's ends.

#include <fmt/format.h>

#include "models/links/faults.hpp"
#include "sim/run/job_run.hpp"
#include "sim/run/progress.hpp"
#include "sim/simgrid/engine.hpp"

namespace collsim {
namespace {

enum class Company : std::uint8_t { all_jobs, alone };

class Simulation {
 public:
  Simulation(const Experiment& experiment, const Trial& trial, const Recording& recording,
             Company company, Bans& bans)
      : experiment_(&experiment),
        trial_(trial),
        seed_(seed_of(experiment.settings, trial.repeat)),
        fabric_(experiment.build_fabric()),
        live_fabric_(fabric_, routing_of(experiment.settings), seed_),
        context_{&experiment.settings, &scheduler_, &live_fabric_, seed_},
        faults_(experiment.settings, fabric_, experiment.host.costs.nic_share),
        network_(network_model_of(experiment.settings).make(context_)),
        timeline_(recording.timeline_file.empty()
                      ? nullptr
                      : std::make_unique<Timeline>(recording.timeline_file, scheduler_, fabric_)),
        watch_(recording.explanation || timeline_
                   ? std::make_unique<LinkWatch>(context_, *network_, timeline_.get())
                   : nullptr),
        shortcuts_{{context_, Tenants::any(experiment.settings),
                    company == Company::all_jobs && experiment.jobs->jobs.size() > 1},
                   &bans} {
    const JobMix& mix = *experiment.jobs;
    std::vector<std::vector<int>> hosts = mix.hosts(fabric_, seed_);
    for (std::size_t index = 0; index < mix.jobs.size(); ++index) {
      const bool is_own = index == mix.own_index;
      if (!is_own && company == Company::alone) continue;
      const JobRun::Stage stage{context_, network_.get(), &shortcuts_,
                                is_own ? timeline_.get() : nullptr,
                                is_own ? watch_.get() : nullptr};
      jobs_.emplace_back(&mix.jobs[index],
                         std::make_unique<JobRun>(stage, mix.jobs[index], trial, experiment.host,
                                                  std::move(hosts[index])));
      if (is_own) own_ = jobs_.back().second.get();
    }
  }

  /// Returns nothing if the attempt has failed, and adds to the bans.
  std::optional<Result> run() {
    for (const auto& [plan, job] : jobs_) {
      if (const std::optional<std::string> refusal = job->prepare()) {
        Row row = describe_trial(*experiment_, trial_);
        row.status = status::inapplicable;
        row.reason = job.get() == own_ ? *refusal : fmt::format("job {}: {}", plan->name, *refusal);
        return Result{row};
      }
    }
    // Choosing an algorithm may have tried others on these routes.
    live_fabric_.hashed_paths() = {fabric_, live_fabric_.router().routing()};
    live_fabric_.observe(watch_ ? watch_.get() : network_.get());
    faults_.apply_standing(live_fabric_);
    if (Tenants::any(experiment_->settings))
      tenants_ = std::make_unique<Tenants>(context_, *network_);
    const Time settled = tenants_ ? network_->settling_time() : Time{};
    if (experiment_->jobs->is_list()) {
      scheduler_.after(settled, start_faults_);
    } else {
      own_->on_first_timed_call = [this] { start_faults(0); };
    }
    own_->on_end = [this] {
      finished_ = true;
      scheduler_.pause();
    };
    bool has_failed = false;
    for (const auto& [plan, job] : jobs_) {
      job->on_failed_attempt = [&] {
        has_failed = true;
        own_->on_end();
      };
      job->start(settled, tenants_.get());
    }

    const SimulationProgress::Sampler sampler(scheduler_, own_->expected_seconds());
    run_engine(scheduler_, finished_);
    if (timeline_) timeline_->close();
    if (!finished_) throw RunError("the network model went quiet with messages undelivered");
    if (!has_failed) return own_->result();
    for (const auto& [plan, job] : jobs_) job->add_bans();
    return std::nullopt;
  }

 private:
  void start_faults(std::uint64_t /*unused*/) { faults_.start(scheduler_, live_fabric_); }

  const Experiment* experiment_;
  Trial trial_;
  Seed seed_;
  Scheduler scheduler_;
  Fabric fabric_;
  LiveFabric live_fabric_;
  NetworkContext context_;
  Faults faults_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Timeline> timeline_;
  std::unique_ptr<LinkWatch> watch_;
  SharedShortcuts shortcuts_;
  std::vector<std::pair<const JobSpec*, std::unique_ptr<JobRun>>> jobs_;
  JobRun* own_ = nullptr;
  std::unique_ptr<Tenants> tenants_;
  bool finished_ = false;
  MemberHandler<Simulation, &Simulation::start_faults> start_faults_{*this};
};

Result attempt_until_trusted(const Experiment& experiment, const Trial& trial,
                             const Recording& recording, Company company) {
  for (Bans bans;; ++bans.attempts) {
    if (auto result = Simulation(experiment, trial, recording, company, bans).run()) return *result;
  }
}

}  // namespace

Result simulate(const Experiment& experiment, const Trial& trial, const Recording& recording) {
  return attempt_until_trusted(experiment, trial, recording, Company::all_jobs);
}

Result simulate_alone(const Experiment& experiment, const Trial& trial) {
  return attempt_until_trusted(experiment, trial, {}, Company::alone);
}

}  // namespace collsim
