# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by nccl; allreduce by nccl; alltoall by nccl; reduce-scatter by nccl; sendrecv by nccl
  max_nodes: 2
  max_size: 16GiB
  median_error: 0.028
  min_size: 32MiB
  noise: 0.068
  p90_error: 0.09
  points: 124
  sources: nccl_N1_G4_cnode3-002.log; nccl_N1_G8_cnode3-002.log; pair_nccl_N2_G1_cnode3-002_cnode3-003.log; pair_nccl_N2_G2_cnode3-002_cnode3-003.log; pair_nccl_N2_G4_cnode3-002_cnode3-003.log; pair_nccl_N2_G8_cnode3-002_cnode3-003.log
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.019; host.link_bandwidth 0 0 0.02; host.kernel_launch 0 0.001 0.062 0.224; host.call_issue 0 0 0 0 0.5; host.kernel_hop 0 0 -0.003 -0.113 0 0.392; host.proxy_hop 0 0.005 0 0 0 0 1; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 0 0.002 0.013 0 0.001 0 0 0.051; host.nccl.ll128_hop 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_hop 0 0 -0.003 -0.113 0 -0.264 0 0 0.015 0 0.289; host.nccl.ll128_proxy 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_proxy 0 0.001 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_speed 0 0 -0.186 0.069 0 0.033 0 0 -0.03 0 0.077 0 0 0 0.328; host.nccl.tree_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_hop 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.tree_proxy 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.kernel_sync 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.6

fabric:
  bandwidth: 400Gbps
  hosts: 2
  latency: 300ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  call_issue: 5us                 # not determined: within a factor of 1.6. To settle it, run a broadcast at small sizes
  channel_bandwidth: 19.8GB/s     # within 5.4%
  kernel_hop: 690ns               # not determined: within a factor of 1.5, and trades off with host.nccl.simple_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_launch: 31.8us           # within 26%
  link_bandwidth: 361GB/s         # within 2.0%
  nccl.ll128_hop: 1               # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1             # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.863          # not determined: within a factor of 1.5, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.999        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.62         # not determined: within a factor of 1.5, and trades off with host.link_bandwidth. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nccl.version: 2.29              # as the logs state
  nic_efficiency: 0.914           # within 1.9%
  preset: dgx-h100
  proxy_hop: 2.09us               # not determined: within a factor of 2.7. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # kernel_sync:                  # not determined: no run shows it. To settle it, run small sizes on one node, with -z 1
