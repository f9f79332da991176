# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; alltoall by nccl
  max_nodes: 8
  max_size: 8GiB
  median_error: 0.034
  min_size: 1B
  noise: 0.074
  p90_error: 0.133
  points: 175
  sources: sweep.csv
  uncertainty: fabric.latency 0.712; host.nic_efficiency 0 0.029; host.nic_spread -0.002 0.112 0.105; host.link_bandwidth 0 0.013 0 0.111; host.kernel_sync -0.006 -0.001 0 0 0.046; host.kernel_hop 0.003 -0.003 0 0.002 -0.048 0.223; host.proxy_hop -0.144 0.006 -0.001 0 -0.159 -0.023 0.086; host.proxy_step 0 0 0 0 -0.002 -0.001 -0.001 0.05; host.channel_bandwidth 0 0 0 0 0 0 0 0 0.016; host.nccl.ll128_hop -0.004 -0.004 -0.002 -0.002 0.022 -0.19 0.006 0 0.007 0.297; host.nccl.simple_hop 0.003 0.001 0 0.012 -0.022 -0.028 0 0 0.005 0 0.487; host.nccl.ll128_proxy 0.039 0.058 -0.001 0 0.04 0.014 -0.046 0 0.026 -0.036 0 0.308; host.nccl.simple_proxy 0.127 -0.005 0 0 0.113 0.022 -0.086 -0.006 0.003 0 0 0 0.031; host.nccl.ll_speed 0.001 -0.007 0.003 -0.003 0.02 0.013 0.04 0.001 -0.01 -0.003 0 0.001 0 0.159; host.nccl.simple_speed 0.003 -0.191 0.002 -0.04 0 0 0 -0.002 -0.012 0 0.001 0 0.01 0 0.25; host.nccl.tree_speed 0 -0.002 0 -0.003 -0.003 0 -0.002 0 -0.016 0.007 0 -0.006 0 -0.012 0 0.074; host.nccl.tree_hop 0.001 -0.005 0.002 -0.001 0.013 -0.026 0 0 -0.011 -0.275 0 -0.065 0 -0.015 0 0.077 0.132; host.nccl.tree_proxy 0.072 -0.005 0 0 0.141 -0.018 -0.08 0 0.001 0.057 0 0.012 0 0.02 0 -0.009 -0.034 0.066; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 181ns                  # not determined: within a factor of 2, and trades off with host.nccl.simple_proxy. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 7.48GB/s     # within 1.6%
  kernel_hop: 330ns               # within 26%
  kernel_sync: 12us               # within 4.8%
  link_bandwidth: 217GB/s         # within 12%
  link_topology: pairwise
  nccl.ll128_hop: 3.6             # not determined: within a factor of 1.4, and trades off with host.nccl.tree_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.32          # not determined: within a factor of 1.4. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1.1              # within 18%
  nccl.simple_hop: 1.29           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.54         # within 21%
  nccl.simple_speed: 1.41         # not determined: within a factor of 1.4, and trades off with host.nic_efficiency. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.12             # not determined: within a factor of 1.4, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 2.33           # within 22%
  nccl.tree_speed: 1.57           # within 8.0%
  nccl.version: 2.16
  nic_efficiency: 1               # within 2.9%
  nic_spread: 0.034               # within 0.021
  nics: 4
  preset: dgx-a100
  proxy_hop: 1.5us                # within 26%
  proxy_step: 1.53us              # within 5.1%
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
