#include "validate/fit/formulas.hpp"

#include "common/config/calibration.hpp"
#include "models/hosts/job_costs.hpp"
#include "models/network.hpp"
#include "sim/run/experiment.hpp"

namespace collsim::fit {

namespace {

Conditions library_of(const Measurement& run) {
  Conditions facts = run.conditions;
  std::erase_if(facts, [](const auto& entry) { return !entry.first.starts_with("host."); });
  return facts;
}

}  // namespace

Formulas::Layout::Layout(const Settings& cluster, const Measurement& first)
    : example(&first),
      group(std::make_unique<Group>(Group::world(first.ranks, first.ranks_per_node()))) {
  const Experiment experiment(sized_for(cluster, first));
  const Fabric fabric = experiment.fabric.build();
  const Seed seed = seed_of(experiment.settings, 0);
  const std::vector<int> hosts = experiment.placement.hosts(fabric, seed);
  link_rate = fabric.link(fabric.uplink(0)).rate * Framing(experiment.settings).efficiency();
  if (first.nodes == 1) return;
  Route route;
  Router(fabric, Routing::ecmp, seed)
      .find_route(fabric.nic(hosts.front(), 0), fabric.nic(hosts.back(), 0), 0, route);
  links = static_cast<int>(route.hops.size());
}

Formulas::Formulas(const Settings& cluster, const Measurements& measurements) {
  for (const Measurement& run : measurements) {
    const auto is_its_layout = [&](const Layout& layout) {
      return layout.example->nodes == run.nodes && layout.example->ranks == run.ranks &&
             layout.example->memory == run.memory && library_of(*layout.example) == library_of(run);
    };
    const std::size_t layout = std::ranges::find_if(layouts_, is_its_layout) - layouts_.begin();
    if (layout == layouts_.size()) layouts_.emplace_back(cluster, run);
    const Settings sized = sized_for(cluster, run);
    const Timing timing(sized);
    cases_.push_back({layout, make_job(sized, run.size * run.grouped), choice_in(run),
                      includes_timing_overhead(run), timing.method, timing.calls, run.grouped,
                      sized.count(keys::gpus_per_thread)});
  }
}

void Formulas::for_each_problem(
    const Settings& cluster, const std::function<void(std::size_t, const Problem&)>& visit) const {
  struct Sized {
    HostSpec host;
    Machine machine;
  };
  std::vector<Sized> all;
  for (const Layout& layout : layouts_) {
    const Settings sized = sized_for(cluster, *layout.example);
    HostSpec host(sized);
    host.costs.nic_share *= pace_of_slowest(sized, layout.example->nodes);
    all.push_back({host,
                   {.latency = sized[keys::latency] * layout.links,
                    .rate = layout.link_rate * host.costs.nic_share,
                    .nics = sized.count(keys::nics),
                    .ranks_per_host = host.ranks}});
  }
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    const Case& each = cases_[index];
    const Sized& sized = all[each.layout];
    Machine machine = sized.machine;
    machine.latency = machine.latency * each.share_of_path;
    machine.host = sized.host.for_vectors_of(each.job.size()).costs;
    visit(index, {each.job, layouts_[each.layout].group.get(), &machine});
  }
}

void Formulas::choose(const Settings& cluster) {
  for_each_problem(cluster, [this](std::size_t index, const Problem& problem) {
    Case& each = cases_[index];
    each.chosen = each.asked.refusal(problem) ? Choice{} : each.asked.resolve(problem);
  });
}

void Formulas::shorten_paths(const std::vector<double>& shares) {
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    cases_[index].share_of_path = shares[index];
  }
}

double Formulas::seconds_of(const Case& each, Problem problem, Time issue) {
  if (each.chosen.algorithm == nullptr) return 0;
  const Processor& device = problem.machine->host.device;
  const double calls = each.calls;
  const double launch = each.chosen.has(&Algorithm::gpu_only) ? device.launch.seconds() : 0;
  const double wait = each.chosen.has(&Algorithm::gpu_only) ? device.sync.seconds() : 0;
  double seconds = 0;
  if (has_root(each.job.collective) && each.calls > 1) {
    // The calls form one long pipeline.
    problem.job.count *= each.calls;
    seconds = ((each.chosen.cost(problem) - launch - wait) / calls) + launch + wait;
  } else {
    seconds = each.chosen.cost(problem);
  }
  if (each.timing == Timing::Method::queued || each.timing == Timing::Method::graph) {
    const bool is_issued = each.timing == Timing::Method::queued && launch > 0;
    seconds = std::max(seconds - wait, is_issued ? issue.seconds() * each.gpus_per_thread : 0) +
              (wait / calls);
  }
  return seconds / each.grouped;
}

std::vector<double> Formulas::times_us(const Settings& cluster) const {
  std::vector<double> times;
  times.reserve(cases_.size());
  const double overhead_us = cluster[keys::calibration_timing_overhead].us();
  const auto issue = cluster.get<Time>("host.call_issue");
  for_each_problem(cluster, [&](std::size_t index, const Problem& problem) {
    times.push_back(seconds_of(cases_[index], problem, issue) * 1e6);
    if (cases_[index].has_overhead) times.back() += overhead_us;
  });
  return times;
}

int Formulas::longest_path() const {
  return std::ranges::max_element(layouts_, {}, &Layout::links)->links;
}

}  // namespace collsim::fit
