# Hosts with four Grace Hopper modules on a dragonfly. `collsim list keys` shows every key.
fabric:
  topology: dragonfly
  hosts: 16
  bandwidth: 200Gbps        # of each NIC and each link
  latency: 400ns            # of each link, with its switch
  routing: adaptive         # with detours where the shortest paths are busy

host:
  preset: gh200             # 4 GPUs and 4 NICs; `collsim calibrate` fits its costs to your logs

network:
  model: flow               # packet adds loss and buffer sizes, and is slower
  transport: slingshot

job:
  collective: allreduce
  algorithm: nccl           # what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
