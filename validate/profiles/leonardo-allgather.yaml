# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by mpi; allgather by recursive-doubling; allgather by ring
  max_nodes: 32
  max_size: 256MiB
  median_error: 0.115
  min_size: 256B
  noise: 0.334
  p90_error: 0.384
  points: 24
  sources: leonardo.csv
  timing_overhead: 5.95us         # within 22%
  uncertainty: fabric.latency 0.75; host.nic_efficiency -0.003 0.078; host.pcie_bandwidth 0 0 0.5; host.post -0.057 -0.029 0 0.8; calibration.timing_overhead 0.134 -0.011 0 -0.025 0.147; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.295 0.014 0 -0.05 -0.075 0 0.058; host.core_bandwidth 0 -0.602 0 -0.022 -0.048 0 0.061 0.797; host.cache 0 -0.006 0 0 0 0 0 -0.004 1.5; host.cache_speedup -0.024 -0.288 0 -0.028 -0.061 0 0.083 -0.23 -0.002 0.926; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 32
  latency: 128ns                  # not determined: within a factor of 2.1, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16900kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.01             # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 23GB/s          # not determined: within a factor of 2.7, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.345           # within 8.1%
  nic_latency: 1.29us             # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 4
  pcie_bandwidth: 26.5GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 118ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
