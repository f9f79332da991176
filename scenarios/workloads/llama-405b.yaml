# Llama 3 405B on 16,384 H100, beside the 400 TFLOP/s a GPU that Meta reports for it (Grattafiori et
# al., 2024). docs/workloads.md reads the answer. The simulation takes about a minute.
#
# The shape, the parallelism, the 16M tokens a step, the 32-bit gradients and the 400Gbps links are
# Meta's, and so are the chunks that hold only the embedding or the head. Its FSDP sums gradients over
# the micro-batches and keeps the weights after the forward pass, which we play as ZeRO 1.
#
# Meta recomputed nothing. By our count the step fits only if norms and activation functions are
# recomputed. Meta's replicas also span pods of 3,072 GPUs, which are oversubscribed 7:1. Ours are
# neighbours on a full fabric, and no rank is late, so the answer is on the fast side.
fabric: {topology: rail, hosts: 2048, bandwidth: 400Gbps, latency: 1us, routing: adaptive}
host: {preset: dgx-h100}

workload:
  model: {layers: 126, hidden: 16384, ffn_hidden: 53248, heads: 128, kv_heads: 8, vocabulary: 128256, gated: true, sequence: 8192}
  parallelism: {tensor: 8, pipeline: 16, virtual_stages: 8}
  batch: 2048
  zero: 1
  parameter_overlap: true
  sequence_parallel: true
