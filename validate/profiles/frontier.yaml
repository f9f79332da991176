# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: reduce-scatter by nccl
  max_nodes: 8
  max_size: 1GiB
  median_error: 0.034
  min_size: 2MiB
  noise: 0.116
  p90_error: 0.157
  points: 40
  sources: frontier-rccl.csv
  uncertainty: fabric.latency 0.71; host.nic_efficiency 0.002 0.676; host.nic_spread 0 0.002 0.5; host.link_bandwidth 0 0.003 0 0.069; host.kernel_sync 0.001 -0.01 0.001 0.009 0.595; host.kernel_hop 0 0.013 -0.001 -0.001 -0.006 0.412; host.proxy_hop -0.012 0.1 -0.006 -0.104 0.01 -0.047 0.798; host.proxy_step 0 -0.003 0 0.001 -0.003 0.001 -0.012 0.028; host.channel_bandwidth 0.002 -0.004 -0.001 -0.132 0.011 0.01 0.056 0.007 0.427; host.nccl.ll128_hop 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_hop -0.001 0.018 -0.001 0.003 -0.004 -0.396 -0.062 0.01 0.017 0 0.105; host.nccl.ll128_proxy 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_proxy -0.002 0.023 -0.002 -0.023 0 -0.012 -0.127 -0.131 0.04 0 -0.179 0 0.399; host.nccl.ll_speed 0 0.005 0.001 0.129 -0.001 0.005 -0.044 -0.007 -0.423 0 0 0 0 0.071; host.nccl.simple_speed 0.001 -0.004 -0.001 -0.114 0.004 0.001 0.043 0.006 -0.223 0 0.095 0 0.102 0 0.319; host.nccl.tree_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_hop 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 370ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 4.51GB/s     # not determined: within a factor of 1.6, and trades off with host.nccl.ll_speed. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 854ns               # not determined: within a factor of 1.5, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.1us              # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 79.8GB/s        # within 7.1%
  nccl.cross_nic: 1
  nccl.ll128_hop: 0.968           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.966         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.381            # not determined: within a factor of 1.6, and trades off with host.channel_bandwidth. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 2.01           # not determined: within a factor of 1.5, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.05         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.11         # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.975            # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 0.983          # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.99           # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.898           # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_spread: 0.018               # not determined: within 0.059. To settle it, run large sizes at two node counts, such as 2 and 8
  preset: mi250x
  proxy_hop: 3.45us               # not determined: within a factor of 2.3. To settle it, run small sizes with one GPU on each node
  proxy_step: 8.11us              # within 3.1%
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
