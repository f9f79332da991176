# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.035
  min_size: 8B
  noise: 0.055
  p90_error: 0.086
  points: 15
  sources: p4de_allreduce_n2_g8.txt
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.091; host.link_bandwidth 0 0.133 0.615; host.kernel_launch 0 -0.001 -0.001 0.7; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 -0.001 -0.001 -0.002 0 0.497; host.proxy_hop -0.004 -0.002 -0.005 -0.009 0 -0.019 0.449; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.075 -0.176 -0.001 0 0.002 0.001 0 0.436; host.nccl.ll128_hop 0 -0.001 0.002 -0.001 0 -0.014 0.001 0 0.002 0.497; host.nccl.simple_hop 0 0.004 -0.002 0 0 0 0 0 0 0 0.5; host.nccl.ll128_proxy 0.002 0.007 0.047 0.008 0 -0.003 -0.002 0 0.008 -0.028 0 0.068; host.nccl.simple_proxy 0 0.061 -0.031 0 0 0 0 0 0.009 0 -0.001 0.008 0.493; host.nccl.ll_speed 0 -0.006 -0.105 0.001 0 -0.001 0.01 0 -0.034 -0.002 0 -0.118 -0.003 0.384; host.nccl.simple_speed 0 -0.201 0.1 -0.001 0 0 0 0 -0.028 -0.001 0.003 -0.027 0.06 0.014 0.41; host.nccl.tree_speed 0 -0.038 -0.088 0 0 0.001 0.001 0 -0.361 0.003 0.001 0.066 0.009 -0.031 -0.036 0.191; host.nccl.tree_hop 0 -0.001 -0.001 -0.002 0 -0.014 -0.022 0 0.002 -0.014 0 -0.029 0.001 -0.01 -0.002 0.014 0.495; host.nccl.tree_proxy -0.001 0 -0.001 -0.002 0 -0.005 -0.445 0 0.002 0.001 0 -0.016 0 0.01 -0.002 0.012 -0.026 0.028; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 293ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 12.4GB/s     # not determined: within a factor of 1.6, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 536ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 2.47us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 103GB/s         # not determined: within a factor of 1.9, and trades off with host.nccl.ll128_proxy. To settle it, run sizes of 256MiB and more on one node
  nccl.ll128_hop: 0.892           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.965         # within 9.3%
  nccl.ll_speed: 0.722            # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.995          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.928        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.27         # not determined: within a factor of 1.6, and trades off with host.nic_efficiency. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.893            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.01           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.1            # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.937           # within 9.5%
  preset: aws-p4d
  proxy_hop: 76.8us               # not determined: within a factor of 1.6, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
