# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by nccl; allreduce by nccl; alltoall by nccl; reduce-scatter by nccl; sendrecv by nccl
  max_nodes: 2
  max_size: 16GiB
  median_error: 0.038
  min_size: 32MiB
  p90_error: 0.1
  points: 112
  sources: nccl_N1_G4_cnode3-002.log; nccl_N1_G8_cnode3-002.log; pair_nccl_N2_G1_cnode3-002_cnode3-003.log; pair_nccl_N2_G2_cnode3-002_cnode3-003.log; pair_nccl_N2_G4_cnode3-002_cnode3-003.log; pair_nccl_N2_G8_cnode3-002_cnode3-003.log

fabric:
  bandwidth: 400Gbps
  hosts: 2
  latency: 300ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 18.4GB/s     # not determined: within a factor of 2. To settle it, run NCCL_PROTO=LL128 with NCCL_MAX_NCHANNELS=2
  kernel_hop: 589ns               # not determined: within a factor of 1.6. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 35.2us             # within 19%
  link_bandwidth: 351GB/s         # within 1.7%
  nccl.ll128_hop: 1               # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1             # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 0.982          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1            # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring on the same nodes
  nic_efficiency: 0.96            # within 2.4%
  preset: dgx-h100
  proxy_hop: 2.1us                # not determined: within a factor of 2.7. To settle it, run small sizes with one GPU on each node
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
