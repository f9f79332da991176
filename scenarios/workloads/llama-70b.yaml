# Where does the step of a 70-billion-parameter model on 512 GPUs go? The README has the answer.
#
# The shape is Llama 3 70B's (github.com/meta-llama/llama-models, models/sku_list.py), and the bucket
# is Megatron-LM's default of 40M gradients. We assume the rest: 4M tokens a step, the parallelism,
# the jitter, and the default kernels. `collsim layouts` finds faster layouts for it.
fabric: {topology: rail, hosts: 64, bandwidth: 400Gbps, latency: 1us, routing: adaptive}
host: {preset: dgx-h100}

workload:
  model: {layers: 80, hidden: 8192, ffn_hidden: 28672, heads: 64, kv_heads: 8, vocabulary: 128256, gated: true, sequence: 8192}
  parallelism: {tensor: 8, pipeline: 4}
  batch: 512
  bucket: 160MB
  sharded_optimizer: true
  jitter: 1%

job:
  algorithm: nccl
