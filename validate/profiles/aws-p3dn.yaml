# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl-ring
  max_nodes: 2
  max_size: 2GiB
  median_error: 0.121
  min_size: 8B
  noise: 0.231
  p90_error: 0.284
  points: 57
  sources: p3dn_allreduce_n2_g1.log; p3dn_allreduce_n2_g8.log
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.029; host.link_bandwidth 0 0 0.8; host.kernel_launch -0.004 0.053 0 0.99; host.call_issue 0 0 0 0 0.5; host.kernel_hop -0.001 0.009 0 0.169 0 0.416; host.proxy_hop -0.018 -0.026 0 -0.493 0 -0.004 0.512; host.proxy_step 0 -0.002 0 -0.032 0 0 0 0.08; host.channel_bandwidth 0 0 0 0.001 0 0 0 0 0.558; host.nccl.ll128_hop 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_hop -0.001 0.009 0 0.169 0 -0.4 -0.006 0.002 0 0 0.115; host.nccl.ll128_proxy 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_proxy -0.002 -0.003 0 -0.051 0 0 -0.507 -0.002 0 0 -0.031 0 0.044; host.nccl.ll_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_speed 0 0 0 0 0 0 0 0 -0.557 0 -0.001 0 0.002 0 0.026; host.nccl.tree_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_hop 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 291ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 0.878GB/s    # not determined: within a factor of 1.7, and trades off with host.nccl.simple_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  gpu: volta
  kernel_hop: 350ns               # not determined: within a factor of 1.6, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 20.8us           # not determined: within a factor of 2.7, and trades off with host.proxy_hop. To settle it, run small sizes on one node, at two rank counts
  link_bandwidth: 240GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  nccl.buffer: 4MiB
  nccl.gpudirect: false           # as the logs state
  nccl.ll128_hop: 1               # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1             # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.plugin: aws                # as the logs state
  nccl.plugin_latency: 0s
  nccl.simple_hop: 0.583          # not determined: within a factor of 1.6, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.715        # not determined: within a factor of 1.7, and trades off with host.proxy_hop. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.522        # not determined: within a factor of 1.7, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nccl.version: 2.6               # as the logs state
  nic_efficiency: 0.47            # within 2.9%
  nics: 1
  preset: aws-p4d
  proxy_hop: 5.11us               # not determined: within a factor of 2, and trades off with host.kernel_launch. To settle it, run small sizes with one GPU on each node
  proxy_step: 863ns               # within 9.0%
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
