# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: alltoall by direct
  max_nodes: 4
  max_size: 512MiB
  median_error: 0.024
  min_size: 32B
  noise: 0.116
  p90_error: 0.123
  points: 9
  sources: haicgu-eth.csv
  timing_overhead: 1.96us         # not determined: within a factor of 1.5, and trades off with host.post. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.633; host.nic_efficiency 0.001 0.037; host.post 0.055 -0.007 0.781; calibration.timing_overhead -0.051 -0.016 -0.309 0.219; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.404 0.042 0.155 -0.291 0 0.166; host.core_bandwidth 0 0 0 0 0 0 1; host.cache 0 0 0 0 0 0 0 1.5; host.cache_speedup 0 0 0 0 0 0 0 0 1; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 4
  latency: 326ns                  # not determined: within a factor of 1.9, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.5              # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.858           # within 3.8%
  nic_latency: 885ns              # not determined: within a factor of 1.7, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 203ns                     # not determined: within a factor of 2.2, and trades off with calibration.timing_overhead. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
