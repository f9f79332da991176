# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; alltoall by nccl
  max_nodes: 8
  max_size: 8GiB
  median_error: 0.034
  min_size: 1B
  noise: 0.072
  p90_error: 0.137
  points: 175
  sources: sweep.csv
  uncertainty: fabric.latency 0.698; host.nic_efficiency 0 0.016; host.nic_spread 0 0.069 0.124; host.link_bandwidth 0 0.003 0 0.07; host.kernel_sync -0.006 0 0.001 0 0.048; host.kernel_hop 0.003 -0.005 0 0.002 -0.036 0.215; host.proxy_hop -0.16 0.001 -0.001 -0.001 -0.172 -0.026 0.091; host.proxy_step 0 0 0 0 -0.002 -0.001 -0.001 0.05; host.channel_bandwidth -0.001 -0.013 0.004 0 0.003 0.008 0.007 -0.002 0.081; host.nccl.ll128_hop -0.012 -0.014 -0.001 -0.002 -0.006 -0.12 0.02 -0.003 0.103 0.341; host.nccl.simple_hop 0.003 -0.002 0 0.014 -0.02 -0.022 0.001 0 0.014 0 0.495; host.nccl.ll128_proxy -0.005 -0.001 -0.001 0 0.003 0.009 0.002 -0.002 0.087 -0.061 0 0.515; host.nccl.simple_proxy 0.143 -0.001 0.001 0.001 0.126 0.026 -0.09 -0.006 0.006 0 0 0 0.03; host.nccl.ll_speed 0 0.004 0 -0.001 0.019 0 0.035 0.002 -0.062 -0.002 0 0.001 0 0.127; host.nccl.simple_speed 0 -0.138 0 -0.037 -0.002 -0.005 -0.005 -0.001 -0.061 0 0.002 0 0.014 0 0.357; host.nccl.tree_speed 0.001 0.012 -0.003 -0.002 -0.004 -0.006 -0.011 0.002 -0.075 0.004 0 -0.01 0 -0.011 0 0.082; host.nccl.tree_hop 0.011 0.019 -0.001 -0.001 0.039 -0.085 -0.026 0.003 -0.108 -0.336 0 -0.064 0 -0.011 0 0.073 0.114; host.nccl.tree_proxy 0.062 -0.008 0 0.001 0.138 -0.039 -0.072 -0.001 0.046 0.167 0 0.03 0 0.021 0 -0.027 -0.062 0.076; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 194ns                  # not determined: within a factor of 2, and trades off with host.nccl.simple_proxy. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 4.56GB/s     # within 8.6%
  kernel_hop: 329ns               # within 24%
  kernel_sync: 11.9us             # within 5.0%
  link_bandwidth: 197GB/s         # within 7.2%
  link_topology: pairwise
  nccl.ll128_hop: 1.88            # not determined: within a factor of 1.5, and trades off with host.nccl.tree_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 0.609         # not determined: within a factor of 1.7. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1.42             # within 16%
  nccl.simple_hop: 1.32           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1.65         # within 24%
  nccl.simple_speed: 3.18         # not determined: within a factor of 1.5. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 2.22             # not determined: within a factor of 1.5, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 2.01           # not determined: within a factor of 1.3, and trades off with host.nccl.ll128_hop. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 2.48           # within 12%
  nccl.version: 2.16
  nic_efficiency: 0.947           # within 1.6%
  nic_spread: 0.009               # within 0.015
  nics: 4
  preset: dgx-a100
  proxy_hop: 1.43us               # not determined: within a factor of 1.3, and trades off with host.nccl.simple_proxy. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.53us              # within 5.1%
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes
