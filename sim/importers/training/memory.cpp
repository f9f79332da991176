#include "sim/importers/training/memory.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/job/training_keys.hpp"
#include "sim/importers/training/schedule.hpp"

namespace collsim::training {
namespace {

namespace key = keys::workload;

/// Adam's two moments and the weights, in 32 bits.
constexpr double optimizer_bytes = 12;
/// The logits, their copy in 32 bits, and their gradient.
constexpr double logit_bytes = 8;
/// CUDA's context, NCCL's buffers and the libraries' workspaces.
constexpr double runtime_bytes = 1.5 * (1 << 30);

/// What a forward pass through the unit keeps for the backward one. For a GPT layer it is the count
/// of Korthikanti et al. (2022), without the masks of its two dropouts on the residual path.
double kept_bytes(const Setup& setup, Unit unit, Recompute recompute) {
  const Shape& shape = setup.shape;
  const double element = setup.activation.real();
  const double split_tokens = setup.tokens() / setup.layout.tensor;
  const double input = setup.own_tokens() * shape.hidden * element;
  if (unit == Unit::embedding) return 0;
  if (unit == Unit::head) return (2 * input) + (split_tokens * shape.vocabulary * logit_bytes);
  if (recompute == Recompute::full) return input;

  // The outputs of norms and of activation functions are the inputs of matrix products.
  const bool keeps_outputs = recompute == Recompute::none || !setup.gpu.fuses_attention;
  const double output_share = !keeps_outputs ? 0 : (setup.is_fp8 ? 1 : element) / element;
  const bool with_experts = unit == Unit::expert_layer;
  const double visits = with_experts ? shape.active_experts * setup.expert_imbalance : 0;
  const double inner = shape.common_width(with_experts) + (visits * shape.expert_hidden);
  // A gate keeps its two inputs, and the activation of one of them until it has been multiplied.
  const double inner_copies = shape.is_gated ? 2 + (keeps_outputs ? 1 : 0) : 1;
  // Latent attention can make its queries, keys and values again from little.
  const double head_share = keeps_outputs || shape.kv_rank == 0 ? 1 : 0;
  const double split_width = (head_share * shape.query_width()) + shape.value_width() +
                             (inner * (inner_copies + output_share)) +
                             (visits * shape.hidden * (setup.is_fp8 ? 0.5 : 1));
  double bytes = (2 * (1 + output_share) * input) + (split_tokens * split_width * element) +
                 (head_share * setup.tokens() * setup.key_value_width() * element) +
                 (setup.own_tokens() * (shape.kv_rank + shape.query_rank) * element);
  if (!setup.gpu.fuses_attention && recompute == Recompute::none) {
    // Before and after their dropout, and its mask.
    bytes += split_tokens * shape.heads * shape.sequence * ((2 * element) + 1);
  }
  return bytes;
}

Memory memory_of_stage(const Setup& setup, int stage) {
  const Layout& layout = setup.layout;
  std::vector<double> of_chunks(layout.virtual_stages);
  double recomputed = 0;
  double largest_unit = 0;
  for (int own = 0; own < layout.virtual_stages; ++own) {
    for (const auto [unit, number] : setup.units_of(stage + (own * layout.stages))) {
      const double kept = kept_bytes(setup, unit, layout.recompute);
      of_chunks[own] += number * kept;
      recomputed = std::max(recomputed, kept_bytes(setup, unit, Recompute::none) - kept);
      largest_unit = std::max(largest_unit, setup.weights_of(unit).all());
    }
  }
  double held = 0;
  double most_held = 0;
  // The peak is reached before the third group of micro-batches ends.
  for (const Pass& pass : schedule_of(layout, stage, 3)) {
    held += of_chunks[pass.chunk / layout.stages] * (pass.direction == forward ? 1 : -1);
    most_held = std::max(most_held, held);
  }

  const Weights weights = setup.weights_of_stage(stage);
  // Under ZeRO 3 a rank's own weights are the optimizer's.
  const double whole = layout.zero == 3
                           ? std::min(weights.all(), (1 + setup.prefetch) * largest_unit)
                           : weights.all();
  // A unit's new gradient is whole until it has been cast and added to the rest.
  const double new_gradient = largest_unit * (setup.activation + setup.gradient).real();
  return {.weights = whole * setup.activation.real(),
          .gradients = setup.share_from(2, weights) * setup.gradient.real(),
          .optimizer = setup.share_from(1, weights) * optimizer_bytes,
          .activations = (most_held + recomputed) * setup.gpu.activation_factor,
          .workspace = new_gradient + (setup.gpu.is_real ? runtime_bytes : 0)};
}

bool fits(const Setup& setup, const Memory& memory) {
  return !setup.gpu.memory || memory.total() <= setup.gpu.memory->real();
}

std::string gib(double bytes) {
  return fmt::format("{:.1f}", bytes / (1 << 30));
}

/// From the cheapest to the thriftiest. ZeRO 3 is another kind of parallelism, so it is taken only
/// where the scenario names none.
std::vector<Layout> ways_to_fit(const Settings& settings, const Layout& given) {
  const bool zero_is_open =
      !settings.given(key::zero) && !settings.given(key::sharded_optimizer) && given.copies() > 1;
  std::vector<Layout> ways{given};
  const auto add = [&](bool is_open, auto Layout::* member, auto value) {
    if (!is_open) return;
    ways.push_back(ways.back());
    ways.back().*member = value;
  };
  add(zero_is_open, &Layout::zero, 1);
  add(!settings.given(key::sequence_parallel) && given.tensor > 1, &Layout::is_sequence_parallel,
      true);
  add(zero_is_open && !has_section(settings, "workload.parallelism"), &Layout::zero, 3);
  add(!settings.given(key::recompute), &Layout::recompute, Recompute::selective);
  const bool can_shorten = group_size(given, 0) > given.stages;
  // A short group takes about as long as a whole one, and full recomputation adds a third.
  const int empty_places = given.stages - (given.micro_batches % given.stages);
  Layout recomputing = ways.back();
  recomputing.recompute = Recompute::full;
  add(can_shorten && 3 * empty_places < given.micro_batches, &Layout::has_short_group, true);
  if (!settings.given(key::recompute)) ways.push_back(recomputing);
  add(can_shorten, &Layout::has_short_group, true);
  return ways;
}

}  // namespace

Memory peak_memory(const Setup& setup) {
  Memory fullest;
  for (int stage = 0; stage < setup.layout.stages; ++stage) {
    const Memory memory = memory_of_stage(setup, stage);
    if (memory.total() > fullest.total()) fullest = memory;
  }
  return fullest;
}

Fitting fit_into_memory(const Settings& settings, Setup& setup) {
  const Layout given = setup.layout;
  Memory memory;
  for (const Layout& way : ways_to_fit(settings, given)) {
    setup.layout = way;
    memory = peak_memory(setup);
    if (fits(setup, memory)) break;
  }
  const Layout& layout = setup.layout;
  std::vector<std::string> taken;
  if (layout.zero != given.zero) taken.push_back(fmt::format("zero={}", layout.zero));
  if (layout.is_sequence_parallel != given.is_sequence_parallel)
    taken.emplace_back("sequence_parallel=true");
  if (layout.recompute != given.recompute) {
    taken.push_back("recompute=" +
                    key::recompute.option_names()[static_cast<int>(layout.recompute)]);
  }
  if (layout.has_short_group) taken.emplace_back("short-group");
  Fitting fitting{memory, join(taken, " "), {}};
  if (fits(setup, memory)) return fitting;
  fitting.refusal = fmt::format(
      "it needs {} GiB of memory on a GPU of {} GiB{}: weights {}, gradients {}, optimizer {}, "
      "activations {}, workspace {}",
      gib(memory.total()), gib(setup.gpu.memory.value_or(Bytes{}).real()),
      taken.empty() ? "" : ", even with " + fitting.taken, gib(memory.weights),
      gib(memory.gradients), gib(memory.optimizer), gib(memory.activations), gib(memory.workspace));
  return fitting;
}

}  // namespace collsim::training
