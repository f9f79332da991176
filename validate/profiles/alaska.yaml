# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 2
  max_size: 1MiB
  median_error: 0.081
  min_size: 4B
  noise: 0.263
  p90_error: 0.318
  points: 10
  sources: Osu_allreduce.out
  timing_overhead: 211ns          # not determined: within a factor of 4.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.59; host.nic_efficiency 0.003 0.389; host.link_bandwidth 0 0 0.8; host.post -0.111 0.005 0 0.76; calibration.timing_overhead -0.005 0.218 0 -0.025 1.553; host.message_rate 0 0 0 0 0 0.817; host.nic_latency -0.526 0.014 0 -0.257 -0.011 0 0.175; host.link_latency 0.026 0.014 0 -0.188 -0.079 0 -0.016 0.142; host.core_bandwidth 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0.001 0.004 0 -0.011 -0.005 0 -0.002 0.008 0 0.285; host.cache 0.001 0.015 0 -0.008 0.003 0 -0.002 -0.016 0 -1.377 0.466; host.cache_speedup -0.001 -0.032 0 0.012 -0.009 0 0.005 0.041 0 -0.286 -0.009 0.068; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 2
  latency: 264ns                  # not determined: within a factor of 1.8, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  # routing:                      # not determined: stays ecmp, as no run shows another. To settle it, run a large alltoall on nodes of several leaves; or set it yourself

host:
  cache: 9020kB                   # not determined: within a factor of 4.3, and trades off with host.memory_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 2.02             # not determined: within a factor of 1.3, and trades off with host.memory_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 20.3GB/s        # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  link_bandwidth: 9.97GB/s        # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 741ns             # not determined: within a factor of 1.3, and trades off with host.post. To settle it, run osu_latency inside a node
  memory_bandwidth: 57.8GB/s      # not determined: within a factor of 1.3, and trades off with host.cache_speedup. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 14600000          # not determined: within a factor of 2.3. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: tuned-4.0
  nic_efficiency: 1               # not determined: within a factor of 1.5. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 536ns              # not determined: within a factor of 1.8, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 186ns                     # not determined: within a factor of 2.2, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 32
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
