# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl; allreduce by rabenseifner
  max_nodes: 32
  max_size: 128MiB
  median_error: 0.04
  min_size: 1MiB
  noise: 0.098
  p90_error: 0.149
  points: 64
  sources: narval.csv
  timing_overhead: 299ns          # not determined: within a factor of 5. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.705; host.nic_efficiency 0 0.046; host.nic_spread 0 0.146 0.076; host.link_bandwidth 0 0 -0.001 0.799; host.kernel_sync 0 0.011 -0.003 0 0.598; host.kernel_hop -0.011 -0.009 0.004 -0.001 -0.002 0.441; host.proxy_hop -0.02 0.062 -0.036 0.005 -0.011 -0.257 0.882; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.004 0.008 0 0.001 0.004 0.006 0 0.07; host.nccl.ll128_hop -0.011 -0.009 0.004 -0.001 -0.002 -0.34 -0.227 0 0.064 0.154; host.nccl.simple_hop 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll128_proxy -0.005 -0.001 0.003 0.001 -0.002 -0.063 -0.07 0 0.023 -0.433 0 0.211; host.nccl.simple_proxy 0 0.016 -0.011 0 0 0.001 -0.002 0 0.001 0 0 0 0.499; host.nccl.ll_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_speed 0 -0.063 0.037 0 0.001 -0.002 0.006 0 -0.002 0 0 0 0.004 0 0.494; host.nccl.tree_speed -0.003 0.003 -0.004 -0.016 -0.001 0.006 -0.028 0 -0.057 0.015 0 0 0 0 0 0.154; host.nccl.tree_hop 0.011 0.008 -0.004 -0.008 -0.001 -0.054 0.113 0 -0.046 -0.087 0 -0.019 0 0 0 0.192 0.135; host.nccl.tree_proxy 0 0.001 -0.001 -0.001 0 -0.004 0.009 0 -0.005 -0.007 0 -0.002 0 0 0 0 -0.167 0.469; host.post 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.8; calibration.timing_overhead 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1.6; host.message_rate 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.8; host.nic_latency -0.007 -0.003 -0.002 0 -0.008 0 0 0 0 0 0 0 0 0 0 0 0 0 -0.002 0 0 0.059; host.link_latency 0.001 0.01 0.007 0 -0.002 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 -0.331 0.937; host.core_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1; host.gpu_bandwidth 0 -0.003 0.006 -0.01 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.013 0.005 0 0.028; host.copy_latency 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 32
  latency: 350ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 7.81GB/s     # within 7.3%
  copy_latency: 6.5us             # not determined: within a factor of 2. To settle it, run collsim-native probe --memory cuda
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  gpu_bandwidth: 6.34GB/s         # within 3.4%
  kernel_hop: 1.04us              # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.23us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 256GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 2.97us            # not determined: within a factor of 2.7. To settle it, run osu_latency inside a node
  link_topology: pairwise
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nccl.cpu: amd
  nccl.ll128_hop: 1.74            # not determined: within a factor of 1.6, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.1           # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.994        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.04         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.48             # not determined: within a factor of 1.3, and trades off with host.nccl.tree_speed. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.05           # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.908          # within 18%
  nccl.version: 2.8
  nic_efficiency: 1               # within 4.7%
  nic_latency: 80.1us             # within 6.2%
  nic_spread: 0.016               # within 0.019
  nics: 1
  post: 320ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: dgx-a100
  proxy_hop: 2.99us               # not determined: within a factor of 2.5, and trades off with host.nccl.tree_hop. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes

job:
  average: mean
  iterations: 3
