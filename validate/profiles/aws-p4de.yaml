# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.026
  min_size: 8B
  p90_error: 0.106
  points: 15
  sources: p4de_allreduce_n2_g8.txt

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 300ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 23.2GB/s     # not determined: within a factor of 1.8, and trades off with host.nccl.simple_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 888ns               # not determined: within a factor of 1.6, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.2us              # not determined: within a factor of 1.8. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 240GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 1               # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1             # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.protocols: simple          # fits clearly better than all
  nccl.simple_hop: 1.48           # not determined: within a factor of 1.6, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.998        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.45         # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.48             # not determined: within a factor of 1.6, and trades off with host.kernel_hop. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 0.998          # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.45           # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.825           # within 5.0%
  nics: 4
  preset: dgx-a100
  proxy_hop: 2.08us               # not determined: within a factor of 2.7. To settle it, run small sizes with one GPU on each node
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
