// The estimate guides the fit, since it is a hundred times faster than a simulation. Each step's
// estimate is scaled to its simulation, at the start and once more near the result.

#include "validate/steps/step_calibration.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/base/text.hpp"
#include "common/job/training_keys.hpp"
#include "sim/importers/training/estimate.hpp"
#include "sim/importers/training/memory.hpp"
#include "sim/importers/training/step.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/least_squares.hpp"

namespace collsim::steps {
namespace {

namespace software = keys::software;
using fit::Vector;
using training::Gpu;

/// It is fitted as its logarithm. A time is in seconds.
struct Unknown {
  double in(const Gpu& gpu) const { return share != nullptr ? gpu.*share : (gpu.*time).seconds(); }
  void put(Gpu& gpu, double value) const {
    if (share != nullptr) {
      gpu.*share = value;
    } else {
      gpu.*time = Time::from_seconds(value);
    }
  }
  Value value_of(double number) const {
    const double rounded = rounded_to_digits(number, 3);
    return share != nullptr ? Value{rounded} : Value{Time::from_seconds(rounded)};
  }

  const Declaration* key;
  double Gpu::* share;
  Time Gpu::* time;
  /// How far frameworks differ, as a deviation of the logarithm.
  double spread;
  double least, most;
  const char* remedy;
};

const std::array<Unknown, 7> unknowns{{
    {&software::matmul_efficiency, &Gpu::matmul_efficiency, nullptr, 0.15, 0.05, 1,
     "a wide model with large micro-batches"},
    {&software::attention_efficiency, &Gpu::attention_efficiency, nullptr, 0.4, 0.02, 1,
     "one model with short and with long sequences"},
    {&software::memory_efficiency, &Gpu::memory_efficiency, nullptr, 0.5, 0.02, 3,
     "a narrow and a wide model"},
    {&software::interference, &Gpu::interference, nullptr, 0.6, 0.005, 1,
     "ZeRO 3 with small and large micro-batches"},
    {&software::dispatch, nullptr, &Gpu::dispatch, 1, 1e-6, 0.01,
     "a narrow model with a micro-batch of one"},
    {&software::call_overhead, nullptr, &Gpu::call_overhead, 1.2, 1e-7, 0.01,
     "one model with and without tensor parallelism"},
    {&software::step_overhead, nullptr, &Gpu::step_overhead, 1.2, 1e-5, 50,
     "one layout with a small and a large batch"},
}};

/// A trait that a framework has or lacks. It is tried unless the scenario states it.
struct Trait {
  const Declaration* key;
  Value other;
};
const std::array<Trait, 7> traits{{{&software::fused_attention, false},
                                   {&software::padded_vocabulary, false},
                                   {&software::late_allreduce, true},
                                   {&keys::workload::overlap, false},
                                   {&keys::workload::tensor_overlap, true},
                                   {&keys::workload::parameter_overlap, true},
                                   {&keys::workload::gradient_type, std::string("bfloat16")}}};

class StepModel {
 public:
  /// The points are simulations under `cluster`.
  StepModel(const Cluster& cluster, std::span<const StepPoint> points) {
    for (const StepPoint& point : points) {
      const MeasuredStep& step = *point.measured;
      const Settings settings = settings_for(cluster.settings, step);
      const HostSpec host(settings);
      training::Estimator& estimator =
          estimators_
              .try_emplace({step.gpus, host.ranks}, settings, host, step.gpus, cluster.algorithm)
              .first->second;
      Entry& entry = entries_.emplace_back(&step, &estimator, setup_of(cluster.settings, step));
      entry.scale = point.predicted_us / entry.estimate() / step.time_us;
    }
  }

  const Gpu& gpu() const { return entries_.front().setup.gpu; }

  void take_traits(const Settings& cluster) {
    for (Entry& entry : entries_) entry.setup = setup_of(cluster, *entry.step);
  }

  Vector log_ratios(const Vector& parameters) {
    Vector ratios;
    for (Entry& entry : entries_) {
      for (std::size_t i = 0; i < unknowns.size(); ++i)
        unknowns[i].put(entry.setup.gpu, std::exp(parameters[i]));
      ratios.push_back(std::log(entry.estimate() * entry.scale));
    }
    return ratios;
  }

  /// The median of those that would give each step its measured memory, if any has one.
  std::optional<double> activation_factor() const {
    std::vector<double> factors;
    for (const Entry& entry : entries_) {
      if (!entry.step->peak_memory_bytes) continue;
      const training::Memory memory = training::peak_memory(entry.setup);
      const double missing = *entry.step->peak_memory_bytes - memory.total();
      // Where activations are a small part, the error of the rest would decide.
      if (memory.activations < memory.total() / 3) continue;
      factors.push_back(entry.setup.gpu.activation_factor * (1 + (missing / memory.activations)));
    }
    if (factors.empty()) return std::nullopt;
    return rounded_to_digits(std::clamp(percentile(factors, 0.5), 0.1, 10.0), 3);
  }

 private:
  struct Entry {
    double estimate() const {
      return estimator->seconds(training::build_step(setup, step->source));
    }

    const MeasuredStep* step;
    training::Estimator* estimator;
    training::Setup setup;
    /// Turns an estimate into predicted over measured.
    double scale = 1;
  };

  static training::Setup setup_of(const Settings& cluster, const MeasuredStep& step) {
    const Settings settings = settings_for(cluster, step);
    training::Setup setup(settings, step.gpus, HostSpec(settings));
    training::fit_into_memory(settings, setup);
    return setup;
  }

