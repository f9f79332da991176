# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: reduce-scatter by mpi; reduce-scatter by rabenseifner; reduce-scatter by ring
  max_nodes: 32
  max_size: 512MiB
  median_error: 0.152
  min_size: 256B
  noise: 0.386
  p90_error: 0.43
  points: 24
  sources: marenostrum5.csv
  timing_overhead: 16.5us         # within 9.2%
  uncertainty: fabric.latency 0.473; host.nic_efficiency 0.001 0.698; host.post -0.193 -0.001 0.749; calibration.timing_overhead 0.033 0 -0.009 0.081; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.737 0.001 -0.303 -0.258 0 0.274; host.core_bandwidth 0 -0.052 0 0 0 0 0.053; host.cache -0.004 0.001 0.007 0.007 0 -0.012 -0.523 1.039; host.cache_speedup 0.012 -0.067 -0.02 -0.021 0 0.035 -0.054 -0.002 0.073; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 32
  latency: 174ns                  # not determined: within a factor of 1.6, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 8710kB                   # not determined: within a factor of 3.2. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 2.3              # within 13%
  core_bandwidth: 5.19GB/s        # within 7.7%
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.935           # not determined: within a factor of 2, and trades off with host.core_bandwidth. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 380ns              # not determined: within a factor of 2.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 182ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 64
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
