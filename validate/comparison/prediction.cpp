#include "validate/comparison/prediction.hpp"

#include <fmt/format.h>

#include <set>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "common/job/timing.hpp"
#include "common/results/json.hpp"
#include "sim/run/experiment.hpp"
#include "sim/run/neighbour.hpp"
#include "study/workers/worker_pool.hpp"
#include "validate/comparison/stand_ins.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {
namespace {

void put(Settings& settings, const std::string& key, Value value) {
  settings.set(key, {std::move(value), {}});
}

void size_hosts(Settings& cluster, const Measurement& measurement) {
  const std::int64_t here = measurement.ranks_per_node();
  const std::int64_t room = cluster.find<std::int64_t>("host.ranks").value_or(1);
  const std::int64_t in_use = nics_in_use(cluster, measurement);
  // Ranks use the NICs beside them, so a part of a host has its part of the NICs.
  if (here < room) put(cluster, keys::nics.key, ((cluster[keys::nics] * here) + room - 1) / room);
  if (const std::int64_t jobs = measurement.jobs_per_host; jobs > 1) {
    // Jobs that run side by side divide the NICs that they have in common.
    const auto own = static_cast<double>(cluster[keys::nics]);
    const double part =
        std::min(1.0, static_cast<double>(in_use) / static_cast<double>(jobs) / own);
    put(cluster, "host.nic_efficiency", cluster.get<double>("host.nic_efficiency") * part);
  }
  put(cluster, "host.ranks", here);
  if (measurement.memory != "host" || cluster.text_of("host.gpu") == "none") return;
  // The ranks are cores, and a message between two of them is a copy: a read and a write.
  put(cluster, "host.gpu", std::string("none"));
  cluster.erase("host.link_bandwidth");
  if (const auto core = cluster.find<Rate>("host.core_bandwidth")) {
    put(cluster, "host.link_bandwidth", *core * 0.5);
  }
}

Result simulate_term(const Settings& cluster, const Term& term) {
  const Measurement& measurement = term.run;
  const Experiment experiment(sized_for(cluster, measurement));
  if (experiment.placement.nodes() != measurement.nodes) {
    Row row;
    row.status = status::inapplicable;
    row.reason = fmt::format("{} ranks do not fill {} nodes in order, as the simulator needs",
                             measurement.ranks, measurement.nodes);
    return {row};
  }
  return simulate(experiment, {term.choice.value_or(choice_in(measurement)),
                               measurement.size * measurement.grouped});
}

Prediction prediction_from(const WorkerResult& result, const Settings& cluster,
                           const Measurement& measurement) {
  if (!result.succeeded) return {.reason = result.text, .failed = true};
  const Row row = decode_result(result.text).row;
  if (row.status != status::ok) return {.reason = row.reason};
  const Time overhead =
      includes_timing_overhead(measurement) ? cluster[keys::calibration_timing_overhead] : Time{};
  const std::array by_statistic{row.time_us, row.mean_rank_us, row.first_rank_us};
  const double time_us = by_statistic.at(static_cast<int>(measurement.statistic)).value_or(0);
  return {.time_us = (time_us / measurement.grouped) + overhead.us(),
          .selected = row.selected,
          .messages = row.messages.value_or(0)};
}

Prediction add_up(const StandIns::Sum& sum,
                  const std::function<const Prediction&(const Term&)>& of) {
  Prediction whole{.time_us = 0, .selected = sum.selected};
  for (const Term& term : sum.terms) {
    const Prediction& part = of(term);
    if (!part.time_us || sum.selected.empty()) return part;
    whole.time_us = whole.time_us.value_or(0) + (term.weight * *part.time_us);
    whole.messages += part.messages;
  }
  return whole;
}

}  // namespace

Choice choice_in(const Measurement& measurement) {
  return Choice::parse(measurement.selected.empty() ? measurement.algorithm : measurement.selected);
}

Settings cluster_of(const Scenario& scenario) {
  if (!scenario.axes().empty()) {
    const Axis& axis = scenario.axes().front();
    throw InputError(
        axis.values.front().origin,
        fmt::format(
            "{0} is swept, but measurements come from one cluster; give one value, as in {0}={1}",
            axis.key, to_text(axis.values.front().value)));
  }
  return scenario.point(0);
}

