# AWS p4d instances with eight A100. `collsim list keys` shows every key.
fabric:
  topology: leaf-spine      # AWS does not publish its own
  hosts: 16
  bandwidth: 100Gbps        # of each EFA and each link
  latency: 300ns            # of each link; the preset has the rest of EFA's latency
  routing: spray            # EFA spreads a connection's packets over many paths

host:
  preset: aws-p4d           # 8 GPUs and 4 EFAs; `collsim calibrate` fits its costs to your logs

network:
  model: flow               # packet adds loss and buffer sizes, and is slower

job:
  collective: allreduce
  algorithm: nccl           # what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
