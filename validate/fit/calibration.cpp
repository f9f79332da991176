#include "validate/fit/calibration.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <set>

#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "topologies/routing/router.hpp"
#include "topologies/topology.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/fitter.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {
namespace {

using fit::FitParameter;
using fit::Vector;

const Origin fitted = "calibration";
/// A parameter whose logarithm is known no better than this is not determined.
constexpr double most_doubt = 0.25;

void adopt(const std::vector<Finding>& findings, Settings& cluster) {
  for (const Finding& finding : findings) {
    if (finding.value) cluster.set(finding.key, {*finding.value, fitted});
  }
}

/// The facts of the site on which the logs agree. Channels are left out, as they follow the job.
std::vector<Finding> stated_by_all(const Settings& cluster, const Measurements& measurements) {
  std::map<std::string, std::optional<Value>> facts;
  for (const Measurement& run : measurements) {
    for (const auto& [key, value] : run.conditions) {
      if (!is_fact(key) || key.starts_with("job.") || key.find("channels") != std::string::npos ||
          (key == "host.nvls" && run.ranks_per_node() < cluster.get<std::int64_t>("host.ranks"))) {
        continue;
      }
      std::optional<Value>& agreed = facts.try_emplace(key, value).first->second;
      if (agreed != value) agreed.reset();
    }
  }
  std::vector<Finding> findings;
  for (const auto& [key, value] : facts) {
    if (!value || (key == keys::nics.key && std::get<std::int64_t>(*value) > cluster[keys::nics])) {
      continue;
    }
    findings.push_back({key, value, "as the logs state"});
  }
  return findings;
}

/// What the measurements prove of a scenario that leaves it out.
std::vector<Finding> evident_from(const Settings& cluster, const Measurements& measurements) {
  std::vector<Finding> findings;
  const auto uses_gpus = [](const Measurement& run) {
    return run.is_nccl() || run.memory == "cuda";
  };
  if (cluster.text_of("host.gpu") == "none" && std::ranges::any_of(measurements, uses_gpus)) {
    findings.push_back({"host.gpu", std::string("ampere"), "assumed, since GPUs were measured"});
  }
  const std::int64_t here =
      std::ranges::max(measurements, {}, &Measurement::ranks_per_node).ranks_per_node();
  if (here > cluster.get<std::int64_t>("host.ranks"))
    findings.push_back({"host.ranks", here, "as measured"});
  std::ranges::move(stated_by_all(cluster, measurements), std::back_inserter(findings));
  return findings;
}

Finding describe(const std::vector<FitParameter>& parameters, const Vector& logarithms,
                 const std::vector<Vector>& covariance, std::size_t index) {
  const FitParameter& parameter = parameters[index];
  const double doubt = std::sqrt(covariance[index][index]);
  std::string range = doubt <= most_doubt ? percent(std::expm1(doubt))
                                          : fmt::format("a factor of {:.2g}", std::exp(doubt));
  if (parameter.offset > 0) range = fmt::format("{:.2g}", doubt * std::exp(logarithms[index]));
  Finding finding{parameter.key->key, parameter.value(logarithms[index], true), "within " + range};
  if (doubt <= most_doubt) return finding;
  finding.remedy = parameter.remedy;
  finding.note = "not determined: " + finding.note;
  double strongest = 0.4;
  std::string partner;
  for (std::size_t other = 0; other < parameters.size(); ++other) {
    const double correlation =
        std::abs(covariance[index][other]) / doubt / std::sqrt(covariance[other][other]);
    if (other == index || correlation < strongest) continue;
    strongest = correlation;
    partner = ", and trades off with " + parameters[other].key->key;
  }
  finding.note += partner;
  return finding;
}

bool routing_is_open(const Settings& cluster) {
  return !cluster.given(keys::routing) && cluster.text_of("network.model") == "flow" &&
         cluster.text_of("fabric.topology") != "star";
}

/// The scenario's routing stays unless another fits clearly better. Flows that do not collide under
/// ECMP, as in small runs, say nothing on it.
Finding routing_as_written() {
  return {keys::routing.key,
          {},
          "not determined: stays ecmp, as no run shows another",
          "a large alltoall on nodes of several leaves; or set it yourself"};
}

std::vector<Finding> fit_parameters(const Settings& cluster, const Measurements& measurements,
                                    int workers, const fit::Fitter::Say& say) {
  const std::vector<FitParameter> all = fit::fit_parameters_for(cluster, measurements);
  std::vector<FitParameter> parameters;
  std::ranges::copy_if(all, std::back_inserter(parameters), &FitParameter::is_exercised);
  say(fmt::format("fitting {} parameters to {} measurements", parameters.size(),
                  measurements.size()));

  auto fitter = std::make_unique<fit::Fitter>(cluster, measurements, parameters, workers, say);
  fit::Tested best = fitter->search();
  std::vector<Finding> findings;
  if (routing_is_open(cluster)) findings = {routing_as_written()};
  if (routing_is_open(cluster) &&
      fit::Formulas(cluster, measurements).longest_path() > fit::Formulas::links_within_a_leaf) {
    const Finding adaptive{keys::routing.key, std::string("adaptive"),
                           "fits clearly better than ecmp"};
    Settings routed = cluster;
    adopt({adaptive}, routed);
    say("again, with fabric.routing=adaptive");
    auto rival = std::make_unique<fit::Fitter>(routed, measurements, parameters, workers, say);
    fit::Tested end = rival->search_near(best.guess);
    constexpr double clearly_better = 0.9;
    if (end.guess.loss < best.guess.loss * clearly_better) {
      fitter = std::move(rival);
      best = std::move(end);
      findings = {adaptive};
    } else if (best.guess.loss < end.guess.loss * clearly_better) {
      findings = {{keys::routing.key, std::string("ecmp"), "fits clearly better than adaptive"}};
    }
  }
  best = fitter->polish(best);

  const std::vector<Vector> covariance = fitter->covariance_at(best);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    findings.push_back(describe(parameters, best.guess.logarithms, covariance, i));
  for (const fit::Alternative& taken : fitter->taken_by(best.guess)) {
    findings.push_back(
        {taken.key, taken.value, "fits clearly better than " + cluster.text_of(taken.key)});
  }
  for (const FitParameter& parameter : all) {
    if (!parameter.is_exercised)
      findings.push_back(
          {parameter.key->key, {}, "not determined: no run shows it", parameter.remedy});
  }
  return findings;
}

void record(const std::vector<Point>& points, Settings& profile) {
  std::set<std::string> sources;
  std::set<std::string> jobs;
  std::set<Bytes> sizes;
  std::int64_t nodes = 1;
  for (const Point& point : points) {
    sources.insert(std::filesystem::path(point.measured.source).filename());
    jobs.insert(point.measured.job());
    sizes.insert(point.measured.size);
    nodes = std::max<std::int64_t>(nodes, point.measured.nodes);
  }
  const Errors errors(points);
  const auto set = [&](const Declaration& key, Value value) {
    profile.set(key.key, {std::move(value), fitted});
  };
  set(keys::calibration_sources, join({sources.begin(), sources.end()}, "; "));
  set(keys::calibration_jobs, join({jobs.begin(), jobs.end()}, "; "));
  set(keys::calibration_points, std::int64_t{std::ssize(points)});
  set(keys::calibration_max_nodes, nodes);
  set(keys::calibration_min_size, *sizes.begin());
  set(keys::calibration_max_size, *sizes.rbegin());
  set(keys::calibration_median_error, std::round(errors.median * 1000) / 1000);
  set(keys::calibration_p90_error, std::round(errors.p90 * 1000) / 1000);
  if (const Rate rate = profile[keys::bandwidth]; rate != Settings()[keys::bandwidth]) {
    set(keys::bandwidth, rate);
  }
  make_room(profile, static_cast<int>(nodes), fitted);
}

void warn_of_poor_fit(Calibration& calibration) {
  constexpr double poor = 0.15;
  if (Errors(calibration.after).median > poor) {
    calibration.warnings.emplace_back(
        "the profile misses its own measurements by more than 15%; check the preset, host.nics, "
        "fabric.bandwidth and the "
        "algorithm, and see the points with `collsim validate`");
  }
  const auto outliers = std::ranges::count_if(calibration.after, [](const Point& point) {
    return point.error() > 1 || point.error() < -0.5;
  });
  if (outliers > 0) {
    calibration.warnings.push_back(fmt::format(
        "{} of the measurements are off by more than a factor of 2, and counted little", outliers));
  }
}

}  // namespace