int nics_in_use(const Settings& cluster, const Measurement& measurement) {
  const std::int64_t room = cluster.find<std::int64_t>("host.ranks").value_or(1);
  const std::int64_t here = std::int64_t{measurement.ranks_per_node()} * measurement.jobs_per_host;
  return static_cast<int>(((cluster[keys::nics] * std::min(here, room)) + room - 1) / room);
}

bool includes_timing_overhead(const Measurement& measurement) {
  return !measurement.is_nccl() && !runs_in_pairs(measurement.collective) &&
         measurement.collective != Collective::sendrecv;
}

Settings sized_for(Settings cluster, const Measurement& measurement) {
  take_conditions(measurement, cluster);
  size_hosts(cluster, measurement);
  const std::int64_t beside =
      Neighbour::any(cluster)
          ? cluster.find<std::int64_t>("neighbour.hosts").value_or(std::max(2, measurement.nodes))
          : 0;
  make_room(cluster, measurement.nodes + static_cast<int>(beside), {});
  put(cluster, keys::collective.key, std::string(name_of(measurement.collective)));
  put(cluster, keys::ranks.key, std::int64_t{measurement.ranks});
  if (make_job(cluster, measurement.size).size() != measurement.size)
    put(cluster, "job.type", std::string("int8"));
  if (calls_are_alike(cluster)) {
    cluster.erase("job.warmup");
    cluster.erase("job.iterations");
  }
  return cluster;
}

std::vector<Prediction> Predictor::operator()(const Settings& cluster,
                                              std::span<const Measurement> measurements) const {
  std::map<std::string, std::size_t> run_by_name;
  std::set<std::tuple<int, int, std::string>> layouts;
  std::vector<StandIns::Sum> sums;
  std::vector<Term> runs;
  StandIns stand_ins(cluster);
  for (const Measurement& each : measurements) {
    if (layouts.emplace(each.nodes, each.ranks, each.conditions_text()).second) {
      [[maybe_unused]] const Experiment checked(sized_for(cluster, each));
    }
    for (const Term& term : sums.emplace_back(stand_ins.sum_for(each)).terms) {
      if (run_by_name.try_emplace(term.name, runs.size()).second) runs.push_back(term);
    }
  }
  std::vector<Prediction> results;
  run_in_workers(
      runs.size(), workers,
      [&](std::size_t index) { return encode_result(simulate_term(cluster, runs[index])); },
      [&](std::size_t index, const WorkerResult& result) {
        results.push_back(prediction_from(result, cluster, runs[index].run));
        if (progress) progress(index + 1, runs.size());
      });
  const auto result_of = [&](const Term& term) -> const Prediction& {
    return results[run_by_name.at(term.name)];
  };
  std::vector<Prediction> predictions;
  predictions.reserve(sums.size());
  for (const StandIns::Sum& sum : sums) predictions.push_back(add_up(sum, result_of));
  return predictions;
}

std::vector<Point> compare(std::span<const Measurement> measurements,
                           std::span<const Prediction> predictions,
                           std::vector<std::string>& warnings) {
  std::vector<Point> points;
  std::map<std::string, int> left_out;
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    const Prediction& prediction = predictions[i];
    if (prediction.failed) {
      throw RunError(fmt::format("{} of {} on {} ranks failed: {}", measurements[i].job(),
                                 to_text(measurements[i].size), measurements[i].ranks,
                                 prediction.reason));
    }
    if (measurements[i].ranks == 1) {
      ++left_out["one rank communicates with nobody"];
    } else if (prediction.time_us) {
      points.push_back({measurements[i], *prediction.time_us, prediction.selected});
    } else {
      ++left_out[prediction.reason];
    }
  }
  std::vector<std::string> lines;
  lines.reserve(left_out.size());
  for (const auto& [reason, count] : left_out) {
    lines.push_back(fmt::format("{} of the measurements left out: {}", count, reason));
  }
  if (points.empty()) throw InputError("nothing to compare; " + join(lines, "; "));
  warnings.insert(warnings.end(), lines.begin(), lines.end());
  return points;
}

}  // namespace collsim
