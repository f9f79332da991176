# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by rabenseifner; allreduce by recursive-doubling; allreduce by ring
  max_nodes: 512
  max_size: 512MiB
  median_error: 0.081
  min_size: 32B
  noise: 0.168
  p90_error: 0.217
  points: 23
  sources: nodes0512.csv
  timing_overhead: 7.87us         # within 17%
  uncertainty: fabric.latency 0.458; host.nic_efficiency -0.003 0.094; host.pcie_bandwidth 0 0 0.5; host.post -0.152 -0.095 0 0.655; calibration.timing_overhead 0.091 -0.005 0 -0.012 0.131; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.681 0.057 0 -0.239 -0.072 0 0.103; host.core_bandwidth 0.007 -0.198 0 -0.004 -0.001 0 0.003 0.187; host.cache 0.006 0.103 0 0.01 -0.006 0 -0.012 -0.64 1.025; host.cache_speedup -0.021 -0.761 0 -0.17 0.011 0 0.161 -0.16 -0.031 0.643; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 512
  latency: 182ns                  # not determined: within a factor of 1.6, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 11300kB                  # not determined: within a factor of 3.4, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 7.98             # not determined: within a factor of 2.8, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 17.7GB/s        # not determined: within a factor of 1.3, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.0947          # within 9.9%
  nic_latency: 438ns              # not determined: within a factor of 2.1, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 4
  pcie_bandwidth: 26.5GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 177ns                     # not determined: within a factor of 2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
