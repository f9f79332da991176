# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by ring
  max_nodes: 4
  max_size: 128MiB
  median_error: 0.026
  min_size: 8B
  noise: 0.123
  p90_error: 0.202
  points: 20
  sources: nanjing.csv
  timing_overhead: 7.85us         # within 13%
  uncertainty: fabric.latency 0.677; host.nic_efficiency 0 0.316; host.post 0 0 0.8; calibration.timing_overhead -0.003 0 -0.057 0.103; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.307 0 0 -0.111 0 0.059; host.core_bandwidth 0 -0.995 0 0.004 0 -0.005 0.244; host.cache 0 0 0 0 0 0 0 1.5; host.cache_speedup 0.003 -0.063 0 -0.073 0 0.084 -0.311 0 0.468; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 351ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1                # not determined: within a factor of 1.8. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 53.6GB/s        # not determined: within a factor of 2.8, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 1               # not determined: within a factor of 1.4, and trades off with host.core_bandwidth. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 1.53us             # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 186ns                     # not determined: within a factor of 2.2, and trades off with calibration.timing_overhead. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
