# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.03
  min_size: 8B
  noise: 0.056
  p90_error: 0.084
  points: 15
  sources: p4de_allreduce_n2_g8.txt
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.099; host.link_bandwidth 0 0.108 0.469; host.kernel_launch 0 0.001 0.002 0.7; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 0.015 0.028 -0.002 0 0.495; host.proxy_hop -0.004 -0.005 -0.008 -0.009 0 -0.02 0.449; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.139 -0.187 -0.003 0 -0.008 0.004 0 0.475; host.nccl.ll128_hop 0 0.014 0.03 -0.001 0 -0.016 0 0 -0.008 0.493; host.nccl.simple_hop 0 0.003 -0.002 0 0 0 0 0 0.001 0 0.5; host.nccl.ll128_proxy 0.002 -0.005 0.027 0.007 0 -0.005 -0.002 0 0.018 -0.031 0 0.072; host.nccl.simple_proxy 0 0.056 -0.035 0 0 -0.002 0.001 0 0.022 -0.001 -0.001 0.017 0.492; host.nccl.ll_speed 0 0.043 -0.041 0.002 0 0.005 0.008 0 -0.077 0.003 -0.001 -0.14 -0.006 0.396; host.nccl.simple_speed 0 -0.181 0.112 0.001 0 0.005 -0.002 0 -0.072 0.003 0.003 -0.055 0.061 0.025 0.41; host.nccl.tree_speed 0 -0.069 -0.094 -0.001 0 -0.004 0.002 0 -0.296 -0.009 0.001 0.132 0.02 -0.057 -0.075 0.262; host.nccl.tree_hop 0 0.015 0.028 -0.002 0 -0.016 -0.023 0 -0.009 -0.017 0 -0.043 0 -0.01 0 0.002 0.491; host.nccl.tree_proxy -0.001 -0.001 -0.002 -0.002 0 -0.005 -0.445 0 0.005 0.001 0 -0.013 0.001 0.008 -0.004 0.016 -0.027 0.028; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 300ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 12.5GB/s     # not determined: within a factor of 1.7, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 550ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 2.47us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 104GB/s         # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.914           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.962         # within 9.0%
  nccl.ll_speed: 0.728            # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.995          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.932        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.27         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.916            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.01           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.11           # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.948           # within 10%
  preset: aws-p4d
  proxy_hop: 76.7us               # not determined: within a factor of 1.6, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
