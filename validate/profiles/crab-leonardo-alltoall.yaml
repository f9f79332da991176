# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: alltoall by direct
  max_nodes: 16
  max_size: 256MiB
  median_error: 0.075
  min_size: 32B
  noise: 0.317
  p90_error: 0.31
  points: 24
  sources: steady.csv
  timing_overhead: 211ns          # not determined: within a factor of 3.4. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.655; host.nic_efficiency 0 0.701; host.nic_spread 0 0 0.511; host.pcie_bandwidth 0 0 0 0.03; host.post -0.003 0 0 -0.006 0.111; calibration.timing_overhead -0.063 0 0 -0.059 -0.303 1.171; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.375 0 0 0.023 -0.079 -0.167 0 0.1; host.core_bandwidth 0 0 0 0 0 0 0 0 1; host.cache 0 0 0 0 0 0 0 0 0 1.5; host.cache_speedup 0 0 0 0 0 0 0 0 0 0 1; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 16
  latency: 343ns                  # not determined: within a factor of 1.9, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.5              # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.902           # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 1.15us             # not determined: within a factor of 1.5, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.044               # not determined: within 0.074. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  pcie_bandwidth: 22.4GB/s        # within 3.1%
  post: 267ns                     # within 12%
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
