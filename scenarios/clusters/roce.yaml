# H100 hosts on leaf-spine Ethernet with RoCE. `collsim list keys` shows every key.
fabric:
  topology: leaf-spine
  hosts: 16
  hosts_per_leaf: 4
  oversubscription: 1:1
  bandwidth: 400Gbps        # of each NIC and each link
  latency: 1us              # of each link, with its switch
  routing: ecmp             # connections that hash onto one link share it

host:
  preset: dgx-h100          # 8 GPUs and 8 NICs; `collsim calibrate` fits its costs to your logs

network:
  model: flow               # packet adds ECN marks, pauses and loss, and is slower
  transport: roce
  queue_pairs: 1            # as NCCL_IB_QPS_PER_CONNECTION

job:
  collective: allreduce
  algorithm: nccl           # what NCCL would choose; `collsim list` shows the others
  size: {from: 1KiB, to: 4GiB, factor: 16}
