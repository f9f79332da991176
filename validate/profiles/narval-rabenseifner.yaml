# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by rabenseifner
  max_nodes: 32
  max_size: 128MiB
  median_error: 0.052
  min_size: 1MiB
  noise: 0.121
  p90_error: 0.151
  points: 32
  sources: narval.csv
  timing_overhead: 300ns          # not determined: within a factor of 5. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.7; host.nic_efficiency 0 0.057; host.nic_spread 0 0.146 0.071; host.link_bandwidth 0 -0.159 0.239 0.748; host.kernel_sync 0 0.004 0.002 0 0.6; host.post 0 0.001 0.001 0 0 0.8; calibration.timing_overhead 0 0.001 0 0 0 0 1.6; host.message_rate 0 0 0 0 0 0 0 0.814; host.nic_latency -0.005 0.003 -0.025 0.009 -0.008 -0.002 0 0 0.053; host.link_latency 0.001 0.056 0.024 0.005 -0.002 0 0 0 -0.373 0.919; host.core_bandwidth 0 0 0 0 0 0 0 0 0 0 1; host.gpu_bandwidth 0 -0.183 0.29 -0.132 0 0 0 0 0.168 0.073 0 1.443; host.copy_latency 0 0 0 0 0 0 0 0 0 0 0 0 0.7

fabric:
  bandwidth: 100Gbps
  hosts: 32
  latency: 302ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  copy_latency: 6.5us             # not determined: within a factor of 2. To settle it, run collsim-native probe --memory cuda
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  gpu_bandwidth: 1240GB/s         # not determined: within a factor of 4.5. To settle it, run collsim-native probe --memory cuda
  kernel_sync: 4.11us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 218GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 3.11us            # not determined: within a factor of 2.7. To settle it, run osu_latency inside a node
  link_topology: pairwise
  message_rate: 8450000           # not determined: within a factor of 2.3. To settle it, run osu_mbw_mr with all of a node's ranks
  nccl.cpu: amd
  nccl.version: 2.8
  nic_efficiency: 0.253           # within 5.9%
  nic_latency: 82.7us             # within 6.2%
  nic_spread: 0.026               # within 0.02
  nics: 1
  post: 320ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: dgx-a100
  ranks: 4

job:
  average: mean
  iterations: 3
