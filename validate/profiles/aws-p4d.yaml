# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.034
  min_size: 8B
  noise: 0.072
  p90_error: 0.091
  points: 15
  sources: p4d_allreduce_n2_g8.log
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.697; host.link_bandwidth 0 -0.01 0.779; host.kernel_launch 0 -0.001 -0.002 0.7; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 -0.005 -0.015 -0.002 0 0.49; host.proxy_hop -0.004 0 0.001 -0.008 0 -0.019 0.449; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.008 -0.014 0 0 0.006 0 0 0.44; host.nccl.ll128_hop 0 -0.004 -0.015 -0.001 0 -0.019 0.001 0 0.007 0.49; host.nccl.simple_hop 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll128_proxy 0.002 0.014 0.007 0.007 0 -0.007 -0.004 0 0.002 -0.033 0 0.078; host.nccl.simple_proxy 0.004 0.008 -0.001 0.01 0 0.02 -0.005 0 0 -0.001 -0.004 0.027 0.117; host.nccl.ll_speed 0 -0.003 0.018 0 0 -0.008 0.011 0 -0.01 -0.009 0 -0.098 -0.03 0.194; host.nccl.simple_speed 0 0.007 0.02 0 0 -0.008 0 0 -0.011 -0.009 0 -0.021 0.023 0.025 0.099; host.nccl.tree_speed 0 -0.004 -0.006 0 0 0.003 0 0 -0.429 0.009 0 0.021 -0.004 -0.022 -0.057 0.052; host.nccl.tree_hop 0 -0.005 -0.015 -0.002 0 -0.019 -0.022 0 0.007 -0.019 0 -0.056 0.098 -0.032 -0.069 0.026 0.469; host.nccl.tree_proxy -0.001 0 0 -0.002 0 -0.005 -0.444 0 0 0.001 0 -0.027 -0.018 0.016 -0.004 0.01 -0.026 0.031; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 301ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 5.43GB/s     # not determined: within a factor of 1.6, and trades off with host.nccl.tree_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 595ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 2.49us           # not determined: within a factor of 2. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 241GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  nccl.gpudirect: true            # as the logs state
  nccl.ll128_hop: 0.991           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.19          # within 9.1%
  nccl.ll_speed: 0.38             # within 25%
  nccl.plugin: aws                # as the logs state
  nccl.simple_hop: 0.995          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.748        # within 13%
  nccl.simple_speed: 1.7          # within 12%
  nccl.tree_hop: 0.992            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.01           # not determined: within a factor of 1.6, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.749          # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nccl.version: 2.9               # as the logs state
  nic_efficiency: 0.946           # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  preset: aws-p4d
  proxy_hop: 79us                 # not determined: within a factor of 1.6, and trades off with host.nccl.tree_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
