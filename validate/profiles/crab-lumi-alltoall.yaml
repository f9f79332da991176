# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: alltoall by direct
  max_nodes: 16
  max_size: 256MiB
  median_error: 0.069
  min_size: 32B
  noise: 0.143
  p90_error: 0.185
  points: 24
  sources: steady.csv
  timing_overhead: 658ns          # not determined: within a factor of 1.9, and trades off with host.post. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.602; host.nic_efficiency 0.01 0.149; host.nic_spread 0.015 0.307 0.087; host.post -0.002 -0.006 0.005 0.058; calibration.timing_overhead -0.123 -0.027 0.025 -0.341 0.503; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.472 0.108 -0.092 -0.039 -0.423 0 0.27; host.core_bandwidth 0 0 0 0 0 0 0 0.209; host.cache 0 0 0 0 0 0 0 -0.542 1.396; host.cache_speedup 0 0 0 0 0 0 0 -0.859 -0.345 0.356; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 16
  latency: 242ns                  # not determined: within a factor of 1.8, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 15200kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.28             # not determined: within a factor of 2.7, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 6.91GB/s        # within 23%
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.625           # within 16%
  nic_latency: 458ns              # not determined: within a factor of 2, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.16                # not determined: within 0.083, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 1
  post: 999ns                     # within 6.0%
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
