# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: reduce-scatter by nccl
  max_nodes: 8
  max_size: 1GiB
  median_error: 0.052
  min_size: 2MiB
  noise: 0.149
  p90_error: 0.171
  points: 40
  sources: frontier-rccl.csv
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.701; host.nic_spread 0 0 0.5; host.link_bandwidth 0 0 0 0.064; host.kernel_sync 0.001 0 0 0.005 0.599; host.kernel_hop 0 0 0 0.014 -0.014 0.411; host.proxy_hop -0.001 0 0 0 0.005 0.004 0.999; host.proxy_step 0 0 0 -0.001 -0.003 -0.001 0 0.026; host.channel_bandwidth 0.001 0 0 -0.043 0.01 0.011 0.004 0.023 0.408; host.nccl.ll128_hop 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_hop 0 0 0 0.014 -0.01 -0.343 0 -0.029 0.011 0 0.219; host.nccl.ll128_proxy 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll_speed 0.001 0 0 0.043 0 0.005 0.007 -0.022 -0.403 0 0 0 0 0.069; host.nccl.simple_speed -0.001 0 0 -0.041 0.003 0.001 -0.003 0.021 -0.271 0 0.033 0 0 0 0.298; host.nccl.tree_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_hop 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 305ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 3.9GB/s      # not determined: within a factor of 1.5, and trades off with host.nccl.ll_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 963ns               # not determined: within a factor of 1.5, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.57us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 78.5GB/s        # within 6.6%
  nccl.cross_nic: 1
  nccl.ll128_hop: 0.999           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.998         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.432            # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1.48           # not determined: within a factor of 1.5, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.26         # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.999          # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 1               # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_spread: 0.02                # not determined: within 0.06. To settle it, run large sizes at two node counts, such as 2 and 8
  preset: mi250x
  proxy_hop: 2.32us               # not determined: within a factor of 2.7. To settle it, run small sizes with one GPU on each node
  proxy_step: 8.48us              # within 2.7%
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
