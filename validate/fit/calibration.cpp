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
#include "validate/fit/leaves.hpp"
#include "validate/fit/ranges.hpp"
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

/// A fit of the parameters, on a fabric with these findings.
struct WiredFit {
  std::vector<Finding> wiring;
  std::unique_ptr<fit::Fitter> fitter;
  fit::Tested best{};

  bool is_clearly_better_than(const WiredFit& other) const {
    return best.guess.loss < other.best.guess.loss * 0.9;
  }
};

class FitOfCluster {
 public:
  FitOfCluster(const Settings& cluster, const Measurements& measurements, int workers,
               fit::Fitter::Say say)
      : cluster_(&cluster), measurements_(&measurements), workers_(workers), say_(std::move(say)) {
    for (const FitParameter& parameter : fit::fit_parameters_for(cluster, measurements)) {
      (parameter.is_exercised ? parameters_ : unseen_).push_back(parameter);
    }
    say_(fmt::format("fitting {} parameters to {} measurements", parameters_.size(),
                     measurements.size()));
    fit_ = wired_with({});
    fit_.best = fit_.fitter->search();
    if (routing_is_open(cluster)) try_routing();
    if (fit::leaves_are_open(cluster)) try_leaves();
    fit_.best = fit_.fitter->polish(fit_.best);
    covariance_ = fit_.fitter->covariance_at(fit_.best);
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> findings = fit_.wiring;
    for (std::size_t i = 0; i < parameters_.size(); ++i)
      findings.push_back(describe(parameters_, fit_.best.guess.logarithms, covariance_, i));
    for (const fit::Alternative& taken : fit_.fitter->taken_by(fit_.best.guess)) {
      findings.push_back(
          {taken.key, taken.value, "fits clearly better than " + cluster_->text_of(taken.key)});
    }
    for (const FitParameter& parameter : unseen_) {
      findings.push_back(
          {parameter.key->key, {}, "not determined: no run shows it", parameter.remedy});
    }
    return findings;
  }

  /// A parameter that no run shows is as open as it was before.
  std::string uncertainty() const {
    std::vector<FitParameter> all = parameters_;
    std::vector<Vector> covariance = covariance_;
    for (const FitParameter& parameter : unseen_) {
      all.push_back(parameter);
      covariance.emplace_back(all.size()).back() = parameter.spread * parameter.spread;
    }
    return Ranges::text_of(all, covariance);
  }

 private:
  WiredFit wired_with(std::vector<Finding> wiring) const {
    Settings wired = *cluster_;
    adopt(wiring, wired);
    return {std::move(wiring),
            std::make_unique<fit::Fitter>(wired, *measurements_, parameters_, workers_, say_)};
  }

  void try_routing() {
    fit_.wiring = {routing_as_written()};
    if (fit::Formulas(*cluster_, *measurements_).longest_path() <=
        fit::Formulas::links_within_a_leaf) {
      return;
    }
    say_("again, with fabric.routing=adaptive");
    WiredFit rival =
        wired_with({{keys::routing.key, std::string("adaptive"), "fits clearly better than ecmp"}});
    rival.best = rival.fitter->search_near(fit_.best.guess);
    if (rival.is_clearly_better_than(fit_)) {
      fit_ = std::move(rival);
    } else if (fit_.is_clearly_better_than(rival)) {
      fit_.wiring = {{keys::routing.key, std::string("ecmp"), "fits clearly better than adaptive"}};
    }
  }

  void try_leaves() {
    // The fit so far has blamed the NICs for whatever the uplinks did.
    fit::Guess start = fit_.best.guess;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const std::string& key = parameters_[i].key->key;
      if (key == "host.nic_efficiency" || key == "host.nic_spread") {
        start.logarithms[i] = parameters_[i].centre;
      }
    }
    std::vector<Finding> wiring = fit::likely_leaves(
        fit_.fitter->cluster_for(start), *measurements_, fit_.best.predictions, workers_);
    if (wiring.empty()) return;
    for (const Finding& finding : wiring) {
      say_(fmt::format("again, with {}={}", finding.key, to_text(finding.value.value_or(Value{}))));
    }
    wiring.insert(wiring.begin(), fit_.wiring.begin(), fit_.wiring.end());
    WiredFit rival = wired_with(wiring);
    rival.best = rival.fitter->search_near(start);
    if (rival.is_clearly_better_than(fit_)) fit_ = std::move(rival);
  }

  const Settings* cluster_;
  const Measurements* measurements_;
  int workers_;
  fit::Fitter::Say say_;
  std::vector<FitParameter> parameters_;
  std::vector<FitParameter> unseen_;  ///< which no measurement exercises
  WiredFit fit_;
  std::vector<Vector> covariance_;
};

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
  std::vector<double> misses;
  misses.reserve(points.size());
  for (const Point& point : points) misses.push_back(std::abs(std::log1p(point.error())));
  set(keys::calibration_noise, std::round(std::expm1(percentile(misses, 0.8)) * 1000) / 1000);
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
  const Predictor predict{workers};
  result.before = compare(measurements, predict(cluster, measurements), result.warnings);
  say("as written: median error " + percent(Errors(result.before).median));
  measurements.clear();
  for (const Point& point : result.before) measurements.push_back(point.measured);

  result.findings = evident_from(cluster, measurements);
  adopt(result.findings, result.profile);
  const FitOfCluster fit(result.profile, measurements, workers, say);
  std::ranges::move(fit.findings(), std::back_inserter(result.findings));
  adopt(result.findings, result.profile);
  result.after = compare(measurements, predict(result.profile, measurements), result.warnings);
  record(result.after, result.profile);
  result.profile.set(keys::calibration_uncertainty.key, {fit.uncertainty(), fitted});
  warn_of_poor_fit(result);
  return result;
}

}  // namespace collsim
