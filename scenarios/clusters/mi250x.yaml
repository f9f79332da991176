# Hosts with four MI250X on a dragonfly, as in Frontier and LUMI. `collsim list keys` shows every key.
fabric:
  topology: dragonfly
  hosts: 16
  bandwidth: 200Gbps        # of each NIC and each link
  latency: 400ns            # of each link, with its switch
  routing: adaptive         # with detours under load

host:
  preset: mi250x            # 8 dies and 4 NICs; `collsim calibrate` fits its costs to your logs

network:
  model: flow               # packet adds loss and buffer sizes, and is slower
  transport: slingshot

job:
  collective: allreduce
  algorithm: nccl           # stands for RCCL: what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
