# Two GB200 NVL72 racks on rail-optimised NDR InfiniBand. `collsim list keys` shows every key.
fabric:
  topology: rail            # NIC i of each host in a group is on leaf i
  hosts: 36                 # 18 to a rack
  hosts_per_leaf: 18
  oversubscription: 1:1
  bandwidth: 400Gbps        # of each NIC and each link
  latency: 300ns            # of each link, with its switch
  routing: adaptive         # or static, ecmp, spray

host:
  preset: gb200-nvl72       # 4 GPUs and 4 NICs; `collsim calibrate` fits its costs to your logs
  # nvlink_domain: 16       # hosts that share NVLink, if a job gets fewer of a rack

network:
  model: flow               # packet adds loss and buffer sizes, and is slower
  transport: infiniband

job:
  collective: allreduce
  algorithm: nccl           # what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
