# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by ring
  max_nodes: 16
  max_size: 16MiB
  median_error: 0.113
  min_size: 64B
  noise: 0.216
  p90_error: 0.376
  points: 21
  sources: steady.csv
  timing_overhead: 2.39us         # within 25%
  uncertainty: fabric.latency 0.606; host.nic_efficiency 0.001 0.226; host.nic_spread 0 0.424 0.159; host.pcie_bandwidth 0 0 0 0.5; host.post -0.035 -0.017 0.024 0 0.692; calibration.timing_overhead -0.009 -0.003 0.015 0 -0.039 0.221; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.494 0.007 -0.015 0 -0.098 -0.1 0 0.074; host.core_bandwidth 0.001 -0.411 0.134 0 -0.025 -0.011 0 0.03 0.772; host.cache 0 0 0 0 0 0 0 0 0 1.5; host.cache_speedup 0.001 -0.411 0.134 0 -0.025 -0.011 0 0.03 -0.639 0 0.433; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 16
  latency: 305ns                  # not determined: within a factor of 1.8, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 2.53             # not determined: within a factor of 2.4, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 33.7GB/s        # not determined: within a factor of 2.4, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.48            # within 25%
  nic_latency: 731ns              # not determined: within a factor of 1.7, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.104               # not determined: within 0.093, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  pcie_bandwidth: 26.5GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 146ns                     # not determined: within a factor of 2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
