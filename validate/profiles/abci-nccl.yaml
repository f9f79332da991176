# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; broadcast by nccl
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.078
  min_size: 4B
  noise: 0.243
  p90_error: 0.387
  points: 192
  sources: allreduce_n01_g4.txt; allreduce_n01_g8.txt; allreduce_n02_g8.txt; allreduce_n04_g8.txt; bcast_n01_g4.txt; bcast_n01_g8.txt; bcast_n02_g8.txt; bcast_n04_g8.txt
  uncertainty: fabric.latency 0.686; host.nic_efficiency 0.003 0.671; host.nic_spread 0 0.004 0.5; host.link_bandwidth -0.004 -0.135 0.006 0.328; host.kernel_launch 0 0.001 0 0.001 0.02; host.call_issue 0 0 0 0 0 0.5; host.kernel_hop 0 -0.001 0 -0.003 -0.012 0 0.047; host.proxy_hop -0.171 0.021 -0.005 -0.04 -0.017 0 -0.048 0.534; host.proxy_step 0 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0.001 0 0 -0.004 0 0 0.002 0.006 0 0.03; host.nccl.ll128_hop 0.005 -0.001 0 0.026 0.001 0 -0.011 0.025 0 0.031 0.096; host.nccl.simple_hop 0 0 0 0.001 0.003 0 -0.009 0 0 0.001 0 0.486; host.nccl.ll128_proxy -0.002 0.007 -0.001 0.001 0.003 0 -0.004 -0.021 0 0.02 -0.225 0 0.46; host.nccl.simple_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll_speed 0 -0.001 0 0.002 0.01 0 0.004 -0.003 0 -0.03 -0.005 0 -0.002 0 0.037; host.nccl.simple_speed -0.001 0 0 0.004 0.001 0 -0.001 -0.006 0 -0.03 0 0.013 0 0 0 0.059; host.nccl.tree_speed -0.001 -0.034 0.003 -0.048 -0.006 0 -0.006 -0.011 0 -0.002 0.031 0 0.013 0 -0.02 0 0.086; host.nccl.tree_hop -0.007 -0.005 0.001 0.005 0.006 0 -0.038 -0.055 0 -0.009 -0.031 0 -0.014 0 -0.005 0 0.036 0.065; host.nccl.tree_proxy -0.035 0.003 -0.002 0.012 0.02 0 0.007 -0.275 0 0.034 0.145 0 0.062 0 0.032 0 -0.084 -0.286 0.114; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 294ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 4.61GB/s     # within 3.1%
  kernel_hop: 1.16us              # within 5.0%
  kernel_launch: 6.04us           # within 2.1%
  link_bandwidth: 165GB/s         # not determined: within a factor of 1.4. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.637           # within 11%
  nccl.ll128_proxy: 0.771         # not determined: within a factor of 1.7. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1.05             # within 5.0%
  nccl.simple_hop: 0.702          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.548        # within 7.0%
  nccl.tree_hop: 1.28             # within 11%
  nccl.tree_proxy: 1.04           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 2.03           # within 12%
  nccl.version: 2.8
  nic_efficiency: 1               # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_spread: 0.015               # not determined: within 0.057. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  preset: dgx-a100
  proxy_hop: 1.62us               # not determined: within a factor of 1.8, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1us                 # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
