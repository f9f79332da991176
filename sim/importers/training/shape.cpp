#include "sim/importers/training/shape.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/job/training_keys.hpp"
#include "sim/importers/training/model_config.hpp"

namespace collsim::training {
namespace {

namespace key = keys::workload;

double width_or(const Settings& settings, const Key<std::int64_t>& width, double otherwise) {
  const std::optional<std::int64_t> given = settings.find(width);
  return given ? static_cast<double>(*given) : otherwise;
}

}  // namespace

std::string parameter_text(double count) {
  const int thousands = std::clamp(static_cast<int>(std::log10(count * 1.001) / 3), 1, 4);
  return fmt::format("{:.4g}{}", count / std::pow(1000, thousands),
                     std::string_view("kMBT")[thousands - 1]);
}

Shape::Shape(const Settings& scenario) {
  const Settings settings = with_model_config(scenario);
  std::optional<double> size;
  if (settings.given(key::parameters)) size = parse_parameter_count(settings[key::parameters]);
  sequence = width_or(settings, key::sequence, 2048);
  vocabulary = width_or(settings, key::vocabulary, 0);
  experts = static_cast<int>(width_or(settings, key::experts, width_or(settings, key::expert, 1)));
  read_depth_and_width(settings, size);
  read_attention(settings);
  ffn_hidden = width_or(settings, key::ffn_hidden, 4 * hidden);
  expert_hidden = width_or(settings, key::expert_hidden, ffn_hidden);
  is_gated = settings.find(key::gated).value_or(ffn_hidden != 4 * hidden);
  is_tied = settings.find(key::tied_embeddings).value_or(!is_gated);
  shared_experts = static_cast<int>(width_or(settings, key::shared_experts, 0));
  dense_layers = static_cast<int>(width_or(settings, key::dense_layers, 0));
  if (dense_layers > 0 && dense_layers >= layers) {
    settings.refuse(key::dense_layers,
                    fmt::format("the model has only {} layers; use fewer", layers));
  }
  if (size) {
    const bool has_width = settings.given(key::ffn_hidden) || settings.given(key::expert_hidden);
    has_width ? match_size(settings, *size) : fill_widths(settings, *size);
  }
  read_experts(settings);
}

void Shape::read_depth_and_width(const Settings& settings, std::optional<double> size) {
  hidden = width_or(settings, key::hidden, 0);
  layers = static_cast<int>(width_or(settings, key::layers, 0));
  if (hidden > 0 && layers > 0) return;
  if (!size) {
    throw InputError(settings.assignments().lower_bound("workload.model.")->second.origin,
                     "workload.model: its size is open; add config, layers and hidden, or "
                     "parameters such as 7B");
  }
  // As in GPT: attention has 4 * hidden^2 parameters a layer, an expert twice that, and the width
  // is 128 for each layer.
  const double in_attention = *size / (1 + (2 * experts));
  const double depth =
      hidden > 0 ? in_attention / (4 * hidden * hidden) : std::cbrt(in_attention / (4 * 128 * 128));
  const double chunks =
      width_or(settings, key::pipeline, 1) * width_or(settings, key::virtual_stages, 1);
  if (layers == 0) layers = static_cast<int>(std::min(std::max(std::round(depth), chunks), 1e4));
  if (hidden == 0) hidden = std::ceil(std::sqrt(in_attention / (4 * layers)));
}

void Shape::read_attention(const Settings& settings) {
  knows_heads = settings.given(key::heads);
  heads =
      width_or(settings, key::heads, std::ceil(hidden / width_or(settings, key::head_size, 128)));
  kv_heads = width_or(settings, key::kv_heads, heads);
  head_size = width_or(settings, key::head_size, hidden / heads);
  kv_rank = width_or(settings, key::kv_rank, 0);
  query_rank = width_or(settings, key::query_rank, 0);
  rope_size = width_or(settings, key::rope_size, 0);
  if (kv_heads > heads) {
    settings.refuse(key::kv_heads,
                    fmt::format("there are only {} heads; use at most that many", heads));
  }
  for (const Key<std::int64_t>* latent : {&key::query_rank, &key::rope_size}) {
    if (kv_rank == 0 && settings.given(*latent)) {
      settings.refuse(*latent, "it belongs to latent attention; add workload.model.kv_rank");
    }
  }
}

void Shape::read_experts(const Settings& settings) {
  active_experts = static_cast<int>(width_or(settings, key::active_experts, std::min(2, experts)));
  if (active_experts > experts) {
    settings.refuse(key::active_experts,
                    fmt::format("a layer has only {}; raise workload.model.experts", experts));
  }
  for (const Key<std::int64_t>* each :
       {&key::expert_hidden, &key::shared_experts, &key::dense_layers}) {
    if (experts == 1 && width_or(settings, *each, 0) > 0) {
      settings.refuse(*each, "the model has no experts; add workload.model.experts");
    }
  }
}

/// The feed-forward parts get what attention and the embeddings leave.
void Shape::fill_widths(const Settings& settings, double size) {
  const double in_layers = size - (embedding_parameters() * (is_tied ? 1 : 2));
  if (in_layers <= 0) {
    settings.refuse(key::parameters, "the embeddings alone have more; raise it, or remove it");
  }
  // A size that is too small for its width narrows attention too.
  const double most_in_attention = in_layers / layers / 2;
  if (attention_parameters() > most_in_attention && kv_rank == 0) {
    head_size *= most_in_attention / attention_parameters();
  }
  const double rest = in_layers - (layers * attention_parameters());
  if (rest <= 0)
    settings.refuse(key::parameters, "attention alone has more; raise it, or remove it");
  ffn_hidden = expert_hidden = 1;
  ffn_hidden = expert_hidden =
      rest / (layer_parameters().all() - (layers * attention_parameters()));
}

/// The size settles what the keys leave open: gating, tied embeddings, and the number of experts.
void Shape::match_size(const Settings& settings, double size) {
  const auto misfit = [size](const Shape& shape) {
    return std::abs(shape.parameters() / size - 1);
  };
  constexpr double most_misfit = 0.25;
  const Shape guess = *this;
  for (const bool flips_tying : {false, true}) {
    for (const bool flips_gating : {false, true}) {
      Shape other = guess;
      other.is_gated = settings.find(key::gated).value_or(guess.is_gated != flips_gating);
      other.is_tied = settings.find(key::tied_embeddings).value_or(guess.is_tied != flips_tying);
      // A rounded size says nothing about a difference this small.
      if (misfit(other) < misfit(*this) - 0.005) *this = other;
    }
  }
  if (misfit(*this) > most_misfit && !settings.given(key::experts)) {
    *this = guess;
    experts = 2;
    const double each = layer_parameters().routed / 2;
    experts =
        static_cast<int>(std::clamp(2 + std::round((size - parameters()) / each), 1.0, 4096.0));
  }
  if (misfit(*this) > most_misfit) {
    settings.refuse(key::parameters,
                    fmt::format("the shape has {}; correct one of them, or remove this key",
                                parameter_text(guess.parameters())));
  }
}

std::vector<Matrix> Shape::projections() const {
  if (kv_rank == 0) return {{hidden, query_width() + key_value_width()}};
  std::vector<Matrix> all{{hidden, kv_rank + rope_size + query_rank},
                          {kv_rank, kv_heads * 2 * head_size}};
  all.push_back({query_rank > 0 ? query_rank : hidden, query_width()});
  return all;
}

double Shape::attention_parameters() const {
  double sum = value_width() * hidden;
  for (const Matrix& matrix : projections()) sum += matrix.inputs * matrix.outputs;
  return sum;
}

Weights Shape::feed_forward_parameters(bool with_experts) const {
  return Weights{common_width(with_experts), with_experts ? experts * expert_hidden : 0} *
         (matrices() * hidden);
}

Weights Shape::layer_parameters() const {
  const int sparse = experts > 1 ? layers - dense_layers : 0;
  return Weights{layers * attention_parameters()} + (feed_forward_parameters(true) * sparse) +
         (feed_forward_parameters(false) * (layers - sparse));
}

double Shape::parameters() const {
  return layer_parameters().all() + (embedding_parameters() * (is_tied ? 1 : 2));
}

double Shape::active_parameters() const {
  return parameters() - (layer_parameters().routed * (experts - active_experts) / experts);
}

double Shape::operations_per_token() const {
  // Looking an embedding up is no arithmetic.
  const double multiplied = active_parameters() - (is_tied ? 0 : embedding_parameters());
  return 6 * (multiplied + (layers * sequence * (query_width() + value_width())));
}

}  // namespace collsim::training
