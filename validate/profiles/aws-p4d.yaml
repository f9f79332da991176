# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.04
  min_size: 8B
  p90_error: 0.165
  points: 15
  sources: p4d_allreduce_n2_g8.log

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 301ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 6.45GB/s     # not determined: within a factor of 1.5, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 618ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.13us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 271GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 1.01            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.03          # within 7.8%
  nccl.ll_speed: 0.92             # not determined: within a factor of 1.4. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.998          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.947        # within 22%
  nccl.simple_speed: 1.3          # not determined: within a factor of 1.6, and trades off with host.nccl.simple_proxy. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.03             # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.47           # not determined: within a factor of 1.7, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.81           # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.971           # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nics: 4
  preset: dgx-a100
  proxy_hop: 71.2us               # not determined: within a factor of 1.7, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
