# Hosts with eight MI300X on a rail-optimised fabric. `collsim list keys` shows every key.
fabric:
  topology: rail            # NIC i of each host in a group is on leaf i
  hosts: 16
  hosts_per_leaf: 32
  oversubscription: 1:1
  bandwidth: 400Gbps        # of each NIC and each link
  latency: 300ns            # of each link, with its switch
  routing: adaptive         # or static, ecmp, spray

host:
  preset: mi300x            # 8 GPUs and 8 NICs; `collsim calibrate` fits its costs to your logs

network:
  model: flow               # packet adds loss and buffer sizes, and is slower

job:
  collective: allreduce
  algorithm: nccl           # stands for RCCL: what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
