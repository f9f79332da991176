# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl-ring; allreduce by nccl-tree
  max_nodes: 8
  max_size: 512MiB
  median_error: 0.035
  min_size: 256B
  noise: 0.083
  p90_error: 0.107
  points: 36
  sources: nodes04.csv; nodes08.csv
  uncertainty: fabric.latency 0.683; host.nic_efficiency 0 0.07; host.nic_spread 0 0.277 0.116; host.link_bandwidth -0.003 -0.076 0.073 0.654; host.kernel_sync -0.018 0.009 0.011 -0.02 0.549; host.kernel_hop -0.032 0.009 -0.008 0.005 -0.005 0.324; host.proxy_hop -0.214 -0.004 -0.005 -0.031 -0.129 -0.41 0.319; host.proxy_step 0 -0.001 0.001 0 -0.016 0.006 -0.002 0.052; host.channel_bandwidth 0 -0.01 0.014 -0.002 0.002 0.004 0.007 -0.004 0.09; host.nccl.ll128_hop 0.038 -0.011 0.011 0.002 0.025 -0.248 -0.053 -0.011 0.038 0.132; host.nccl.simple_hop 0 0.005 -0.007 -0.001 0 0 -0.001 0 0.001 0 0.5; host.nccl.ll128_proxy 0.008 -0.005 -0.001 0.001 0.012 -0.046 0.001 -0.004 0.008 -0.379 0 0.311; host.nccl.simple_proxy 0 0 -0.003 -0.001 0 0 -0.001 0 0.001 0 0 0 0.5; host.nccl.ll_speed 0.007 0.021 -0.028 -0.005 -0.011 0.035 0.094 0.004 -0.082 -0.002 0 -0.003 0 0.128; host.nccl.simple_speed -0.001 -0.039 0.097 0.021 -0.004 0.006 0.012 0.001 -0.014 0 0.005 0 0.004 0.02 0.46; host.nccl.tree_speed -0.005 -0.004 0.02 -0.128 0.018 -0.038 -0.081 -0.003 -0.01 0 0 0 0 -0.121 -0.005 0.122; host.nccl.tree_hop 0.004 0.009 -0.014 -0.008 0 0.001 -0.004 -0.044 -0.018 -0.038 0 -0.076 0 -0.034 -0.001 0.022 0.171; host.nccl.tree_proxy -0.025 -0.012 0.021 -0.034 -0.079 0.11 -0.27 0.032 0.012 0.029 0 0.057 0 0.032 -0.003 0.079 -0.169 0.133; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 200Gbps
  hosts: 8
  latency: 262ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 13GB/s       # within 9.6%
  kernel_hop: 729ns               # not determined: within a factor of 1.4, and trades off with host.nccl.ll128_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 2.76us             # not determined: within a factor of 1.7. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 367GB/s         # not determined: within a factor of 1.9, and trades off with host.nccl.tree_speed. To settle it, run sizes of 256MiB and more on one node
  link_topology: pairwise
  nccl.ll128_hop: 1.42            # not determined: within a factor of 1.3, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.07          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 0.771            # within 20%
  nccl.simple_hop: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.01         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 0.865        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 0.734            # within 22%
  nccl.tree_proxy: 1.06           # not determined: within a factor of 1.5, and trades off with host.proxy_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 2.28           # within 26%
  nic_efficiency: 0.964           # within 7.2%
  nic_spread: 0.061               # not determined: within 0.048, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  nvls: false
  preset: dgx-h100
  proxy_hop: 1.23us               # not determined: within a factor of 1.8, and trades off with host.kernel_hop. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.71us              # within 5.6%
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
