#include "sim/run/job_mix.hpp"

#include <fmt/format.h>

#include "common/job/keys.hpp"
#include "sim/run/algorithm_files.hpp"
#include "sim/run/default_algorithm.hpp"

namespace collsim {
namespace {

constexpr std::size_t most_jobs = 1000;

/// Gives the job as many ranks as what `reason` names has.
void settle_ranks(Settings& settings, const Declaration& reason, std::int64_t ranks,
                  std::int64_t room) {
  if (const std::int64_t asked = settings.find(keys::ranks).value_or(ranks); asked != ranks) {
    settings.refuse(keys::ranks, fmt::format("{} makes {} ranks, not {}; remove job.ranks",
                                             reason.key, ranks, asked));
  }
  if (ranks > room) {
    settings.refuse(reason, fmt::format("it needs {} ranks, and the fabric's hosts hold {}; raise "
                                        "fabric.hosts or host.ranks",
                                        ranks, room));
  }
  settings.set(keys::ranks.key, {ranks, settings.assignments().at(reason.key).origin});
}

Placement place_job(JobSpec& job, int fabric_hosts, int ranks_per_host) {
  const std::int64_t room = std::min<std::int64_t>(max_ranks, 1LL * fabric_hosts * ranks_per_host);
  Settings& settings = job.settings;
  if (job.trace) settle_ranks(settings, keys::trace, job.trace->graph.ranks(), room);
  if (const std::optional<std::int64_t> ranks = ranks_of_model(settings)) {
    settle_ranks(settings, keys::workload::data, *ranks, room);
  }
  if (job.measured) settle_ranks(settings, keys::arrival_file, job.measured->ranks, room);
  if (Neighbour::any(settings)) Neighbour::leave_room(settings, fabric_hosts, ranks_per_host);
  return {settings, fabric_hosts, ranks_per_host};
}

/// Replaces the `job` and `workload` sections by those of the file.
void take_job_from(const Settings& entry, Settings& job, std::vector<std::string>& warnings) {
  const std::string file = keys::jobs::scenario.existing_in(entry);
  const Scenario& other = scenario_of_job(file);
  const Settings first = other.point(0);
  if (has_section(first, "jobs")) {
    throw InputError(entry.origin_of(keys::jobs::scenario),
                     "jobs.*.scenario: that file has jobs of its own; name one with a single job");
  }
  const auto is_taken = [](const std::string& key) {
    return key.starts_with("job.") || key.starts_with("workload.");
  };
  job.erase_all("job.");
  job.erase_all("workload.");
  std::vector<std::string> overruled;
  for (const auto& [key, assignment] : first.assignments()) {
    const Declaration& declaration = *find_scenario_key(key);
    if (is_taken(key)) {
      job.set(key, assignment);
    } else if (key.starts_with("host.") && !assignment.origin.empty() &&
               first.value_of(declaration) != job.value_of(declaration)) {
      // The fabric is plainly the shared one, but other hosts change what the job is.
      overruled.push_back(key);
    }
  }
  if (!overruled.empty()) {
    warnings.push_back(
        fmt::format("a job takes only the job and the workload of {}, and not its {}; set those in "
                    "this scenario",
                    file, join(overruled)));
  }
  std::vector<std::string> varied;
  for (const Axis& axis : other.axes()) {
    if (is_taken(axis.key)) varied.push_back(axis.key);
  }
  for (const Declaration* key : std::array<const Declaration*, 2>{&keys::algorithm, &keys::size}) {
    const std::vector<Assignment> values = other.list(*key, first);
    if (!values.empty() && !values[0].origin.empty()) job.set(key->key, values[0]);
    if (values.size() > 1) varied.push_back(key->key);
  }
  std::erase_if(varied, [&entry](const std::string& key) {
    return entry.assignments().contains("jobs.*" + key.substr(key.find('.')));
  });
  if (varied.empty()) return;
  warnings.push_back(fmt::format("a job takes only the first {} of {}", join(varied), file));
}

bool lists_hosts(const Settings& job) {
  return std::ranges::count(keys::placement.option_names(), job[keys::placement]) == 0;
}

Settings settings_of_job(const Settings& shared, const Settings& entry,
                         std::vector<std::string>& warnings) {
  Settings job = shared;
  // Values that vary together reach the job through its trial.
  if (job.given(keys::algorithm)) job.erase(keys::algorithm.key);
  job.erase(keys::size.key);
  if (entry.given(keys::jobs::scenario)) {
    take_job_from(entry, job, warnings);
    // The default algorithm comes with the hosts, which are the shared ones.
    if (!job.given(keys::algorithm)) job.erase(keys::algorithm.key);
    if (!job.given(keys::algorithm) && has_preset_algorithm(shared)) {
      job.set(keys::algorithm.key, shared.assignments().at(keys::algorithm.key));
    }
  }
  const auto& own = entry.assignments();
  if (own.contains("jobs.*.collective") || own.contains("jobs.*.trace")) {
    job.erase_all("workload.");
    job.erase(keys::trace.key);
  }
  for (const auto& [key, assignment] : own) {
    const std::string of_job = "job" + key.substr(key.rfind('.'));
    if (find_scenario_key(of_job) != nullptr) job.set(of_job, assignment);
  }
  if (own.contains("jobs.*.placement") && lists_hosts(job) && !own.contains("jobs.*.ranks")) {
    job.erase(keys::ranks.key);
  }
  return job;
}

/// Lists are honoured first. A rule then goes through the hosts in its own order, and takes the
/// free ones.
std::vector<std::vector<int>> allot_hosts(const std::vector<JobSpec>& jobs, const Fabric& fabric,
                                          Seed seed) {
  std::vector<const JobSpec*> owners(fabric.hosts());
  std::vector<std::vector<int>> hosts(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const JobSpec& job = jobs[index];
    if (!lists_hosts(job.settings)) continue;
    hosts[index] = job.placement.hosts(fabric, seed);
    for (const int host : hosts[index]) {
      if (const JobSpec* other = std::exchange(owners[host], &job)) {
        job.settings.refuse(keys::placement,
                            fmt::format("jobs {} and {} both list host {}; give each its own hosts",
                                        other->name, job.name, host));
      }
    }
  }
  // By rule: the hosts that it has not yet passed, the next one last.
  std::map<std::string, std::vector<int>> ahead;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const JobSpec& job = jobs[index];
    if (lists_hosts(job.settings)) continue;
    const std::string rule = job.settings[keys::placement];
    std::vector<int>& order = ahead[rule];
    // Only a random order differs from job to job.
    if (order.empty() || rule == "random") {
      Settings everywhere = job.settings;
      everywhere.erase(keys::ranks.key);
      order = Placement(everywhere, fabric.hosts(), 1).hosts(fabric, job.seed_in(seed));
      std::ranges::reverse(order);
    }
    for (; !order.empty() && std::ssize(hosts[index]) < job.placement.nodes(); order.pop_back()) {
      if (owners[order.back()] != nullptr) continue;
      owners[order.back()] = &job;
      hosts[index].push_back(order.back());
    }
  }
  return hosts;
}

/// A key that is written with its default, as a stored scenario has all, says nothing.
bool is_changed(const Settings& settings, const std::string& key) {
  const Declaration& declaration = *find_scenario_key(key);
  return settings.given(declaration) &&
         settings.value_of(declaration) != Settings().value_of(declaration);
}

void note_idle_keys(const JobSpec& job, std::vector<std::string>& warnings) {
  const auto note = [&](bool is_idle, const std::string& key, std::string_view circumstance) {
    if (is_idle && is_changed(job.settings, key)) {
      warnings.push_back(fmt::format("{} has no effect {}", key, circumstance));
    }
  };
  const std::string on_kind = "on a " + job.kind();
  note(!job.is_collective(), keys::collective.key, on_kind);
  note(job.trace || has_section(job.settings, "workload.model"), "job.type", on_kind);
  note(!job.trace || job.trace->format != "cm", keys::trace_start_unit.key,
       "without a connection matrix");
  note(!job.measured, keys::arrival_step.key, "without job.arrival.file");
  note(static_cast<bool>(job.measured), "job.arrival.pattern", "with job.arrival.file");
  note(job.name.empty(), keys::job_name.key, "without jobs");
  if (job.trace) std::ranges::copy(job.trace->warnings, std::back_inserter(warnings));
  if (job.measured) std::ranges::copy(job.measured->warnings, std::back_inserter(warnings));
}

JobSpec plan_entry(const Settings& shared, const NamedEntry& entry, int fabric_hosts,
                   const HostSpec& host, std::vector<std::string>& warnings) {
  JobSpec job(settings_of_job(shared, entry.settings, warnings), fabric_hosts, host);
  job.name = entry.name;
  job.start = entry.settings[keys::jobs::start];
  if (job.settings.given(keys::algorithm)) {
    job.algorithm = Choice::parse(job.settings[keys::algorithm]);
    read_file_of(*job.algorithm);
  }
  job.size = job.settings.find(keys::size);
  for (const auto& [key, is_idle] :
       {std::pair("size", !job.is_collective()), std::pair("algorithm", !job.uses_algorithm())}) {
    if (is_idle && entry.settings.assignments().contains(fmt::format("jobs.*.{}", key))) {
      warnings.push_back(
          fmt::format("jobs.{}.{} has no effect on a {}", job.name, key, job.kind()));
    }
  }
  return job;
}

/// Leaves one row for a list that no job uses, and refuses one that would give a job equal rows.
void fit_list(Scenario& scenario, const Declaration& key, std::size_t users, const JobMix& mix,
              std::vector<std::string>& warnings) {
  const std::vector<Assignment> values = scenario.list(key);
  if (users == mix.jobs.size() || values.empty()) return;
  if (users > 0 && values.size() > 1 &&
      std::ranges::count(scenario.axes(), key.key, &Axis::key) == 0) {
    throw InputError(values[0].origin,
                     fmt::format("{}: not every job takes it, so give one value; to compare "
                                 "several, sweep jobs.NAME{}",
                                 key.key, key.key.substr(key.key.find('.'))));
  }
  if (users > 0 || (values.size() == 1 && to_text(values[0].value) == key.fallback)) return;
  warnings.push_back(fmt::format("{} has no effect on {}", key.key,
                                 mix.is_list() ? "these jobs" : "a " + mix.own().kind()));
  std::vector<Assignment> defaults = Scenario({}).list(key);
  scenario.sweep({key.key, std::move(defaults)});
}

}  // namespace

