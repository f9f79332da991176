# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 256MiB
  median_error: 0.005
  min_size: 1KiB
  p90_error: 0.005
  points: 3
  sources: m.csv

fabric:
  hosts: 2
  latency: 307ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive               # assumed, since no run leaves its leaf switch. To settle it, run large sizes on nodes of several leaves; or set it yourself

host:
  channel_bandwidth: 18.5GB/s     # not determined: within a factor of 2. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 637ns               # not determined: within a factor of 1.5, and trades off with host.nccl.tree_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.35us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 371GB/s         # not determined: within a factor of 2.1, and trades off with host.nccl.ll128_hop. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.933           # not determined: within a factor of 1.4, and trades off with host.link_bandwidth. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.983         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.965            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.06             # not determined: within a factor of 1.5, and trades off with host.kernel_hop. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.05           # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.802           # within 7.5%
  preset: dgx-h100
  proxy_hop: 2.52us               # not determined: within a factor of 2.4. To settle it, run small sizes with one GPU on each node
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
