# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by multiradix
  max_nodes: 1
  max_size: 64MiB
  median_error: 0.017
  min_size: 8B
  noise: 0.032
  p90_error: 0.077
  points: 6
  sources: ext_mpi_collectives
  timing_overhead: 349ns          # not determined: within a factor of 4.9. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: host.link_bandwidth 0.163; host.kernel_sync -0.049 0.164; host.post -0.004 -0.31 0.736; calibration.timing_overhead -0.006 -0.478 -0.21 1.512; host.link_latency 0.263 -0.543 -0.208 -0.208 0.306; host.core_bandwidth 0 0 0 0 0 1; host.gpu_bandwidth -1.233 -0.342 -0.149 -0.134 0.286 0 0.641; host.copy_latency 0 0 0 0 0 0 0 0.7; fabric.latency 0 0 0 0 0 0 0 0 0.7; host.nic_efficiency 0 0 0 0 0 0 0 0 0 0.7; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0.5; host.message_rate 0 0 0 0 0 0 0 0 0 0 0 0.8; host.nic_latency 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 1
  routing: adaptive
  # latency:                      # not determined: no run shows it. To settle it, run small sizes between two nodes on one leaf switch, and on two

host:
  copy_latency: 6.5us             # not determined: within a factor of 2. To settle it, run collsim-native probe --memory cuda
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  gpu_bandwidth: 3170GB/s         # not determined: within a factor of 4.4, and trades off with host.link_bandwidth. To settle it, run collsim-native probe --memory cuda
  kernel_sync: 11.1us             # within 19%
  link_bandwidth: 359GB/s         # within 18%
  link_latency: 1.95us            # not determined: within a factor of 2.1, and trades off with host.kernel_sync. To settle it, run osu_latency inside a node
  post: 283ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: gh200
  rendezvous: 512KiB              # fits clearly better than 8KiB
  # nic_efficiency:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # message_rate:                 # not determined: no run shows it. To settle it, run osu_mbw_mr with all of a node's ranks
  # nic_latency:                  # not determined: no run shows it. To settle it, run small sizes between two nodes on one leaf switch, and on two