Calibration calibrate(const Settings& cluster, Measurements measurements, int workers,
                      const std::function<void(const std::string&)>& say) {
  Calibration result{.findings = {}, .profile = cluster, .before = {}, .after = {}, .warnings = {}};
  if (const auto wrong =
          std::erase_if(measurements, [](const Measurement& run) { return run.wrong > 0; });
      wrong > 0) {
    if (measurements.empty())
      throw InputError("every measurement has wrong results; repair the cluster and run again");
    result.warnings.push_back(
        fmt::format("{} of the measurements left out: they have wrong results", wrong));
  }
  // The model does not limit NCCL's sends to a few channels a peer. A fit would blame NVLink.
  const auto is_modelled = [](const Measurement& run) {
    return !run.is_nccl() || run.collective != Collective::sendrecv || run.nodes == 1;
  };
  if (std::ranges::any_of(measurements, is_modelled)) {
    if (const auto others = std::erase_if(measurements, std::not_fn(is_modelled)); others > 0) {
      result.warnings.push_back(
          fmt::format("{} of the measurements left out: NCCL's sendrecv across nodes is not "
                      "modelled well enough to fit",
                      others));
    }
  }
  const Predictor predict{workers};
  result.before = compare(measurements, predict(cluster, measurements), result.warnings);
  say("as written: median error " + percent(Errors(result.before).median));
  measurements.clear();
  for (const Point& point : result.before) measurements.push_back(point.measured);

  result.findings = evident_from(cluster, measurements);
  adopt(result.findings, result.profile);
  for (Finding& finding : fit_parameters(result.profile, measurements, workers, say))
    result.findings.push_back(std::move(finding));
  adopt(result.findings, result.profile);
  result.after = compare(measurements, predict(result.profile, measurements), result.warnings);
  record(result.after, result.profile);
  warn_of_poor_fit(result);
  return result;
}

}  // namespace collsim
