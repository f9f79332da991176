# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 8GiB
  median_error: 0.03
  min_size: 8B
  noise: 0.081
  p90_error: 0.126
  points: 16
  sources: p5_allreduce_n2_g8.txt
  uncertainty: fabric.latency 0.7; host.nic_efficiency -0.003 0.66; host.link_bandwidth 0 -0.004 0.051; host.kernel_launch -0.001 -0.009 -0.008 0.697; host.call_issue 0 0 0 0 0.5; host.kernel_hop -0.001 0.001 0.001 -0.012 0 0.455; host.proxy_hop -0.01 0.09 0.061 -0.035 0 -0.056 0.342; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0.003 -0.021 0.024 0.006 0 0.039 0.129 0 0.143; host.nccl.ll128_hop 0 0.011 0.01 -0.003 0 -0.103 0.024 0 0.092 0.413; host.nccl.simple_hop 0 0.01 0.009 0.002 0 0.001 -0.025 0 0 0 0.498; host.nccl.ll128_proxy 0 0.005 -0.001 0.025 0 -0.061 -0.007 0 0.054 -0.202 0 0.166; host.nccl.simple_proxy 0.004 0.11 0.095 0.016 0 0.009 -0.261 0 0 0 -0.037 0 0.243; host.nccl.ll_speed 0 0.004 0.004 0.001 0 -0.029 0.005 0 -0.047 -0.031 0 -0.04 0 0.418; host.nccl.simple_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_speed -0.002 -0.01 -0.034 -0.003 0 0.024 -0.101 0 -0.098 0.065 0 -0.008 0 -0.068 0 0.247; host.nccl.tree_hop 0 -0.01 0.003 -0.012 0 -0.097 -0.026 0 -0.154 -0.105 0 -0.25 0 -0.074 0 0.122 0.253; host.nccl.tree_proxy -0.005 -0.086 -0.061 -0.023 0 -0.025 -0.33 0 0.03 0.026 0 0.046 0 0.039 0 -0.012 -0.071 0.044; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 302ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 15.4GB/s     # within 22%
  kernel_hop: 805ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 4.92us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 332GB/s         # within 5.2%
  nccl.ll128_hop: 0.898           # not determined: within a factor of 1.5, and trades off with host.nccl.ll128_proxy. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.658         # not determined: within a factor of 1.3, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.7              # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.988          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.883        # not determined: within a factor of 1.5, and trades off with host.proxy_hop. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.956            # not determined: within a factor of 1.5. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.08           # not determined: within a factor of 1.4, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1.19           # not determined: within a factor of 1.4, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.972           # not determined: within a factor of 1.9. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  preset: aws-p5
  proxy_hop: 24.9us               # not determined: within a factor of 1.4, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 2us                 # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
