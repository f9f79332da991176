# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by multiradix
  max_nodes: 1
  max_size: 16MiB
  median_error: 0.006
  min_size: 8B
  noise: 0.006
  p90_error: 0.006
  points: 3
  sources: ext_mpi_collectives
  timing_overhead: 351ns          # not determined: within a factor of 4.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: host.link_bandwidth 0.8; host.post 0 0.62; calibration.timing_overhead 0 -0.263 1.55; host.link_latency 0 -0.63 -0.255 0.158; host.core_bandwidth 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0.071; host.cache 0 0 0 0 0 -0.197 1.487; host.cache_speedup 0 -0.008 -0.007 0.022 0 -0.07 0 0.091; fabric.latency 0 0 0 0 0 0 0 0 0.7; host.nic_efficiency 0 0 0 0 0 0 0 0 0 0.7; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0.5; host.message_rate 0 0 0 0 0 0 0 0 0 0 0 0.8; host.nic_latency 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 1
  routing: adaptive
  # latency:                      # not determined: no run shows it. To settle it, run small sizes between two nodes on one leaf switch, and on two

host:
  cache: 16600kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 4.73             # within 12%
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  link_bandwidth: 10GB/s          # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 522ns             # not determined: within a factor of 2, and trades off with host.post. To settle it, run osu_latency inside a node
  memory_bandwidth: 488GB/s       # within 7.3%
  post: 232ns                     # not determined: within a factor of 1.9, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: cpu
  # nic_efficiency:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # message_rate:                 # not determined: no run shows it. To settle it, run osu_mbw_mr with all of a node's ranks
  # nic_latency:                  # not determined: no run shows it. To settle it, run small sizes between two nodes on one leaf switch, and on two
