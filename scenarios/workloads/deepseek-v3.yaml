# A job like DeepSeek-V3's on 2,048 H800, beside its 180,000 GPU hours for a trillion tokens
# (DeepSeek-AI, 2024), which is 3.16M tokens a second. docs/workloads.md reads the answer.
#
# The shape, the parallelism, the batch, fp8, the overlapped dispatch to at most four hosts and NVLink's
# 160 GB/s are the report's. A plain pipeline stands for its DualPipe, and NCCL's all-to-all for its own.
# The extra layer that predicts a second token is left out.
fabric: {topology: rail, hosts: 256, bandwidth: 400Gbps, latency: 1us, routing: adaptive}
host: {preset: dgx-h100, link_bandwidth: 160GB/s}

workload:
  model:
    layers: 61
    hidden: 7168
    ffn_hidden: 18432
    vocabulary: 129280
    gated: true
    sequence: 4096
    heads: 128
    head_size: 128
    rope_size: 64
    kv_rank: 512
    query_rank: 1536
    experts: 256
    active_experts: 8
    shared_experts: 1
    expert_hidden: 2048
    dense_layers: 3
  parallelism: {pipeline: 16, expert: 64}
  batch: 15360
  zero: 1
  recompute: selective
  precision: fp8
  expert_overlap: true
  token_copies: 4
