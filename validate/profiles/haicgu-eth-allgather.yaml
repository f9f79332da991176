# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by ring
  max_nodes: 8
  max_size: 128MiB
  median_error: 0.046
  min_size: 8B
  noise: 0.079
  p90_error: 0.185
  points: 10
  sources: haicgu-eth.csv
  timing_overhead: 1.35us         # not determined: within a factor of 1.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.648; host.nic_efficiency 0.001 0.183; host.nic_spread 0 0.354 0.326; host.post -0.02 -0.022 0.025 0.736; calibration.timing_overhead -0.022 -0.033 0.05 -0.169 0.548; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.398 0.016 -0.021 -0.07 -0.125 0 0.077; host.core_bandwidth -0.002 -0.216 0.08 -0.001 -0.001 0 0.001 0.219; host.cache 0 0.042 -0.036 0.005 0.008 0 -0.009 -0.789 1.268; host.cache_speedup 0 -0.556 0.357 -0.036 -0.059 0 0.067 -0.196 -0.026 0.618; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 342ns                  # not determined: within a factor of 1.9, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 12700kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 4.35             # not determined: within a factor of 2.5, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 10.3GB/s        # not determined: within a factor of 1.4, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.868           # within 20%
  nic_latency: 1.09us             # not determined: within a factor of 1.5, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.05                # not determined: within 0.072, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 1
  post: 193ns                     # not determined: within a factor of 2.1. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
