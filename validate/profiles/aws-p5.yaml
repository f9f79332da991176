# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 8GiB
  median_error: 0.042
  min_size: 8B
  p90_error: 0.107
  points: 16
  sources: p5_allreduce_n2_g8.txt

fabric:
  bandwidth: 400Gbps
  hosts: 2
  latency: 302ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 15.1GB/s     # not determined: within a factor of 1.7, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 672ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.38us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 321GB/s         # within 5.1%
  nccl.ll128_hop: 0.96            # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_proxy. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.538         # not determined: within a factor of 1.3, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.862            # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.955          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.892        # not determined: within a factor of 1.5, and trades off with host.proxy_hop. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.18             # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.66           # not determined: within a factor of 1.5, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.908          # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.63            # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  preset: dgx-h100
  proxy_hop: 20.3us               # not determined: within a factor of 1.5, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
