// The order of the health check, and its verdict.

#include "validate/health/health.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/hostlist.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/health/peers.hpp"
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

/// Logs may have a host's full name where the fabric has its short one.
Racks racks_of(const Yardstick& yardstick, const std::vector<ExaminedRun>& runs) {
  std::set<std::string> hosts;
  for (const ExaminedRun& run : runs) hosts.insert(run.run->hosts.begin(), run.run->hosts.end());
  Racks racks;
  for (const std::string& host : hosts) {
    for (const std::string& name : {host, host.substr(0, host.find('.'))}) {
      if (yardstick.racks.contains(name)) racks.try_emplace(host, yardstick.racks.at(name));
    }
  }
  return racks.empty() ? racks_by_name({hosts.begin(), hosts.end()}) : racks;
}

void remark_on_slower_hosts(const PeerComparison& peers, const ExaminedRun& run,
                            Observations& observations) {
  if (peers.slightly_slow.empty()) return;
  Names hosts;
  std::vector<double> losses;
  for (const auto& [host, loss] : peers.slightly_slow) {
    hosts.push_back(host);
    losses.push_back(loss);
  }
  std::ranges::sort(hosts, in_natural_order);
  const auto [least, most] = std::ranges::minmax(losses);
  const auto& [next, next_loss] = peers.next_slowest;
  constexpr std::size_t most_spelt_out = 6;
  observations.push_back(
      {Observation::Weight::remark, "slightly slow " + run.test,
       fmt::format(
           "Slightly slower than the other hosts, which is no fault: {}, by {}{} in {}{}",
           hosts.size() <= most_spelt_out ? join(hosts) : mention_names(hosts),
           percent(least) == percent(most) ? "" : percent(least) + " to ", percent(most),
           run.family,
           next.empty() ? "" : fmt::format(". Next is {}, by {}", next, percent(next_loss)))});
}

void compare_within_tests(std::vector<ExaminedRun>& runs, const Racks& racks,
                          Observations& observations) {
  auto tests = runs_by(&ExaminedRun::test, runs);
  for (auto& [test, own] : tests) {
    std::erase_if(own,
                  [](auto* run) { return run->large() == nullptr || run->run->hosts.empty(); });
  }
  std::erase_if(tests, [](const auto& entry) { return entry.second.size() < 2; });
  for (const auto& [test, own] : tests) {
    std::vector<Site> sites;
    std::vector<double> speeds;
    for (const ExaminedRun* run : own) {
      sites.push_back({run->run->hosts, run->run->rail});
      speeds.push_back(speed_of(*run->large()));
    }
    const PeerComparison peers = compare_peers(sites, speeds, racks, tests.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i]->usual_speed = peers.usual_speed;
      own[i]->is_behind_peers = peers.is_slow[i];
    }
    remark_on_slower_hosts(peers, *own.front(), observations);
  }
}

/// Runs without a like one are compared by their shares of the prediction, which is rougher.
void compare_within_families(std::vector<ExaminedRun>& runs) {
  for (auto& [family, own] : runs_by(&ExaminedRun::family, runs)) {
    std::erase_if(own, [](auto* run) { return run->large() == nullptr || run->last().nodes == 1; });
    if (own.size() < 3) continue;
    std::vector<double> shares;
    for (const ExaminedRun* run : own) shares.push_back(share_of(*run->large()));
    const double usual = percentile(shares, 0.5);
    for (ExaminedRun* run : own) {
      const double share = share_of(*run->large()) / usual;
      if (run->usual_speed > 0 || share >= least_healthy_share) continue;
      run->is_behind_peers = true;
      run->usual_speed = speed_of(*run->large()) / share;
    }
  }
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
  const bool delays_are_rare =
      test.size() > 1 && is_rare(count_of([](auto& run) { return run.delay > 0; }));
  for (ExaminedRun* run : test) {
    // One that only just misses the prediction may differ from the others by chance.
    constexpr double clear_delay = 1.25 * most_healthy_delay;
    run->stands_out = run->is_behind_peers || are_all_slow_alike || !run->stated_hosts.empty() ||
                      (!run->stated_fault.empty() && !all_state_faults) ||
                      (run->has_dip && dips_are_rare) ||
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
  result.largest = *run.points.back();
  if (run.usual_speed > 0) result.share_of_usual = speed_of(*run.points.back()) / run.usual_speed;
  return result;
}

Health judge(const Settings& cluster, std::span<const Point> points, const BenchmarkRuns& runs) {
  const Yardstick yardstick(cluster);
  std::vector<ExaminedRun> examined = gather_runs(points, runs);
  const Racks racks = racks_of(yardstick, examined);
  Observations observations;
  compare_within_tests(examined, racks, observations);
  compare_within_families(examined);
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
