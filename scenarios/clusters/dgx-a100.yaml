# DGX or HGX A100 hosts on rail-optimised HDR InfiniBand. `collsim list keys` shows every key.
fabric:
  topology: rail            # NIC i of each host in a group is on leaf i
  hosts: 16
  hosts_per_leaf: 20
  oversubscription: 1:1
  bandwidth: 200Gbps        # of each NIC and each link
  latency: 300ns            # of each link, with its switch
  routing: adaptive         # or static, ecmp, spray

host:
  preset: dgx-a100          # 8 GPUs and 8 NICs; `collsim calibrate` fits its costs to your logs
  # ranks: 4                # GPUs, if your hosts have another number
  # nics: 4
  # gpu_memory: 40GiB       # these two for the A100 of 40 GB
  # gpu_bandwidth: 1280GB/s

network:
  model: flow               # packet adds loss and buffer sizes, and is slower
  transport: infiniband

job:
  collective: allreduce
  algorithm: nccl           # what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
