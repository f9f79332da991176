# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: alltoall by direct
  max_nodes: 8
  max_size: 1GiB
  median_error: 0.031
  min_size: 64B
  noise: 0.159
  p90_error: 0.282
  points: 5
  sources: haicgu-ib.csv
  timing_overhead: 294ns          # not determined: within a factor of 4.7. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.699; host.nic_efficiency 0 0.049; host.post -0.007 -0.117 0.625; calibration.timing_overhead -0.011 -0.084 -0.305 1.524; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.137 0.065 -0.12 -0.104 0 0.144; host.core_bandwidth 0 0 0 0 0 0 1; host.cache 0 0 0 0 0 0 0 1.5; host.cache_speedup 0 0 0 0 0 0 0 0 1; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 334ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.5              # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.974           # within 5.1%
  nic_latency: 3.33us             # not determined: within a factor of 1.3, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 158ns                     # not determined: within a factor of 1.9, and trades off with host.nic_latency. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
