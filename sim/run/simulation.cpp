// A simulation: builds the fabric and its models, and runs the jobs until those with a row end.

#include <fmt/format.h>

#include "models/links/faults.hpp"
#include "models/packet/outline.hpp"
#include "sim/run/job_run.hpp"
#include "sim/run/progress.hpp"
#include "sim/simgrid/engine.hpp"

namespace collsim {
namespace {

constexpr Time head_start = Time::from_us(200);

enum class Company : std::uint8_t { all_jobs, alone };

/// By the job's place. A result is empty until its job has ended.
using WantedResults = std::map<std::size_t, std::optional<Result>>;

/// See NetworkContext::parties. The messages of a trace have no common end, so under back-pressure
/// each of its hosts is a party.
std::vector<int> parties_of(const Experiment& experiment,
                            const std::vector<std::vector<int>>& hosts) {
  const auto is_loose = [&](std::size_t place) {
    const std::vector<JobSpec>& jobs = experiment.jobs->jobs;
    return place < jobs.size() && !jobs[place].uses_algorithm() &&
           packet::spreads_congestion(experiment.settings);
  };
  if (hosts.size() == 1 && !is_loose(0) && !Tenants::any(experiment.settings)) return {};
  std::vector<int> parties(experiment.fabric.hosts);
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    const bool each_alone = is_loose(place);
    for (const int host : hosts[place]) parties[host] = each_alone ? host : hosts[place].front();
  }
  return parties;
}

}  // namespace

class Simulation {
 public:
  Simulation(const Experiment& experiment, const Trial& trial)
      : experiment_(&experiment),
        trial_(trial),
        seed_(seed_of(experiment.settings, trial.repeat)),
        fabric_(experiment.build_fabric()),
        live_fabric_(fabric_, routing_of(experiment.settings), seed_),
        hosts_(experiment.jobs->hosts(fabric_, seed_)),
        parties_(parties_of(experiment, hosts_)),
        context_{&experiment.settings, &scheduler_, &live_fabric_, seed_,
                 parties_.empty() ? nullptr : &parties_},
        faults_(experiment.settings, fabric_, experiment.host.costs.nic_share),
        network_(network_model_of(experiment.settings).make(context_)) {}

  /// Does now what each of many forks would otherwise do.
  void prepare_for_forks() {
    open_engine();
    if (has_one_path(live_fabric_.router().routing())) live_fabric_.spraying_router();
  }

  /// Starts anew after a failed attempt. A job keeps the result of the first attempt that it
  /// outlasts, so that it does not matter which others are wanted.
  static std::vector<Result> run_until_trusted(std::unique_ptr<Simulation>& simulation,
                                               const std::vector<std::size_t>& places,
                                               const Recording& recording, Company company) {
    WantedResults wanted;
    for (const std::size_t place : places) wanted[place];
    const Experiment& experiment = *simulation->experiment_;
    const Trial trial = simulation->trial_;
    for (Bans bans; !simulation->attempt(wanted, recording, company, bans);) {
      simulation.reset();
      simulation = std::make_unique<Simulation>(experiment, trial);
    }
    std::vector<Result> results;
    results.reserve(places.size());
    for (const std::size_t place : places) results.push_back(wanted[place].value_or(Result{}));
    return results;
  }

 private:
  void add_jobs(const WantedResults& wanted, const Recording& recording, Company company) {
    if (!recording.timeline_file.empty())
      timeline_ = std::make_unique<Timeline>(recording.timeline_file, scheduler_, fabric_);
    const std::vector<JobSpec>& plans = experiment_->jobs->jobs;
    for (std::size_t place = 0; place < plans.size(); ++place) {
      const bool is_wanted = wanted.contains(place);
      if (!is_wanted && company == Company::alone) continue;
      Timeline* timeline = is_wanted ? timeline_.get() : nullptr;
      LinkWatch* watch = nullptr;
      if (is_wanted && (recording.explanation || timeline_)) {
        watch = &watches_.emplace_back(context_, *network_, timeline);
        watch->pass_changes_to(*std::exchange(observer_, watch));
      }
      const JobRun::Stage stage{context_, network_.get(), shortcuts_.get(), timeline, watch};
      jobs_.emplace_back(&plans[place], std::make_unique<JobRun>(stage, plans[place], trial_,
                                                                 experiment_->host, hosts_[place]));
    }
    const JobMix& mix = *experiment_->jobs;
    if (!mix.neighbour || !mix.neighbours_job || company == Company::alone) return;
    const JobRun::Stage stage{context_, network_.get(), nullptr};
    jobs_.emplace_back(&*mix.neighbours_job,
                       std::make_unique<JobRun>(stage, *mix.neighbours_job, trial_,
                                                experiment_->host, hosts_.back()));
    jobs_.back().second->loop_as(*mix.neighbour);
  }

  /// If one job cannot run, all rows say so.
  bool prepare_jobs(WantedResults& wanted) {
    for (const auto& [plan, job] : jobs_) {
      const std::optional<std::string> refusal = job->prepare();
      if (!refusal) continue;
      for (auto& [place, result] : wanted) {
        Row row = describe_job(experiment_->jobs->jobs[place], trial_);
        row.status = status::inapplicable;
        row.reason =
            place == plan->place ? *refusal : fmt::format("job {}: {}", plan->name, *refusal);
        result = {row};
      }
      return false;
    }
    return true;
  }

