// These keys have no fallbacks, since most depend on host.gpu. docs/training.md lists the figures.

#include "sim/importers/training/gpu.hpp"

#include <array>

namespace collsim {
namespace {

Declaration software_share(const std::string& name, std::string help, std::string when_absent,
                           std::string min = "0.01") {
  return {.key = "host.training." + name,
          .kind = Kind::share,
          .help = std::move(help),
          .when_absent = std::move(when_absent),
          .min = std::move(min),
          .max = "1"};
}

Declaration software_time(const std::string& name, std::string help, std::string when_absent) {
  return {.key = "host.training." + name,
          .kind = Kind::time,
          .help = std::move(help),
          .when_absent = std::move(when_absent),
          .max = "100s"};
}

const Key<double> gpu_tflops{{.key = "host.gpu_tflops",
                              .kind = Kind::number,
                              .help = "A GPU's dense 16-bit peak, in TFLOP/s.",
                              .when_absent = "by host.gpu",
                              .min = "0.001",
                              .max = "1e6"}};

struct GenerationFigures {
  double tflops;
  double gigabytes_per_second;
  int multiprocessors;
  std::int64_t gib;
  double matmul_efficiency;
  double attention_efficiency;
};

/// In the order of GpuGeneration. Hosts without a GPU compute like Hopper.
constexpr std::array<GenerationFigures, 5> generation_figures{{{989, 2750, 132, 0, 0.72, 0.45},
                                                               {125, 750, 80, 32, 0.8, 0.35},
                                                               {312, 1280, 108, 80, 0.8, 0.5},
                                                               {989, 2750, 132, 80, 0.72, 0.45},
                                                               {2250, 6560, 148, 179, 0.65, 0.4}}};

}  // namespace

const Key<Bytes> keys::gpu_memory{
    {.key = "host.gpu_memory",
     .kind = Kind::size,
     .help = "Of one GPU. A model's layout that needs more is inapplicable.",
     .when_absent = "by host.gpu; unlimited without one",
     .min = "1B"}};

namespace keys::software {
const Key<double> matmul_efficiency{software_share(
    "matmul_efficiency", "The share of the GPU's peak at which a large matrix product runs.",
    "by host.gpu")};
const Key<double> attention_efficiency{
    software_share("attention_efficiency",
                   "The same for the scores that fused attention does not mask.", "by host.gpu")};
const Key<double> memory_efficiency{
    {.key = "host.training.memory_efficiency",
     .kind = Kind::number,
     .help = "The rate of norms, activation functions, the loss and the optimizer, over "
             "host.gpu_bandwidth. Fused kernels can exceed 1.",
     .when_absent = "0.8",
     .min = "0.01",
     .max = "10"}};
const Key<double> activation_factor{
    {.key = "host.training.activation_factor",
     .kind = Kind::number,
     .help = "The memory that the framework takes for activations, over our count.",
     .when_absent = "1",
     .min = "0.1",
     .max = "10"}};
const Key<double> interference{software_share(
    "interference", "The share of its time that compute loses while a collective runs beside it.",
    "0.15", "0")};
const Key<Time> dispatch{software_time(
    "dispatch", "The framework's CPU time for each kernel or call. The GPU idles if it is faster.",
    "30us")};
const Key<Time> call_overhead{software_time(
    "call_overhead", "What the GPU idles around each call that it waits for, as between streams.",
    "10us")};
const Key<Time> step_overhead{software_time(
    "step_overhead", "What the framework adds to each step, as for data and logging.", "5ms")};
const Key<bool> fused_attention{
    {.key = "host.training.fused_attention",
     .kind = Kind::flag,
     .help = "Attention is one kernel that stores no scores, as FlashAttention is.",
     .when_absent = "true"}};
const Key<bool> padded_vocabulary{
    {.key = "host.training.padded_vocabulary",
     .kind = Kind::flag,
     .help = "The vocabulary is padded to a multiple of 8, as the fast matrix kernels need.",
     .when_absent = "true"}};
const Key<bool> late_allreduce{
    {.key = "host.training.late_allreduce",
     .kind = Kind::flag,
     .help = "ZeRO 1 allreduces all gradients after the backward pass, as nanotron's does.",
     .when_absent = "false"}};
}  // namespace keys::software

training::Gpu::Gpu(const Settings& settings, const HostSpec& host) {
  namespace own = keys::software;
  const GpuGeneration generation = host.costs.generation;
  const GenerationFigures& usual = generation_figures.at(static_cast<int>(generation));
  peak = 1e12 * settings.find(gpu_tflops).value_or(usual.tflops);
  bandwidth = settings.find<Rate>("host.gpu_bandwidth")
                  .value_or(Rate{1e9 * usual.gigabytes_per_second})
                  .bytes_per_second;
  multiprocessors = usual.multiprocessors;
  has_fp8 = generation != GpuGeneration::volta && generation != GpuGeneration::ampere;
  memory = settings.find(keys::gpu_memory);
  is_real = host.costs.has_gpus();
  if (!memory && is_real) memory = Bytes{usual.gib << 30};
  matmul_efficiency = settings.find(own::matmul_efficiency).value_or(usual.matmul_efficiency);
  attention_efficiency =
      settings.find(own::attention_efficiency).value_or(usual.attention_efficiency);
  memory_efficiency = settings.find(own::memory_efficiency).value_or(0.8);
  interference = settings.find(own::interference).value_or(0.15);
  dispatch = settings.find(own::dispatch).value_or(Time::from_us(30));
  call_overhead = settings.find(own::call_overhead).value_or(Time::from_us(10));
  step_overhead = settings.find(own::step_overhead).value_or(Time::from_us(5000));
  activation_factor = settings.find(own::activation_factor).value_or(1);
  pads_vocabulary = settings.find(own::padded_vocabulary).value_or(true);
  allreduces_late = settings.find(own::late_allreduce).value_or(false);
  fuses_attention = settings.find(own::fused_attention).value_or(true);
}

}  // namespace collsim
