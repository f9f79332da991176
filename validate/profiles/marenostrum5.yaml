# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl-ring; allreduce by nccl-tree
  max_nodes: 8
  max_size: 512MiB
  median_error: 0.031
  min_size: 256B
  p90_error: 0.122
  points: 36
  sources: nodes04.csv; nodes08.csv

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 226ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 14.8GB/s     # within 9.6%
  kernel_hop: 505ns               # not determined: within a factor of 1.5, and trades off with host.nccl.ll128_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 3.87us             # not determined: within a factor of 1.7. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 337GB/s         # not determined: within a factor of 2, and trades off with host.nccl.tree_speed. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 2.11            # not determined: within a factor of 1.4, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.831         # not determined: within a factor of 1.6, and trades off with host.nccl.tree_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.851            # within 21%
  nccl.simple_hop: 1.01           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.997        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.912        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.66             # within 22%
  nccl.tree_proxy: 0.413          # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.79           # within 28%
  nic_efficiency: 0.957           # within 7.0%
  nic_spread: 0.059               # not determined: within 0.047, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  preset: dgx-h100
  proxy_hop: 2.57us               # not determined: within a factor of 1.3, and trades off with host.kernel_hop. To settle it, run small sizes with one GPU on each node
  ranks: 4
