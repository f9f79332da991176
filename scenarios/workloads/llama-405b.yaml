# Llama 3 405B on 16,384 H100, beside the 400 TFLOP/s a GPU that Meta reports for it (Grattafiori et
# al., 2024). docs/workloads.md reads the answer. The simulation takes about a minute.
#
# The shape, the parallelism, the 16M tokens a step and the 400Gbps links are Meta's. We assume a
# fabric without oversubscription, one layer in each virtual stage, and the default kernels.
fabric: {topology: rail, hosts: 2048, bandwidth: 400Gbps, latency: 1us, routing: adaptive}
host: {preset: dgx-h100}

workload:
  model: {layers: 126, hidden: 16384, ffn_hidden: 53248, heads: 128, kv_heads: 8, vocabulary: 128256, gated: true, sequence: 8192}
  parallelism: {tensor: 8, pipeline: 16, virtual_stages: 8}
  batch: 2048
  zero: 1
  parameter_overlap: true
  sequence_parallel: true
