# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; broadcast by nccl
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.089
  min_size: 4B
  noise: 0.352
  p90_error: 0.45
  points: 192
  sources: allreduce_n01_g4.txt; allreduce_n01_g8.txt; allreduce_n02_g8.txt; allreduce_n04_g8.txt; bcast_n01_g4.txt; bcast_n01_g8.txt; bcast_n02_g8.txt; bcast_n04_g8.txt
  uncertainty: fabric.latency 0.685; host.nic_efficiency 0 0.089; host.nic_spread 0 0.131 0.42; host.link_bandwidth 0 -0.007 0.003 0.083; host.kernel_launch 0 0.002 0 0.001 0.042; host.call_issue 0 0 0 0 -0.004 0.027; host.kernel_hop -0.001 -0.001 0.001 0.001 -0.02 0 0.046; host.proxy_hop -0.174 0.011 -0.001 0.005 0.016 -0.004 -0.042 0.534; host.proxy_step 0 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0.002 -0.013 0 0.004 -0.001 0 0.005 0.015 0 0.055; host.nccl.ll128_hop 0.005 -0.005 -0.014 0.03 0.001 0 -0.006 0.029 0 0.051 0.115; host.nccl.simple_hop 0 0.001 0.001 0.04 0.004 0 -0.012 0 0 0.001 0 0.434; host.nccl.ll128_proxy -0.001 0.014 -0.008 -0.016 0.001 0 0.001 -0.008 0 0.036 -0.248 0 0.468; host.nccl.simple_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll_speed -0.001 0.015 0 -0.004 0.023 0 0 -0.011 0 -0.056 -0.004 0 -0.002 0 0.037; host.nccl.simple_speed 0 -0.009 -0.001 -0.021 0 0 0.001 0 0 -0.001 0 0.014 0 0 0 0.504; host.nccl.tree_speed -0.001 -0.039 0.013 -0.034 -0.018 0 -0.007 -0.005 0 0.017 0.065 0 0.033 0 -0.021 0 0.135; host.nccl.tree_hop -0.007 -0.004 0.001 -0.007 0.003 0.001 -0.04 -0.056 0 -0.007 -0.019 0 -0.009 0 -0.003 0 0.031 0.07; host.nccl.tree_proxy -0.033 0 -0.005 0.01 0.01 0.002 0.011 -0.258 0 0.034 0.106 0 0.05 0 0.018 0 -0.06 -0.316 0.114; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 298ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 7.47us              # within 2.8%
  channel_bandwidth: 4.83GB/s     # within 6.1%
  gpu_bandwidth: 1280GB/s
  kernel_hop: 1.21us              # within 5.2%
  kernel_launch: 6.66us           # within 4.3%
  link_bandwidth: 97.1GB/s        # within 8.7%
  nccl.ll128_hop: 0.489           # within 14%
  nccl.ll128_proxy: 0.698         # not determined: within a factor of 1.7. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1.69             # within 7.6%
  nccl.simple_hop: 0.887          # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.02         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.17         # not determined: within a factor of 1.7. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.24             # within 11%
  nccl.tree_proxy: 0.993          # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.81           # within 18%
  nccl.version: 2.8
  nic_efficiency: 0.418           # within 9.3%
  nic_spread: 0                   # not determined: within 0.044. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  preset: dgx-a100
  proxy_hop: 1.7us                # not determined: within a factor of 1.8, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
