#include "common/scenario.hpp"
#include "sim/importers/training/shape.hpp"
#include "tests/sim/workloads/small_fabric.hpp"
#include "tests/support/process.hpp"

namespace collsim::small_fabric::shape_test {
namespace {

training::Shape shape_of(const Overrides& overrides) {
  return training::Shape(make_scenario(overrides).point(0));
}

training::Shape configured(const std::string& json, const Overrides& more = {}) {
  const TemporaryFolder folder;
  return shape_of(Overrides{"workload.model.config=" + folder.write("config.json", json)} + more);
}

const std::string llama =
    R"({"model_type": "llama", "num_hidden_layers": 80, "hidden_size": 8192, "intermediate_size": 28672,
  "num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 128256, "tie_word_embeddings": false})";

TEST(ModelShape, ConfigsGiveThePublishedCounts) {
  for (
      const auto& [json, total, active] : std::vector<std::tuple<std::string, double, double>>{
          {llama, 70.55, 70.55},
          {R"({"model_type": "qwen3", "num_hidden_layers": 64, "hidden_size": 5120, "intermediate_size": 25600, "head_dim": 128,
                "num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 151936})",
           32.76, 32.76},
          {R"({"model_type": "mixtral", "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336, "head_dim": null,
                "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000,
                "num_local_experts": 8, "num_experts_per_tok": 2})",
           46.70, 12.88},
          {R"({"model_type": "qwen3_moe", "num_hidden_layers": 94, "hidden_size": 4096, "intermediate_size": 12288, "head_dim": 128,
                "num_attention_heads": 64, "num_key_value_heads": 4, "vocab_size": 151936, "decoder_sparse_step": 1,
                "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536})",
           235.09, 22.19},
          {R"({"model_type": "deepseek_v3", "num_hidden_layers": 61, "hidden_size": 7168, "intermediate_size": 18432,
                "num_attention_heads": 128, "num_key_value_heads": 128, "vocab_size": 129280, "kv_lora_rank": 512,
                "q_lora_rank": 1536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128,
                "n_routed_experts": 256, "num_experts_per_tok": 8, "moe_intermediate_size": 2048,
                "n_shared_experts": 1, "first_k_dense_replace": 3})",
           671.03, 37.55},
          // Llama 4 Maverick, which is called 400B with 17B active.
          {R"({"model_type": "llama4", "text_config": {"num_hidden_layers": 48, "hidden_size": 5120, "intermediate_size": 8192,
                "intermediate_size_mlp": 16384, "num_attention_heads": 40, "num_key_value_heads": 8, "vocab_size": 202048,
                "num_local_experts": 128, "num_experts_per_tok": 1, "interleave_moe_layer_step": 2}})",
           400, 17.1},
          {R"({"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50257})",
           0.124, 0.124}}) {
    const training::Shape shape = configured(json);
    EXPECT_THAT(shape.parameters(), within(0.01, total * 1e9)) << json;
    EXPECT_THAT(shape.active_parameters(), within(0.01, active * 1e9)) << json;
  }
  EXPECT_EQ(configured(llama, {"workload.model.layers=2"}).layers, 2);
}

TEST(ModelShape, TheSizeSettlesWhatIsOpen) {
  const training::Shape sized =
      shape_of({"workload.model={parameters: 70B, layers: 80, hidden: 8192}"});
  EXPECT_THAT(sized.parameters(), within(1e-9, 70e9));
  EXPECT_THAT(shape_of({"workload.model={parameters: 1B, layers: 80, hidden: 8192}"}).parameters(),
              within(1e-9, 1e9));
  // Three matrices and tied embeddings, although the width is GPT's.
  const training::Shape small =
      shape_of({"workload.model={parameters: 1342177280, layers: 16, hidden: 2048, ffn_hidden: "
                "8192, vocabulary: 131072}"});
  EXPECT_TRUE(small.is_gated && small.is_tied);
  EXPECT_EQ(shape_of({"workload.model={parameters: 46.7B, layers: 32, hidden: 4096, ffn_hidden: "
                      "14336, kv_heads: 8, vocabulary: 32000}"})
                .experts,
            8);
}

TEST(ModelShape, MistakesAreNamed) {
  for (const auto& [json, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not JSON"},
           {"[1]", "no num_hidden_layers"},
           {std::string(100'000, '['), "too deeply"},
           {R"({"num_hidden_layers": "32"})", "without quotes"},
           {R"({"num_hidden_layers": [2, 4]})", "not a count"},
           {R"({"num_hidden_layers": 2e8})", "workload.model.layers"},
           {R"({"n_layer": 2, "n_embd": 64, "layer_types": ["mamba"]})",
            "not all a transformer's"}}) {
    EXPECT_THAT(refusal_of([&json = json] { configured(json); }),
                AllOf(HasSubstr("config.json: "), HasSubstr(cause)));
  }
  for (const auto& [workload, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{model.layers: 4}", "its size is open"},
           {"{model.config: nothing.json}", "there is no file"},
           {"{model: {parameters: 1M, layers: 4, hidden: 500, ffn_hidden: 2000}}",
            "the shape has 12M"},
           {"{model: {parameters: 1B, heads: 4, kv_heads: 8}}", "only 4 heads"},
           {"{model: {parameters: 1B, shared_experts: 1}}", "has no experts"},
           {"{model: {parameters: 1B, rope_size: 64}}", "add workload.model.kv_rank"},
           {"{model: {parameters: 1B, heads: 6}, parallelism.tensor: 4}", "divide the 6 heads"},
           {"{model.parameters: 1B, parallelism.virtual_stages: 2}", "add a pipeline"},
           {"{model.parameters: 1B, expert_imbalance: 2}", "its group of 1"}}) {
    EXPECT_THAT(refusal_with(star(4) + Overrides{"workload=" + workload}), HasSubstr(cause));
  }
}

TEST(ShippedWorkloads, TheLargestHaveTheirPublishedSizes) {
  const auto shipped = [](const std::string& name) {
    return training::Shape(
        load_scenario(COLLSIM_SOURCE_DIR "/scenarios/workloads/" + name + ".yaml").point(0));
  };
  EXPECT_THAT(shipped("llama-405b").parameters(), within(0.01, 405e9));
  EXPECT_THAT(shipped("deepseek-v3").active_parameters(), within(0.01, 37.55e9));
}

TEST(ShippedWorkloads, TheLargestKeepsItsShortcutsAndIsNearItsPublishedRate) {
  if (is_sanitized) GTEST_SKIP() << "it would take too long";
  const Row row = simulate_file("workloads/llama-405b.yaml", {}).at(0);
  EXPECT_THAT(row.mfu, testing::Optional(within(0.15, 400.0 / 989)));
  EXPECT_LT(row.simulated_messages, row.messages.value_or(0) / 100);
}

}  // namespace
}  // namespace collsim::small_fabric::shape_test
