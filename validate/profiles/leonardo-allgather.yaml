# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by mpi; allgather by recursive-doubling; allgather by ring
  max_nodes: 32
  max_size: 256MiB
  median_error: 0.114
  min_size: 256B
  noise: 0.331
  p90_error: 0.396
  points: 24
  sources: leonardo.csv
  timing_overhead: 5.77us         # within 23%
  uncertainty: fabric.latency 0.737; host.nic_efficiency -0.002 0.08; host.pcie_bandwidth 0 0 0.5; host.post -0.06 -0.027 0 0.802; calibration.timing_overhead 0.14 -0.011 0 -0.024 0.155; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.295 0.013 0 -0.051 -0.077 0 0.057; host.core_bandwidth 0 -0.64 0 -0.022 -0.05 0 0.059 0.763; host.cache 0 0 0 0 0 0 0 0 1.5; host.cache_speedup -0.026 -0.307 0 -0.029 -0.064 0 0.084 -0.271 0 0.904; host.nic_spread 0 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 32
  latency: 133ns                  # not determined: within a factor of 2.1, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1                # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 21.8GB/s        # not determined: within a factor of 2.7, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.355           # within 8.3%
  nic_latency: 1.32us             # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 4
  pcie_bandwidth: 26.1GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 118ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
