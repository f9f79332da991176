# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: reduce-scatter by nccl
  max_nodes: 8
  max_size: 1GiB
  median_error: 0.036
  min_size: 2MiB
  noise: 0.11
  p90_error: 0.149
  points: 40
  sources: frontier-rccl.csv
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.195; host.nic_spread 0 0.448 0.178; host.link_bandwidth 0 0.002 -0.003 0.065; host.kernel_sync 0.001 0 -0.002 0.006 0.596; host.kernel_hop 0 0.002 0.002 0 -0.007 0.422; host.proxy_hop -0.008 0.025 0.013 -0.081 0.036 -0.062 0.865; host.proxy_step 0 0 0 -0.001 -0.003 0 0.001 0.027; host.channel_bandwidth 0.001 -0.015 0.032 -0.077 0.012 0.015 0.018 0.018 0.426; host.nccl.ll128_hop 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_hop -0.001 0.003 0.001 0.003 -0.004 -0.405 -0.064 -0.004 0.018 0 0.097; host.nccl.ll128_proxy 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_proxy -0.002 0.006 0.003 -0.019 0.007 -0.017 -0.08 0.018 0.008 0 -0.195 0 0.436; host.nccl.ll_speed 0.001 0.015 -0.032 0.075 -0.002 0.002 -0.006 -0.018 -0.421 0 0 0 0 0.071; host.nccl.simple_speed 0 -0.014 0.03 -0.072 0.005 0.004 0.01 0.017 -0.223 0 0.118 0 0.064 0 0.33; host.nccl.tree_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_hop 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 308ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 3.97GB/s     # not determined: within a factor of 1.5, and trades off with host.nccl.ll_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 1.06us              # not determined: within a factor of 1.5, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.32us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 78.7GB/s        # within 6.7%
  nccl.cross_nic: 1
  nccl.ll128_hop: 1               # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1             # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.433            # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1.78           # not determined: within a factor of 1.5, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.07         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.24         # not determined: within a factor of 1.5, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.82            # within 21%
  nic_spread: 0.02                # not determined: within 0.058, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  preset: mi250x
  proxy_hop: 3.02us               # not determined: within a factor of 2.4. To settle it, run small sizes with one GPU on each node
  proxy_step: 8.09us              # within 2.7%
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