  /// Returns false if the attempt has failed, and adds to the bans.
  bool attempt(WantedResults& wanted, const Recording& recording, Company company, Bans& bans) {
    const JobMix& mix = *experiment_->jobs;
    const bool has_company = company == Company::all_jobs;
    shortcuts_ = std::make_unique<SharedShortcuts>(SharedShortcuts{
        {context_, Tenants::any(experiment_->settings) || (has_company && mix.neighbour),
         has_company && mix.jobs.size() > 1},
        &bans});
    add_jobs(wanted, recording, company);
    if (!prepare_jobs(wanted)) return true;
    // Choosing an algorithm may have tried others on these routes.
    live_fabric_.hashed_paths() = {fabric_, live_fabric_.router().routing()};
    live_fabric_.observe(observer_);
    faults_.apply_standing(live_fabric_);
    if (Tenants::any(experiment_->settings))
      tenants_ = std::make_unique<Tenants>(context_, *network_);
    const Time settled = tenants_ ? network_->settling_time() : Time{};
    if (mix.is_list()) {
      scheduler_.after(settled, start_faults_);
    } else {
      jobs_.front().second->on_first_timed_call = [this] { start_faults(0); };
    }
    has_failed_ = false;
    running_ = 0;
    double expected_seconds = 0;
    for (const auto& [plan, job] : jobs_) {
      if (await_end(*plan, *job, wanted))
        expected_seconds = std::max(expected_seconds, job->expected_seconds());
      // The neighbour has filled its queues by the time that the job begins.
      const bool follows = mix.neighbour && has_company && plan == &mix.own();
      job->start(follows ? settled + head_start : settled, tenants_.get());
    }

    const SimulationProgress::Sampler sampler(scheduler_, expected_seconds,
                                              !mix.own().is_collective());
    run_engine(scheduler_, finished_);
    if (timeline_) timeline_->close();
    if (!finished_) throw RunError("the network model went quiet with messages undelivered");
    if (running_ == 0) return true;
    bool counts = true;
    for (const auto& [plan, job] : jobs_) counts = job->add_bans() && counts;
    if (counts) ++bans.attempts;
    return false;
  }

  /// Returns whether the job's result is still wanted.
  bool await_end(const JobSpec& plan, JobRun& job, WantedResults& wanted) {
    job.on_failed_attempt = [this] {
      has_failed_ = true;
      stop();
    };
    const JobMix& mix = *experiment_->jobs;
    if (mix.neighbours_job && &plan == &*mix.neighbours_job) {
      job.on_end = [this, &job, &wanted] { abort_with_neighbour(job, wanted); };
      return false;
    }
    const auto entry = wanted.find(plan.place);
    if (entry == wanted.end() || entry->second) return false;
    ++running_;
    job.on_end = [this, entry, &job] {
      if (has_failed_ || entry->second) return;
      entry->second = job.result();
      if (--running_ == 0) stop();
    };
    return true;
  }

  /// A neighbour ends only if it aborts, and the job would then seem to gain from a fault.
  void abort_with_neighbour(JobRun& neighbour, WantedResults& wanted) {
    if (has_failed_ || running_ == 0) return;
    Row row = describe_trial(*experiment_, trial_);
    row.status = status::aborted;
    row.reason = "the neighbour aborted: " + neighbour.result().row.reason;
    wanted[experiment_->jobs->own_index] = Result{row};
    running_ = 0;
    stop();
  }

  void stop() {
    finished_ = true;
    scheduler_.pause();
  }
  void start_faults(std::uint64_t /*unused*/) { faults_.start(scheduler_, live_fabric_); }

  const Experiment* experiment_;
  Trial trial_;
  Seed seed_;
  Scheduler scheduler_;
  Fabric fabric_;
  LiveFabric live_fabric_;
  std::vector<std::vector<int>> hosts_;
  std::vector<int> parties_;
  NetworkContext context_;
  Faults faults_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Timeline> timeline_;
  std::deque<LinkWatch> watches_;
  /// The first to hear of the fabric's changes.
  FabricObserver* observer_ = network_.get();
  std::unique_ptr<SharedShortcuts> shortcuts_;
  std::vector<std::pair<const JobSpec*, std::unique_ptr<JobRun>>> jobs_;
  std::unique_ptr<Tenants> tenants_;
  bool finished_ = false;
  bool has_failed_ = false;
  /// Jobs whose results are wanted, and that have not ended.
  std::size_t running_ = 0;
  MemberHandler<Simulation, &Simulation::start_faults> start_faults_{*this};
};

Result simulate(const Experiment& experiment, const Trial& trial, const Recording& recording) {
  const auto run = [&](const Recording& its_recording, Company company) {
    auto simulation = std::make_unique<Simulation>(experiment, trial);
    return Simulation::run_until_trusted(simulation, {experiment.jobs->own_index}, its_recording,
                                         company)
        .front();
  };
  Result result = run(recording, Company::all_jobs);
  Row& row = result.row;
  // SimGrid's own network can be built only once in a process.
  if (!experiment.jobs->neighbour || !row.time_us ||
      network_model_of(experiment.settings).name == "simgrid") {
    return result;
  }
  row.alone_us = run({}, Company::alone).row.time_us;
  if (row.alone_us && *row.alone_us > 0) row.slowdown = *row.time_us / *row.alone_us;
  return result;
}

SharedRun::SharedRun(const Experiment& experiment, const Trial& trial)
    : simulation_(std::make_unique<Simulation>(experiment, trial)) {
  simulation_->prepare_for_forks();
}

SharedRun::~SharedRun() = default;

std::vector<Result> SharedRun::together(const std::vector<std::size_t>& jobs,
                                        const Recording& recording) {
  return Simulation::run_until_trusted(simulation_, jobs, recording, Company::all_jobs);
}

/// It leaves the simulation standing: taking it apart would make a fork copy all its pages.
Result SharedRun::alone(std::size_t job) {
  return Simulation::run_until_trusted(simulation_, {job}, {}, Company::alone).front();
}

}  // namespace collsim
