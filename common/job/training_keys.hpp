#pragma once

// The keys of a model's shape and of its training, beyond those of keys.hpp.

#include "common/job/keys.hpp"

namespace collsim::keys::workload {
extern const FileKey config;
extern const Key<std::int64_t> ffn_hidden, heads, kv_heads, head_size, vocabulary;
extern const Key<std::int64_t> kv_rank, query_rank, rope_size;
extern const Key<std::int64_t> expert_hidden, shared_experts, dense_layers;
extern const Key<bool> gated, tied_embeddings;
extern const Key<std::int64_t> context, virtual_stages, zero, prefetch, token_copies, most_messages;
extern const Key<std::string> recompute, precision;
extern const Key<bool> sequence_parallel, parameter_overlap, tensor_overlap, expert_overlap;
extern const Key<double> expert_imbalance, most_doubt;
}  // namespace collsim::keys::workload
