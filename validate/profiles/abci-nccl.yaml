# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.032
  min_size: 4B
  p90_error: 0.221
  points: 96
  sources: allreduce_n01_g4.txt; allreduce_n01_g8.txt; allreduce_n02_g8.txt; allreduce_n04_g8.txt

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 297ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 4.8GB/s      # within 5.1%
  kernel_hop: 797ns               # within 14%
  kernel_sync: 5.35us             # within 20%
  link_bandwidth: 383GB/s         # not determined: within a factor of 1.7, and trades off with host.nccl.tree_speed. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.748           # within 23%
  nccl.ll128_proxy: 0.781         # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1.6              # within 9.9%
  nccl.simple_hop: 2.49           # within 19%
  nccl.simple_proxy: 1.01         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.727        # within 12%
  nccl.tree_hop: 1.78             # within 14%
  nccl.tree_proxy: 1.4            # not determined: within a factor of 1.5, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.99           # within 20%
  nic_efficiency: 0.392           # within 7.1%
  nic_spread: 0.013               # not determined: within 0.052. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  preset: dgx-a100
  proxy_hop: 2.55us               # not determined: within a factor of 1.5, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
