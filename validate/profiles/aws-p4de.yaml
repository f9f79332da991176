# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.03
  min_size: 8B
  noise: 0.062
  p90_error: 0.075
  points: 15
  sources: p4de_allreduce_n2_g8.txt
  uncertainty: fabric.latency 0.703; host.nic_efficiency 0 0.093; host.link_bandwidth 0 0.053 0.628; host.kernel_launch 0 -0.002 -0.005 0.7; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 -0.003 -0.017 -0.002 0 0.5; host.proxy_hop -0.004 0 -0.003 -0.009 0 -0.019 0.449; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.02 -0.078 0 0 0.002 0 0 0.417; host.nccl.ll128_hop 0 -0.003 -0.014 -0.002 0 -0.013 0 0 0.002 0.5; host.nccl.simple_hop 0 0.004 -0.001 0 0 0 0 0 0 0 0.5; host.nccl.ll128_proxy 0.001 0.006 0.058 0.007 0 -0.004 -0.002 0 0.003 -0.028 0 0.068; host.nccl.simple_proxy 0 0.067 -0.014 0 0 0 0 0 0.003 0 -0.001 0.004 0.496; host.nccl.ll_speed 0 -0.014 -0.18 0 0 -0.002 0.01 0 -0.015 -0.002 0 -0.099 -0.002 0.338; host.nccl.simple_speed 0 -0.242 0.05 -0.001 0 0 0 0 -0.011 -0.001 0.004 -0.014 0.066 0.01 0.399; host.nccl.tree_speed 0 -0.01 -0.04 0 0 0.001 0 0 -0.392 0.002 0 0.026 0.003 -0.019 -0.015 0.118; host.nccl.tree_hop 0 -0.003 -0.017 -0.002 0 -0.013 -0.021 0 0.002 -0.013 0 -0.034 0 -0.012 -0.001 0.016 0.498; host.nccl.tree_proxy -0.001 0 -0.001 -0.002 0 -0.005 -0.445 0 0 0.001 0 -0.017 0 0.012 -0.001 0.008 -0.025 0.028; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 268ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 11.6GB/s     # not determined: within a factor of 1.5, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 523ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 2.48us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 113GB/s         # not determined: within a factor of 1.9, and trades off with host.nccl.ll128_proxy. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.865           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.942         # within 9.9%
  nccl.ll_speed: 0.676            # not determined: within a factor of 1.5, and trades off with host.nccl.ll128_proxy. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.996          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.883        # not determined: within a factor of 1.7. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.37         # not determined: within a factor of 1.6, and trades off with host.nic_efficiency. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.872            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.07           # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.949           # within 9.7%
  preset: aws-p4d
  proxy_hop: 76.6us               # not determined: within a factor of 1.6, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1us                 # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
