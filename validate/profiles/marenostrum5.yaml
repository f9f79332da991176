# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl-ring; allreduce by nccl-tree
  max_nodes: 8
  max_size: 512MiB
  median_error: 0.032
  min_size: 256B
  noise: 0.089
  p90_error: 0.099
  points: 36
  sources: nodes04.csv; nodes08.csv
  uncertainty: fabric.latency 0.683; host.nic_efficiency 0 0.062; host.nic_spread 0.001 0.233 0.117; host.link_bandwidth -0.003 -0.076 0.072 0.651; host.kernel_sync -0.016 0.005 0.011 -0.022 0.548; host.kernel_hop -0.035 0.006 -0.007 0.005 -0.007 0.326; host.proxy_hop -0.219 0 -0.001 -0.029 -0.124 -0.439 0.302; host.proxy_step 0 -0.001 0.001 0 -0.016 0.006 -0.001 0.052; host.channel_bandwidth 0 -0.01 0.014 -0.002 0.003 0.004 0.008 -0.005 0.091; host.nccl.ll128_hop 0.042 -0.01 0.008 0.002 0.028 -0.239 -0.05 -0.012 0.043 0.137; host.nccl.simple_hop 0 0.005 -0.007 -0.001 0 0 -0.001 0 0.001 0 0.5; host.nccl.ll128_proxy 0.009 -0.001 0.002 0 0.009 -0.047 -0.006 -0.003 0.01 -0.381 0 0.308; host.nccl.simple_proxy 0 0.001 -0.003 -0.001 0 0 -0.001 0 0.001 0 0 0 0.5; host.nccl.ll_speed 0.007 0.02 -0.025 -0.004 -0.009 0.025 0.081 0.004 -0.084 -0.002 0 -0.003 0 0.123; host.nccl.simple_speed -0.001 -0.047 0.098 0.02 -0.004 0.005 0.01 0.001 -0.014 0 0.005 0 0.004 0.019 0.46; host.nccl.tree_speed -0.005 -0.005 0.018 -0.126 0.015 -0.029 -0.07 -0.003 -0.01 0 0 -0.001 0 -0.117 -0.005 0.121; host.nccl.tree_hop 0.003 0.011 -0.013 -0.009 -0.004 -0.003 -0.004 -0.041 -0.023 -0.047 0 -0.071 0 -0.032 -0.001 0.023 0.169; host.nccl.tree_proxy -0.022 -0.015 0.018 -0.036 -0.083 0.105 -0.252 0.033 0.018 0.039 0 0.058 0 0.032 -0.003 0.081 -0.184 0.139; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 258ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 12.5GB/s     # within 9.7%
  kernel_hop: 693ns               # not determined: within a factor of 1.4, and trades off with host.nccl.ll128_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 2.73us             # not determined: within a factor of 1.7. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 371GB/s         # not determined: within a factor of 1.9, and trades off with host.nccl.tree_speed. To settle it, run sizes of 256MiB and more on one node
  link_topology: pairwise
  nccl.ll128_hop: 1.34            # not determined: within a factor of 1.3, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.07          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.765            # within 19%
  nccl.simple_hop: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.01         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.881        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.823            # within 22%
  nccl.tree_proxy: 1.07           # not determined: within a factor of 1.5, and trades off with host.nccl.tree_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 2.38           # within 25%
  nic_efficiency: 0.958           # within 6.4%
  nic_spread: 0.06                # not determined: within 0.042, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  nvls: false
  preset: dgx-h100
  proxy_hop: 1.17us               # not determined: within a factor of 1.8, and trades off with host.kernel_hop. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.71us              # within 5.6%
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