const Scenario& scenario_of_job(const std::string& file) {
  static std::map<std::string, Scenario> known;
  const auto found = known.find(file);
  return (found != known.end() ? found : known.emplace(file, load_scenario(file)).first)->second;
}

JobSpec::JobSpec(Settings of_job, int fabric_hosts, const HostSpec& host)
    : settings(std::move(of_job)),
      trace(TraceFile::named_in(settings)),
      measured(MeasuredArrivals::named_in(settings)),
      placement(place_job(*this, fabric_hosts, host.ranks)),
      arrival(settings) {
  if (has_section(settings, "workload")) {
    if (trace) settings.refuse(keys::trace, "the job has a workload too; keep one of them");
    workload = read_workload(settings, placement.ranks(), host);
  }
  replace_preset_algorithm(*this, host);
  if (measured && arrival.has_skew()) {
    settings.refuse(keys::arrival_file, "job.arrival also has a skew; keep one of them");
  }
  if (measured) steps = measured->chosen_steps(settings);
  if (!is_collective() && arrival.needs_message_time()) {
    settings.refuse(
        *find_scenario_key("job.arrival.imbalance"),
        fmt::format("a {} has no one size to measure it by; give job.arrival.skew", kind()));
  }
}

std::string JobSpec::kind() const {
  if (is_collective()) return settings[keys::collective];
  return trace ? "trace" : "workload";
}

