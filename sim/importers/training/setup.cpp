#include "sim/importers/training/setup.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/job/training_keys.hpp"

namespace collsim::training {
namespace {

namespace key = keys::workload;

int count_or(const Settings& settings, const Key<std::int64_t>& count, int otherwise) {
  return static_cast<int>(settings.find(count).value_or(otherwise));
}

void check_division(const Settings& settings, const Layout& layout, const Shape& shape) {
  if (layout.copies() % layout.expert != 0) {
    settings.refuse(key::expert, fmt::format("it must divide the {} replicas", layout.copies()));
  }
  if (shape.experts % layout.expert != 0) {
    settings.refuse(key::expert,
                    fmt::format("{} ranks cannot share {} experts evenly; use a divisor",
                                layout.expert, shape.experts));
  }
  if (shape.knows_heads && std::fmod(shape.heads, layout.tensor) != 0) {
    settings.refuse(key::tensor, fmt::format("it must divide the {} heads", shape.heads));
  }
  if (std::fmod(shape.sequence, layout.context) != 0) {
    settings.refuse(key::context, fmt::format("it must divide the sequence of {}", shape.sequence));
  }
  if (layout.stages == 1 && layout.virtual_stages > 1) {
    settings.refuse(key::virtual_stages, "one stage cannot be interleaved; add a pipeline");
  }
  // The embeddings and the head can each be a chunk.
  if (layout.chunks() > shape.layers + (shape.vocabulary > 0 ? 2 : 0)) {
    settings.refuse(layout.virtual_stages > 1 ? key::virtual_stages : key::pipeline,
                    fmt::format("the model has only {} layers for {} chunks; use fewer",
                                shape.layers, layout.chunks()));
  }
}

}  // namespace

Layout::Layout(const Settings& settings, int ranks, const Shape& shape)
    : tensor(count_or(settings, key::tensor, 1)),
      context(count_or(settings, key::context, 1)),
      stages(count_or(settings, key::pipeline, 1)),
      virtual_stages(count_or(settings, key::virtual_stages, 1)),
      expert(count_or(settings, key::expert, 1)),
      data(ranks / tensor / context / stages),
      micro_batch(count_or(settings, key::micro_batch, 1)),
      zero(count_or(settings, key::zero,
                    settings.find(key::sharded_optimizer).value_or(false) ? 1 : 0)),
      is_sequence_parallel(tensor > 1 && settings.find(key::sequence_parallel).value_or(false)) {
  if (settings.given(key::recompute))
    recompute = static_cast<Recompute>(settings.index_of(key::recompute.key));
  if (data * tensor * context * stages != ranks) {
    const Key<std::int64_t>& other = context > 1 ? key::context : key::pipeline;
    settings.refuse(tensor > 1 ? key::tensor : other,
                    fmt::format("{} ranks make no whole number of replicas of {}; change "
                                "job.ranks or the parallelism",
                                ranks, 1LL * tensor * context * stages));
  }
  check_division(settings, *this, shape);
  const std::int64_t at_once = 1LL * data * micro_batch;
  const std::int64_t batch =
      settings.find(key::batch).value_or(at_once * (stages > 1 ? 4 * stages : 1));
  if (batch % at_once != 0) {
    settings.refuse(key::batch,
                    fmt::format("{} replicas compute {} sequences at once; use a multiple of "
                                "that, such as {}",
                                data, at_once, (batch / at_once + 1) * at_once));
  }
  micro_batches = static_cast<int>(batch / at_once);
  constexpr std::int64_t most_passes = 2'000'000;
  if (2LL * micro_batches * chunks() > most_passes) {
    settings.refuse(key::batch, fmt::format("a step would have over {} passes; use larger "
                                            "micro-batches, or fewer stages",
                                            most_passes));
  }
}

Overlaps::Overlaps(const Settings& settings)
    : gradients(settings.find(key::overlap).value_or(true)),
      context(gradients),
      tensor(settings.find(key::tensor_overlap).value_or(false)),
      experts(settings.find(key::expert_overlap).value_or(false)),
      parameters(settings.find(key::zero) == 2 ||
                 settings.find(key::parameter_overlap).value_or(false)) {}

Setup::Setup(const Settings& settings, int ranks, const HostSpec& host)
    : shape(settings),
      layout(settings, ranks, shape),
      gpu(settings, host),
      overlaps(settings),
      bucket(settings.find(key::bucket)),
      update(settings.find(key::update)),
      is_fp8(settings.find(key::precision) == "fp8"),
      activation(element_size_of(settings.find(key::activation_type).value_or("bfloat16"))),
      gradient(element_size_of(settings.find(key::gradient_type).value_or("float32"))),
      prefetch(count_or(settings, key::prefetch, 1)),
      expert_imbalance(settings.find(key::expert_imbalance).value_or(1)),
      token_copies(count_or(settings, key::token_copies, shape.active_experts)) {
  if (token_copies > shape.active_experts) {
    settings.refuse(
        key::token_copies,
        fmt::format("a token visits only {} experts; use at most that many", shape.active_experts));
  }
  if (settings.given(key::tflops)) flat_rate = 1e12 * settings[key::tflops];
  if (is_fp8 && !gpu.has_fp8)
    settings.refuse(key::precision, "GPUs before Hopper have no fp8; use bf16");
  if (expert_imbalance > layout.expert) {
    settings.refuse(key::expert_imbalance,
                    fmt::format("a rank gets at most the tokens of its group of {}; lower it, or "
                                "raise workload.parallelism.expert",
                                layout.expert));
  }
}

/// Layers that are left over go to the chunks in the middle first, since the outer two have the
/// embeddings and the head, and last of all to the head's.
std::vector<Units> Setup::units_of(int chunk) const {
  const int chunks = layout.chunks();
  const int spare = shape.layers % chunks;
  const int first_longer = spare < chunks - 1 ? 1 : 0;
  const auto start = [&](int index) {
    return (index * (shape.layers / chunks)) + std::clamp(index - first_longer, 0, spare);
  };
  const int first = start(chunk);
  const int end = start(chunk + 1);
  const int dense_end = shape.experts > 1 ? std::clamp(shape.dense_layers, first, end) : end;
  std::vector<Units> units;
  if (chunk == 0 && shape.vocabulary > 0) units.push_back({Unit::embedding, 1});
  if (dense_end > first) units.push_back({Unit::dense_layer, dense_end - first});
  if (end > dense_end) units.push_back({Unit::expert_layer, end - dense_end});
  if (chunk == chunks - 1 && shape.vocabulary > 0) units.push_back({Unit::head, 1});
  return units;
}

Weights Setup::weights_of(Unit unit) const {
  // Tied embeddings are held twice if they are on two stages.
  if (unit == Unit::head && shape.is_tied && layout.stages == 1) return {};
  if (unit == Unit::head || unit == Unit::embedding)
    return {shape.embedding_parameters() / layout.tensor};
  const Weights whole = shape.feed_forward_parameters(unit == Unit::expert_layer);
  return attention_weights() +
         (Weights{whole.dense, whole.routed / layout.expert} * (1.0 / layout.tensor));
}

Weights Setup::weights_of_stage(int stage) const {
  Weights sum;
  for (int chunk = stage; chunk < layout.chunks(); chunk += layout.stages) {
    for (const auto [unit, number] : units_of(chunk)) sum = sum + (weights_of(unit) * number);
  }
  return sum;
}

double Setup::share_from(int zero, Weights weights) const {
  if (layout.zero < zero) return weights.all();
  return (weights.dense / layout.copies()) + (weights.routed / layout.expert_copies());
}

/// The defaults are those of PyTorch's DDP, and of Megatron-LM's distributed optimizer.
Count Setup::bucket_elements() const {
  const Bytes usual =
      layout.zero == 0 ? Bytes{25 << 20} : gradient * (1'000'000LL * std::max(40, layout.copies()));
  return bucket.value_or(usual).count / gradient.count;
}

double Setup::key_value_width() const {
  return shape.key_value_width() /
         (shape.knows_heads ? std::min<double>(layout.tensor, shape.kv_heads) : layout.tensor);
}

}  // namespace collsim::training
