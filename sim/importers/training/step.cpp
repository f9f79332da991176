#include "sim/importers/training/step.hpp"

#include <fmt/format.h>

#include <cmath>

#include "sim/importers/training/memory.hpp"
#include "sim/importers/training/stage.hpp"

namespace collsim::training {
namespace {

int ranks_of(const Layout& layout) {
  return layout.tensor * layout.copies() * layout.stages;
}

double tokens_of_step(const Setup& setup) {
  return setup.shape.sequence * setup.layout.micro_batch * setup.layout.micro_batches *
         setup.layout.data;
}

double seconds_at(const Setup& setup, double rate) {
  return tokens_of_step(setup) * setup.shape.operations_per_token() / ranks_of(setup.layout) / rate;
}

std::vector<std::string> facts_of(const Setup& setup) {
  const Shape& shape = setup.shape;
  const Layout& layout = setup.layout;
  const std::string active =
      shape.experts > 1 ? fmt::format(" ({} active)", parameter_text(shape.active_parameters()))
                        : "";
  std::vector<std::string> facts{
      fmt::format("{} parameters{} in {} layers of {:.0f}", parameter_text(shape.parameters()),
                  active, shape.layers, shape.hidden),
      fmt::format("sequences of {:.0f}", shape.sequence), fmt::format("{} data", layout.data)};
  for (const auto& [number, what] :
       {std::pair(layout.tensor, "tensor"), std::pair(layout.context, "context"),
        std::pair(layout.stages, "pipeline"), std::pair(layout.virtual_stages, "virtual stages"),
        std::pair(layout.expert, "expert"), std::pair(layout.micro_batches, "micro-batches")}) {
    if (number > 1) facts.push_back(fmt::format("{} {}", number, what));
  }
  if (layout.zero > 0) facts.push_back(fmt::format("ZeRO {}", layout.zero));
  if (setup.flat_rate) facts.push_back(fmt::format("{:g} TFLOP/s", *setup.flat_rate / 1e12));
  return facts;
}

}  // namespace

JobGraph build_step(const Setup& setup, const Origin& origin) {
  const Layout& layout = setup.layout;
  const double visits = setup.tokens() * setup.shape.active_experts * setup.expert_imbalance;
  const double widest = std::max(setup.shape.hidden, layout.context * setup.key_value_width());
  const double slowest =
      setup.gpu.peak * std::min(setup.gpu.matmul_efficiency, setup.gpu.attention_efficiency);
  if (seconds_at(setup, setup.flat_rate.value_or(slowest)) > 86400 ||
      visits * widest * setup.activation.real() > Bytes{Count{4} << 40}.real()) {
    throw Conflict(origin,
                   "workload: a step would compute for over a day, or a call exceed 4TiB; check "
                   "the batch, the sequence and workload.tflops");
  }
  const std::vector<int> everyone = first_ranks(ranks_of(layout));
  StepBuilder builder(ranks_of(layout), layout.stages, origin);
  const Traffic traffic(setup, builder);
  const std::size_t width = everyone.size() / layout.stages;
  for (int stage = 0; stage < layout.stages; ++stage) {
    builder.begin_role(std::span(everyone).subspan(stage * width, width));
    add_stage(setup, traffic, stage, builder);
    builder.end_role();
  }
  if (!setup.flat_rate) builder.graph.interference = setup.gpu.interference;
  return builder.finish();
}

JobGraph read_step(const Settings& settings, int ranks, const HostSpec& host) {
  const Origin& origin = settings.assignments().lower_bound("workload.model.")->second.origin;
  Setup setup(settings, ranks, host);
  const Fitting fitting = fit_into_memory(settings, setup);
  JobGraph graph =
      fitting.refusal ? StepBuilder(ranks, 1, origin).finish() : build_step(setup, origin);
  graph.facts = facts_of(setup);
  graph.training = {.tokens = tokens_of_step(setup),
                    .ideal_seconds = seconds_at(setup, setup.gpu.peak),
                    .peak_memory = {std::llround(std::min(fitting.memory.total(), 1e18))},
                    .to_fit = fitting.taken,
                    .refusal = fitting.refusal,
                    .has_pipeline = setup.layout.stages > 1};
  return graph;
}

}  // namespace collsim::training
