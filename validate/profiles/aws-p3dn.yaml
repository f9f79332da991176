# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.042
  min_size: 8B
  p90_error: 0.216
  points: 57
  sources: p3dn_allreduce_n2_g1.log; p3dn_allreduce_n2_g8.log

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 292ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 4.22GB/s     # not determined: within a factor of 1.3, and trades off with host.nccl.ll_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  gpu: volta
  kernel_hop: 1.1us               # not determined: within a factor of 1.6, and trades off with host.nccl.tree_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.42us             # not determined: within a factor of 1.8, and trades off with host.proxy_hop. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 260GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.301           # not determined: within a factor of 1.4, and trades off with host.nccl.tree_proxy. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.52          # within 23%
  nccl.ll_speed: 0.98             # not determined: within a factor of 1.3, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1.01           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 2.63         # not determined: within a factor of 1.8. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.56         # not determined: within a factor of 1.8. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 8.15             # not determined: within a factor of 1.7, and trades off with host.kernel_hop. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 0.697          # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 3.15           # not determined: within a factor of 1.8. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.247           # within 2.2%
  nics: 1
  preset: dgx-a100
  proxy_hop: 23.2us               # within 7.0%
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
