# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: reduce-scatter by mpi; reduce-scatter by rabenseifner; reduce-scatter by ring
  max_nodes: 64
  max_size: 512MiB
  median_error: 0.104
  min_size: 256B
  noise: 0.277
  p90_error: 0.358
  points: 45
  sources: leonardo.csv
  timing_overhead: 13.6us         # within 8.1%
  uncertainty: fabric.latency 0.417; host.nic_efficiency -0.005 0.129; host.pcie_bandwidth 0 0 0.5; host.link_bandwidth -0.001 0.049 0 0.245; host.post -0.148 -0.007 0 -0.006 0.783; calibration.timing_overhead 0.051 0.004 0 0 -0.005 0.058; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.826 0.001 0 0.003 -0.213 -0.108 0 0.138; host.link_latency 0.009 0.089 0 0.008 -0.041 -0.153 0 -0.093 0.927; host.core_bandwidth 0.001 -0.023 0 -0.024 0.001 0.001 0 -0.001 0 0.046; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 1; host.cache 0.001 -0.001 0 0.01 -0.003 -0.003 0 0.002 0 -0.021 0 0.047; host.cache_speedup -0.003 -0.075 0 0.024 -0.011 0 0 0.02 0.002 -0.046 0 -0.011 0.064; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 64
  latency: 205ns                  # not determined: within a factor of 1.5, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 29200kB                  # within 5.4%
  cache_speedup: 9.08             # within 12%
  core_bandwidth: 2.65GB/s        # within 5.9%
  link_bandwidth: 1.96GB/s        # within 28%
  link_latency: 277ns             # not determined: within a factor of 2.6. To settle it, run osu_latency inside a node
  memory_bandwidth: 335GB/s       # not determined: within a factor of 2.7. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 1               # within 14%
  nic_latency: 394ns              # not determined: within a factor of 2.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 4
  pcie_bandwidth: 26.5GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 116ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 32
  ranks_per_pcie_link: 32
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