Trial JobSpec::own_trial(Trial trial) const {
  if (preset_algorithm_fails && trial.algorithm.text() == settings[keys::algorithm]) {
    trial.algorithm = Choice::of(keys::algorithm.fallback);
  }
  trial.algorithm = algorithm.value_or(trial.algorithm);
  trial.size = is_collective() ? size.value_or(trial.size) : Bytes{};
  return trial;
}

std::vector<Choice> JobSpec::algorithms_of_operations(const Choice& of_job) const {
  std::vector<Choice> algorithms;
  for (const JobGraph::Operation& operation : graph()->operations) {
    algorithms.push_back(operation.algorithm.value_or(of_job));
  }
  std::vector<int> left = operations_left_to_auto;
  if (trace)
    std::ranges::copy(operations_of_trace_beyond(of_job, trace->graph), std::back_inserter(left));
  for (const int index : left) {
    algorithms[index] = Choice::of(keys::algorithm.fallback);
  }
  return algorithms;
}

JobMix::JobMix(const Settings& settings, int fabric_hosts, const HostSpec& host) {
  const std::vector<NamedEntry> entries = named_entries(settings, keys::jobs::name);
  if (entries.size() > most_jobs) {
    throw InputError(entries.back().origin,
                     fmt::format("jobs: there are more than {}; list fewer", most_jobs));
  }
  if (entries.empty()) jobs.emplace_back(settings, fabric_hosts, host);
  if (Neighbour::any(settings)) {
    if (!entries.empty()) {
      throw InputError(entries[0].origin,
                       "jobs: a neighbour goes beside one job; make it one of the jobs instead");
    }
    neighbour.emplace(settings, own().placement.nodes(), fabric_hosts, host.ranks);
    std::ranges::move(neighbour->warnings(), std::back_inserter(warnings));
    JobSpec& job = neighbours_job.emplace(neighbour->settings, fabric_hosts, host);
    job.name = "neighbour";
    job.place = 1;
    job.size = job.settings[keys::size];
    job.algorithm = Choice::parse(job.preset_algorithm_fails ? keys::algorithm.fallback
                                                             : job.settings[keys::algorithm]);
  } else if (has_section(settings, "neighbour") &&
             !settings.given(*find_scenario_key("neighbour.collective"))) {
    warnings.emplace_back("there is no neighbour without neighbour.collective");
  }
  std::vector<std::string> names;
  int hosts_taken = 0;
  Settings shared = settings;
  shared.erase_all("jobs.");
  for (const NamedEntry& entry : entries) {
    names.push_back(entry.name);
    jobs.push_back(plan_entry(shared, entry, fabric_hosts, host, warnings));
    jobs.back().place = jobs.size() - 1;
    hosts_taken += jobs.back().placement.nodes();
    if (hosts_taken <= fabric_hosts) continue;
    throw Conflict(entry.origin,
                   fmt::format("jobs: with {} they need {} hosts, and the fabric has {}; give "
                               "each job its ranks or a list of hosts, or raise fabric.hosts",
                               entry.name, hosts_taken, fabric_hosts));
  }
  if (const auto name = settings.find(keys::job_name); name && !entries.empty()) {
    own_index = std::ranges::find(names, *name) - names.begin();
    if (own_index == names.size())
      settings.refuse(keys::job_name, unknown_name("job", *name, names));
  }
  for (const JobSpec& job : jobs) note_idle_keys(job, warnings);
}

std::vector<std::vector<int>> JobMix::hosts(const Fabric& fabric, Seed seed) const {
  if (is_list()) return allot_hosts(jobs, fabric, seed);
  if (neighbour) return neighbour->share_hosts(fabric, seed);
  return {own().placement.hosts(fabric, seed)};
}

std::vector<std::string> shape_rows(Scenario& scenario, const JobMix& mix) {
  std::vector<std::string> warnings;
  const auto takes_size = [](const JobSpec& job) { return job.is_collective() && !job.size; };
  const auto takes_algorithm = [](const JobSpec& job) {
    return job.uses_algorithm() && !job.algorithm;
  };
  fit_list(scenario, keys::size, std::ranges::count_if(mix.jobs, takes_size), mix, warnings);
  fit_list(scenario, keys::algorithm, std::ranges::count_if(mix.jobs, takes_algorithm), mix,
           warnings);
  if (mix.is_list() && !scenario.point(0).given(keys::job_name)) {
    Axis names{keys::job_name.key, {}};
    for (const JobSpec& job : mix.jobs) names.values.push_back({job.name, "jobs"});
    scenario.sweep(std::move(names));
  }
  return warnings;
}

}  // namespace collsim
