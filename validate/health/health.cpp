// The order of the health check, and its verdict.

#include "validate/health/health.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/hostlist.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/health/host_names.hpp"
#include "validate/health/like_runs.hpp"
#include "validate/health/suspects.hpp"

namespace collsim {
namespace health {

Yardstick::Yardstick(const Settings& described)
    : cluster(&described),
      is_fitted(described.given(keys::calibration_points)),
      nic_gigabytes(described[keys::bandwidth].bytes_per_second / 1e9) {
  if (!is_from_file(described)) return;
  const Fabric fabric = plan_fabric(described).build();
  std::vector<double> rates;
  for (int host = 0; host < fabric.hosts(); ++host) {
    racks[fabric.host_name(host)] = "under " + compress_hostlist(leaves_of_host(fabric, host));
    rates.push_back(fabric.link(fabric.uplink(fabric.nic(host, 0))).rate.bytes_per_second / 1e9);
  }
  nic_gigabytes = percentile(rates, 0.5);
}

namespace {

using TestRuns = std::vector<ExaminedRun*>;

/// Of the logs and the fabric, either may have a host's full name and the other its short one.
Racks racks_of(const Yardstick& yardstick, const std::vector<ExaminedRun>& runs) {
  std::set<std::string> hosts;
  for (const ExaminedRun& run : runs) hosts.insert(run.run->hosts.begin(), run.run->hosts.end());
  Racks known = yardstick.racks;
  for (const auto& [host, rack] : yardstick.racks) known.try_emplace(short_host_name(host), rack);
  Racks racks;
  for (const std::string& host : hosts) {
    for (const std::string& name : {host, short_host_name(host)}) {
      if (known.contains(name)) racks.try_emplace(host, known.at(name));
    }
  }
  return racks.empty() ? racks_by_name({hosts.begin(), hosts.end()}) : racks;
}

/// A dip, a delay or a stated fault that most runs of a test have says nothing of their hosts.
void mark_those_that_stand_out(const TestRuns& test) {
  const auto count_of = [&](auto has_it) {
    return std::ranges::count_if(test, [&](const ExaminedRun* run) { return has_it(*run); });
  };
  const auto is_rare = [&](std::ptrdiff_t count) { return 2 * count <= std::ssize(test) + 1; };
  const auto below = count_of([](auto& run) { return run.is_below_prediction; });
  const bool are_all_slow_alike =
      below == std::ssize(test) && count_of([](auto& run) { return run.is_behind_peers; }) == 0;
  const bool all_state_faults = count_of([](auto& run) { return run.stated_fault.empty(); }) == 0;
  const bool dips_are_rare = is_rare(count_of([](auto& run) { return run.has_dip; }));
  const bool lags_are_rare = is_rare(count_of([](auto& run) { return run.is_slow_in_place; }));
  const bool delays_are_rare =
      test.size() > 1 && is_rare(count_of([](auto& run) { return run.delay > 0; }));
  for (ExaminedRun* run : test) {
    // One that only just misses the prediction may differ from the others by chance.
    constexpr double clear_delay = 1.25 * most_healthy_delay;
    run->stands_out = run->is_behind_peers || are_all_slow_alike || !run->stated_hosts.empty() ||
                      (!run->stated_fault.empty() && !all_state_faults) ||
                      (run->has_dip && dips_are_rare) || (run->is_slow_in_place && lags_are_rare) ||
                      (run->delay > clear_delay && delays_are_rare);
  }
}

void observe_coverage(const std::vector<ExaminedRun>& runs, Observations& observations) {
  const auto is_across = [](const ExaminedRun& run) {
    return !run.points.empty() && run.last().nodes > 1;
  };
  const bool any_across = std::ranges::any_of(runs, is_across);
  const bool has_bandwidth = std::ranges::any_of(runs, [&](const ExaminedRun& run) {
    return run.shows_bandwidth && is_across(run) == any_across;
  });
  const auto says_nothing = [](const ExaminedRun& run) {
    return run.points.empty() || run.is_broken();
  };
  if (std::ranges::all_of(runs, says_nothing)) return;
  if (!has_bandwidth) {
    observations.push_back(
        {Observation::Weight::doubt, "coverage",
         fmt::format("No run{} has sizes large enough to show the bandwidth. Run up to 1GiB",
                     any_across ? " between nodes" : ""),
         "no run checked the bandwidth"});
  } else if (!any_across) {
    observations.push_back({Observation::Weight::remark, "coverage",
                            "No run spans two nodes, so the network is not checked"});
  }
}

/// The worst of each topic, faults first.
Observations summed_up(Observations all) {
  std::map<std::pair<Observation::Weight, std::string>, std::pair<std::size_t, int>> topics;
  Observations told;
  for (Observation& each : all) {
    auto& [place, count] =
        topics.try_emplace({each.weight, each.topic}, told.size(), 0).first->second;
    if (count++ == 0) {
      told.push_back(std::move(each));
    } else if (each.rank < told[place].rank) {
      told[place] = std::move(each);
    }
  }
  for (const auto& [topic, entry] : topics) {
    Observation& each = told[entry.first];
    if (each.text.ends_with('.')) each.text.pop_back();
    if (!each.source.empty()) each.text += ". See " + each.source;
    if (entry.second > 1) {
      each.text += fmt::format(" (the {} of {} such runs)", each.rank == 0 ? "first" : "worst",
                               entry.second);
    }
    each.text += '.';
  }
  // What the logs say outright comes before what is inferred.
  std::ranges::stable_sort(
      told, {}, [](const Observation& each) { return std::pair(each.weight, each.rank != 0); });
  return told;
}

std::string verdict_of(const Yardstick& yardstick, const Health& health, const Observations& told) {
  const char* source =
      yardstick.is_fitted ? "the profile" : "the scenario, which is not calibrated,";
  if (health.is_healthy && health.is_conclusive) {
    return fmt::format("Healthy: nothing is far slower than {} predicts.", source);
  }
  constexpr std::size_t most_named = 3;
  Names headlines;
  bool is_sure = !health.suspects.empty();
  for (const Observation& each : told) {
    if (each.weight != told.front().weight) continue;
    is_sure = is_sure || !each.rests_on_scenario;
    if (!each.headline.empty() && std::ranges::count(headlines, each.headline) == 0)
      headlines.push_back(each.headline);
  }
  headlines.resize(std::min(headlines.size(), most_named));
  if (health.is_healthy) return fmt::format("Inconclusive: {}.", join(headlines, "; "));
  std::string verdict =
      is_sure ? "Not healthy" : fmt::format("Not healthy, if {} describes this cluster", source);
  verdict += fmt::format(": {}.", join(headlines, "; "));
  Names names;
  for (const Suspect& suspect : health.suspects) {
    if (names.size() < most_named) names.push_back(suspect.name);
  }
  if (names.empty()) return verdict;
  const std::size_t more = health.suspects.size() - names.size();
  return fmt::format("{} Suspect {}{}.", verdict, join(names),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

RunResult result_of(const ExaminedRun& run) {
  RunResult result{run.run, run.test.substr(0, run.test.find(';')), run.is_slow() ? "slow" : "ok"};
  if (run.is_broken()) result.status = run.run->failure ? "failed" : "wrong";
  if (run.points.empty() && !run.is_broken()) result.status = "unchecked";
  if (run.points.empty()) return result;
  Point point = *run.telling.point;
  point.measured.time_us = run.telling.time_us();
  result.point = std::move(point);
  result.is_in_place = run.telling.is_in_place;
  if (run.usual_speed > 0) result.share_of_usual = run.telling.speed() / run.usual_speed;
  return result;
}

Health judge(const Settings& cluster, std::span<const Point> points, const BenchmarkRuns& runs) {
  const Yardstick yardstick(cluster);
  std::vector<ExaminedRun> examined = gather_runs(points, runs);
  const Racks racks = racks_of(yardstick, examined);
  Observations observations;
  compare_like_runs(examined, racks, observations);
  for (ExaminedRun& run : examined) {
    observe_log(yardstick, run, observations);
    observe_speed(yardstick, run, observations);
  }
  for (const auto& [test, own] : runs_by(&ExaminedRun::test, examined)) {
    mark_those_that_stand_out(own);
  }
  observe_coverage(examined, observations);

  Health result;
  result.suspects = find_suspects(examined, racks, observations);
  const Observations told = summed_up(std::move(observations));
  for (const Observation& each : told) {
    result.is_healthy = result.is_healthy && each.weight != Observation::Weight::fault;
    result.is_conclusive = result.is_conclusive && each.weight != Observation::Weight::doubt;
    result.findings.push_back(each.text);
  }
  result.verdict = verdict_of(yardstick, result, told);
  for (const ExaminedRun& run : examined) result.runs.push_back(result_of(run));
  return result;
}

}  // namespace
}  // namespace health

double bus_bandwidth(const Measurement& measurement, double time_us) {
  return measurement.size.real() * bus_factor(measurement.collective, measurement.ranks) / time_us /
         1e3;
}

Health judge_health(const Settings& cluster, std::span<const Point> points,
                    const BenchmarkRuns& runs) {
  return health::judge(cluster, points, runs);
}

}  // namespace collsim
