# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.029
  min_size: 8B
  noise: 0.06
  p90_error: 0.084
  points: 15
  sources: p4de_allreduce_n2_g8.txt
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.08; host.link_bandwidth 0 -0.131 0.452; host.kernel_launch 0 0.003 -0.001 0.7; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 0.017 -0.006 -0.002 0 0.494; host.proxy_hop -0.005 -0.005 -0.005 -0.009 0 -0.022 0.475; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.137 -0.174 -0.002 0 -0.007 0.005 0 0.504; host.nccl.ll128_hop 0 0.015 -0.003 -0.001 0 -0.015 0 0 -0.007 0.494; host.nccl.simple_hop 0 0.003 -0.002 0 0 0 0 0 0.002 0 0.5; host.nccl.ll128_proxy 0.002 -0.026 0.037 0.008 0 -0.005 -0.002 0 0.017 -0.032 0 0.07; host.nccl.simple_proxy 0 0.046 -0.031 0 0 -0.001 0.001 0 0.03 -0.001 -0.001 0.015 0.493; host.nccl.ll_speed 0 0.129 -0.037 0.001 0 0.005 0.007 0 -0.113 0.002 -0.001 -0.141 -0.01 0.405; host.nccl.simple_speed 0 -0.144 0.097 0 0 0.005 -0.003 0 -0.093 0.002 0.003 -0.046 0.055 0.039 0.424; host.nccl.tree_speed 0 -0.069 -0.087 -0.001 0 -0.004 0.003 0 -0.253 -0.007 0.002 0.118 0.027 -0.099 -0.092 0.306; host.nccl.tree_hop 0 0.017 -0.006 -0.002 0 -0.015 -0.024 0 -0.007 -0.015 0 -0.042 0 -0.01 0 0.001 0.491; host.nccl.tree_proxy -0.001 -0.001 -0.001 -0.002 0 -0.004 -0.472 0 0.006 0.001 0 -0.014 0.001 0.007 -0.005 0.016 -0.028 0.028; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 296ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 12.6GB/s     # not determined: within a factor of 1.7, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 561ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 2.49us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 109GB/s         # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_proxy. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.919           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.963         # within 9.5%
  nccl.ll_speed: 0.701            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.995          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.923        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.28         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.936            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.26           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.12           # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.932           # within 8.3%
  preset: aws-p4d
  proxy_hop: 60.8us               # not determined: within a factor of 1.6, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1us                 # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
