#pragma once

#include <vector>

#include "common/config/settings.hpp"

namespace collsim::training {

struct Matrix {
  double inputs = 0;
  double outputs = 0;
};

/// Parameters, those of routed experts apart, since other ranks hold and sum them.
struct Weights {
  double dense = 0;
  double routed = 0;

  double all() const { return dense + routed; }
  Weights operator+(Weights other) const { return {dense + other.dense, routed + other.routed}; }
  Weights operator*(double factor) const { return {dense * factor, routed * factor}; }
};

/// A transformer. Norms, biases and routers, a thousandth of a large model, are not counted. Widths
/// need not be whole where they are derived from a size.
struct Shape {
  /// Throws an InputError for keys that contradict each other.
  explicit Shape(const Settings& scenario);

  int matrices() const { return is_gated ? 3 : 2; }
  /// Of a token, over all heads.
  double query_width() const { return heads * (head_size + rope_size); }
  double value_width() const { return heads * head_size; }
  double key_value_width() const { return kv_heads * ((2 * head_size) + rope_size); }
  /// Of the feed-forward part that every token passes.
  double common_width(bool with_experts) const {
    return with_experts ? shared_experts * expert_hidden : ffn_hidden;
  }
  /// Those that make queries, keys and values.
  std::vector<Matrix> projections() const;

  double attention_parameters() const;
  Weights feed_forward_parameters(bool with_experts) const;
  double embedding_parameters() const { return vocabulary * hidden; }
  double parameters() const;
  /// Those that a token uses.
  double active_parameters() const;
  /// Of both passes, as MFU counts them: attention is not halved for its causal mask.
  double operations_per_token() const;

  int layers = 0;
  double hidden = 0, ffn_hidden = 0, vocabulary = 0, sequence = 0;
  double heads = 0, kv_heads = 0, head_size = 0;
  /// Whether the heads are the model's own, which tensor parallelism cannot cut.
  bool knows_heads = false;
  double kv_rank = 0, query_rank = 0, rope_size = 0;
  bool is_gated = false;
  bool is_tied = false;
  int experts = 1, active_experts = 1, shared_experts = 0, dense_layers = 0;
  double expert_hidden = 0;

 private:
  Weights layer_parameters() const;
  void read_depth_and_width(const Settings& settings, std::optional<double> size);
  void read_attention(const Settings& settings);
  void read_experts(const Settings& settings);
  void fill_widths(const Settings& settings, double size);
  void match_size(const Settings& settings, double size);
};

/// Such as 70.6B.
std::string parameter_text(double count);

}  // namespace collsim::training