  /// By GPUs, and GPUs on a node.
  std::map<std::pair<int, int>, training::Estimator> estimators_;
  std::vector<Entry> entries_;
};

struct Fitted {
  Vector parameters;
  double loss = INFINITY;
};

fit::Objective objective_around(const Gpu& gpu) {
  fit::Objective objective;
  for (const Unknown& unknown : unknowns) {
    objective.centre.push_back(std::log(std::clamp(unknown.in(gpu), unknown.least, unknown.most)));
    objective.spread.push_back(unknown.spread);
    objective.least.push_back(std::log(unknown.least));
    objective.most.push_back(std::log(unknown.most));
  }
  return objective;
}

/// The CPU's time shows only where it exceeds the GPU's, so the search could not feel its way up to
/// it. It starts from the best of several.
Fitted fit_from(const fit::Objective& objective, const Vector& start) {
  const auto rated = [&](const Vector& at) {
    return Fitted{at, objective.loss(at, objective.log_ratios(at))};
  };
  const auto dispatch =
      std::ranges::find(unknowns, &software::dispatch, &Unknown::key) - unknowns.begin();
  Fitted best = rated(start);
  for (const double factor : {1.5, 2.2, 3.3, 5.0, 8.0}) {
    Vector moved = start;
    moved[dispatch] = objective.centre[dispatch] + std::log(factor);
    if (const Fitted other = rated(objective.within_bounds(moved)); other.loss < best.loss)
      best = other;
  }
  constexpr int most_steps = 12;
  return rated(fit::minimise(objective, best.parameters, most_steps));
}

void write_parameters(const Vector& parameters, Settings& profile) {
  for (std::size_t i = 0; i < unknowns.size(); ++i) {
    profile.set(unknowns[i].key->key, {unknowns[i].value_of(std::exp(parameters[i])), "calibrate"});
  }
}

/// An evenly spread part of a large table tells as much as all of it.
std::vector<StepPoint> sample_of(std::span<const StepPoint> points) {
  constexpr std::size_t most = 300;
  const std::size_t number = std::min(points.size(), most);
  std::vector<StepPoint> sample;
  sample.reserve(number);
  for (std::size_t i = 0; i < number; ++i) sample.push_back(points[i * points.size() / number]);
  return sample;
}

}  // namespace

StepCalibration calibrate_steps(const Cluster& cluster, std::span<const MeasuredStep> steps,
                                int workers, const std::function<void(const std::string&)>& say) {
  if (cluster.settings.given(keys::workload::tflops)) {
    cluster.settings.refuse(keys::workload::tflops,
                            "one flat rate leaves nothing to fit; remove it");
  }
  StepCalibration result;
  Calibration& calibration = result.calibration;
  say(fmt::format("simulating {}", counted(steps.size(), "step")));
  result.before = predict(cluster, steps, workers, calibration.warnings);
  const std::vector<StepPoint> sample = sample_of(result.before);
  StepModel model(cluster, sample);
  fit::Objective objective = objective_around(model.gpu());
  objective.log_ratios = [&model](const Vector& at) { return model.log_ratios(at); };
  Cluster fitted = cluster;
  Fitted best = fit_from(objective, objective.centre);
  Vector ratios = model.log_ratios(best.parameters);
  std::vector<std::string> undecided;
  for (const Trait& trait : traits) {
    if (cluster.settings.given(*trait.key)) continue;
    Settings changed = fitted.settings;
    changed.set(trait.key->key, {trait.other, "calibrate"});
    model.take_traits(changed);
    // In squared standard deviations. The errors of like rows are far from independent.
    const double least_gain = std::max(1.0, 0.05 * best.loss);
    if (model.log_ratios(best.parameters) == ratios) continue;
    const std::string name = fmt::format("{}={}", trait.key->key, to_text(trait.other));
    say("trying " + name);
    const Fitted other = fit_from(objective, best.parameters);
    if (std::abs(other.loss - best.loss) < least_gain) undecided.push_back(name);
    if (other.loss > best.loss - least_gain) continue;
    best = other;
    ratios = model.log_ratios(best.parameters);
    fitted.settings = changed;
    calibration.findings.push_back({trait.key->key, trait.other, "fits better than the default"});
  }
  if (!undecided.empty()) {
    calibration.warnings.push_back(
        fmt::format("these steps fit about as well with {}; give in the scenario what holds for "
                    "your framework, since larger runs can depend on it",
                    join(undecided, " or ")));
  }

  say("refining by simulation");
  write_parameters(best.parameters, fitted.settings);
  std::vector<MeasuredStep> sampled;
  sampled.reserve(sample.size());
  for (const StepPoint& point : sample) sampled.push_back(*point.measured);
  std::vector<std::string> known_warnings;
  model = StepModel(fitted, predict(fitted, sampled, workers, known_warnings));
  const Vector parameters = fit::minimise(objective, best.parameters, 6);
  write_parameters(parameters, fitted.settings);
  const std::vector<Vector> covariance = fit::covariance(objective, parameters);
  for (std::size_t i = 0; i < unknowns.size(); ++i) {
    const Unknown& unknown = unknowns[i];
    const double deviation = std::sqrt(covariance[i][i]);
    const bool is_open = deviation > 0.7 * unknown.spread;
    calibration.findings.push_back({unknown.key->key, fitted.settings.value_of(*unknown.key),
                                    is_open
                                        ? "hardly shows in these steps"
                                        : fmt::format("within {:.0f}%", std::ceil(100 * deviation)),
                                    is_open ? unknown.remedy : ""});
  }
  if (const std::optional<double> factor = model.activation_factor()) {
    fitted.settings.set(software::activation_factor.key, {*factor, "calibrate"});
    calibration.findings.push_back(
        {software::activation_factor.key, *factor, "from the peak memory"});
  }
  result.after = predict(fitted, steps, workers, known_warnings);
  calibration.profile = fitted.settings;
  return result;
}

}  // namespace collsim::steps
