// Reads Hugging Face's config.json.

#include "sim/importers/training/model_config.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/input/text_file.hpp"
#include "common/job/training_keys.hpp"

namespace collsim::training {
namespace {

namespace key = keys::workload;

using ConfigNames = std::initializer_list<const char*>;

class ModelConfig {
 public:
  explicit ModelConfig(const std::string& file) : file_(file) {
    constexpr int most_depth = 64;
    const auto limit_depth = [this](int depth, auto /*event*/, auto& /*parsed*/) {
      if (depth > most_depth) throw InputError(file_, "it is nested too deeply for a config.json");
      return true;
    };
    try {
      json_ = nlohmann::json::parse(InputFile{file, 16}.text(), limit_depth);
    } catch (const nlohmann::json::exception& error) {
      const std::string_view words = error.what();
      throw InputError(file, fmt::format("it is not JSON: {}", words.substr(words.find(' ') + 1)));
    }
    if (json_.is_object() && json_.contains("text_config") && json_["text_config"].is_object()) {
      const nlohmann::json text = json_["text_config"];
      json_.update(text);
    }
    if (const auto* type = find({"model_type"}); type != nullptr && type->is_string())
      type_ = *type;
    read_layers();
    read_attention();
    read_experts();
  }

  Settings keys;

 private:
  const nlohmann::json* find(ConfigNames names) const {
    for (const char* name : names) {
      if (const auto found = json_.find(name); found != json_.end() && !found->is_null())
        return &*found;
    }
    return nullptr;
  }

  /// 0 if it is absent.
  std::int64_t number(ConfigNames names) const {
    for (const char* name : names) {
      const nlohmann::json* value = find({name});
      if (value == nullptr) continue;
      const double given = value->is_number() ? value->get<double>() : -1;
      if (given >= 0 && given < 1e9 && given == std::floor(given)) return std::llround(given);
      if (value->is_string())
        throw InputError(file_, fmt::format("{} is text; write a number without quotes", name));
      throw InputError(file_, fmt::format("{} is not a count, as that of a model whose layers are "
                                          "alike; give the shape under workload.model",
                                          name));
    }
    return 0;
  }

  std::int64_t put(const Key<std::int64_t>& key, std::int64_t value) {
    try {
      if (value > 0) keys.set(key.key, {key.parse(std::to_string(value)), file_});
    } catch (const InputError& error) {
      throw InputError(file_, fmt::format("for {}: {}", key.key, error.what()));
    }
    return value;
  }

  std::int64_t required(const Key<std::int64_t>& key, ConfigNames names) {
    if (const std::int64_t value = put(key, number(names)); value > 0) return value;
    throw InputError(
        file_, fmt::format("it has no {}; name the config.json of a transformer", *names.begin()));
  }

  bool is_of(ConfigNames families) const {
    return std::ranges::any_of(families,
                               [this](const char* each) { return type_.starts_with(each); });
  }

  void read_layers() {
    required(key::layers, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
    const std::int64_t hidden = required(key::hidden, {"hidden_size", "n_embd", "d_model"});
    put(key::vocabulary, number({"vocab_size"}));
    const std::int64_t width =
        number({"intermediate_size_mlp", "intermediate_size", "n_inner", "ffn_dim"});
    put(key::ffn_hidden, width > 0 ? width : 4 * hidden);
    const bool has_two_matrices = type_ == "phi" || type_ == "falcon" || type_ == "nemotron" ||
                                  is_of({"gpt2", "gptj", "gpt_neo", "gpt_bigcode", "opt", "bloom",
                                         "mpt", "starcoder", "bert", "roberta"});
    if (!type_.empty()) keys.set(key::gated.key, {!has_two_matrices, file_});
    if (const auto* tied = find({"tie_word_embeddings"}); tied != nullptr && tied->is_boolean()) {
      keys.set(key::tied_embeddings.key, {tied->get<bool>(), file_});
    } else if (is_of({"gemma", "cohere"})) {
      keys.set(key::tied_embeddings.key, {true, file_});
    }
    const nlohmann::json* kinds = find({"layer_types", "layers_block_type"});
    const auto is_recurrent = [](const nlohmann::json& kind) {
      return kind == "linear_attention" || kind == "mamba";
    };
    if (find({"hybrid_override_pattern", "block_configs", "mamba_d_state",
              "full_attention_interval"}) != nullptr ||
        (kinds != nullptr && std::ranges::any_of(*kinds, is_recurrent))) {
      throw InputError(file_,
                       "its layers are not all a transformer's; give a shape that is near "
                       "under workload.model instead");
    }
  }

  void read_attention() {
    required(key::heads, {"num_attention_heads", "n_head", "n_heads"});
    const nlohmann::json* has_one = find({"multi_query"});
    const std::int64_t groups = number({"num_key_value_heads", "num_kv_heads"});
    put(key::kv_heads, groups == 0 && has_one != nullptr && *has_one == true ? 1 : groups);
    if (put(key::kv_rank, number({"kv_lora_rank"})) == 0) {
      put(key::head_size, number({"head_dim"}));
      return;
    }
    put(key::query_rank, number({"q_lora_rank"}));
    put(key::head_size, number({"v_head_dim", "qk_nope_head_dim"}));
    put(key::rope_size, number({"qk_rope_head_dim"}));
  }

  void read_experts() {
    const std::int64_t experts = number({"num_local_experts", "num_experts", "n_routed_experts"});
    put(key::experts, std::max<std::int64_t>(experts, 1));
    if (experts < 2) return;
    required(key::active_experts,
             {"num_experts_per_tok", "experts_per_token", "top_k_experts", "moe_top_k"});
    const std::int64_t width =
        required(key::expert_hidden, {"moe_intermediate_size", "intermediate_size"});
    const std::int64_t listed = number({"n_shared_experts", "num_shared_experts"});
    const std::int64_t by_width =
        (number({"shared_expert_intermediate_size"}) + (width / 2)) / width;
    put(key::shared_experts, is_of({"llama4"}) ? 1 : std::max(listed, by_width));
    const std::int64_t layers = keys[key::layers];
    const std::int64_t step = number({"decoder_sparse_step", "interleave_moe_layer_step"});
    put(key::dense_layers,
        std::max(number({"first_k_dense_replace"}), step > 1 ? layers - (layers / step) : 0));
  }

  std::string file_;
  nlohmann::json json_;
  std::string type_;
};

}  // namespace

Settings with_model_config(Settings settings) {
  if (!settings.given(key::config)) return settings;
  // Read once, so that all the points of a sweep have the same model.
  static std::map<std::string, Settings> known;
  const std::string file = settings[key::config];
  if (!known.contains(file)) known[file] = ModelConfig(key::config.existing_in(settings)).keys;
  for (const auto& [name, assignment] : known[file].assignments()) {
    if (!settings.assignments().contains(name)) settings.set(name, assignment);
  }
  return settings;
}

}  // namespace collsim::training
