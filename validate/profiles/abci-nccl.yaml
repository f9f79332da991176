# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; broadcast by nccl
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.075
  min_size: 4B
  noise: 0.376
  p90_error: 0.451
  points: 192
  sources: allreduce_n01_g4.txt; allreduce_n01_g8.txt; allreduce_n02_g8.txt; allreduce_n04_g8.txt; bcast_n01_g4.txt; bcast_n01_g8.txt; bcast_n02_g8.txt; bcast_n04_g8.txt
  uncertainty: fabric.latency 0.689; host.nic_efficiency -0.001 0.092; host.nic_spread 0 0.227 0.438; host.link_bandwidth 0 -0.005 0.003 0.069; host.kernel_launch 0 0 0 0.001 0.019; host.call_issue 0 0 0 0 0 0.5; host.kernel_hop 0 -0.001 0.001 0 -0.014 0 0.052; host.proxy_hop -0.151 0 0.002 -0.009 -0.041 0 -0.046 0.498; host.proxy_step 0 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0.002 -0.008 0 0.001 -0.003 0 0.007 0.019 0 0.057; host.nccl.ll128_hop 0.005 0.019 -0.011 0.014 0.002 0 -0.01 0.029 0 0.042 0.101; host.nccl.simple_hop 0 -0.007 0.004 0.084 0.003 0 -0.016 0.001 0 0.004 0 0.441; host.nccl.ll128_proxy -0.001 0.035 -0.024 -0.005 0.003 0 -0.003 -0.018 0 0.043 -0.26 0 0.437; host.nccl.simple_proxy 0 0.004 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll_speed -0.002 0.008 -0.001 -0.001 0.011 0 0 -0.017 0 -0.058 -0.003 0 -0.002 0 0.042; host.nccl.simple_speed 0 -0.005 -0.002 -0.052 0 0 0.002 -0.001 0 -0.003 0 0.036 0 0 0 0.488; host.nccl.tree_speed 0 -0.028 0.014 -0.022 -0.007 0 -0.007 -0.006 0 0.005 0.019 0 0.009 0 -0.037 0 0.133; host.nccl.tree_hop -0.005 -0.002 0.002 -0.002 0.009 0 -0.042 -0.05 0 -0.017 -0.041 0 -0.021 0 -0.006 0 0.03 0.072; host.nccl.tree_proxy -0.032 0.006 -0.01 0.008 0.035 0 0.01 -0.31 0 0.056 0.142 0 0.071 0 0.021 0 -0.03 -0.253 0.094; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 302ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 4.99GB/s     # within 6.3%
  kernel_hop: 1.08us              # within 5.5%
  kernel_launch: 6.72us           # within 1.9%
  link_bandwidth: 126GB/s         # within 7.2%
  nccl.ll128_hop: 0.731           # within 12%
  nccl.ll128_proxy: 0.761         # not determined: within a factor of 1.7, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.896            # within 7.8%
  nccl.simple_hop: 0.73           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.01         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.12         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.29             # within 12%
  nccl.tree_proxy: 1.01           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 2.72           # within 16%
  nccl.version: 2.8
  nic_efficiency: 0.434           # within 9.6%
  nic_spread: 0                   # not determined: within 0.049, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  preset: dgx-a100
  proxy_hop: 2.02us               # not determined: within a factor of 1.7, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1us                 # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
