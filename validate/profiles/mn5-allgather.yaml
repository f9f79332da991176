# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by mpi; allgather by recursive-doubling; allgather by ring
  max_nodes: 32
  max_size: 512MiB
  median_error: 0.183
  min_size: 256B
  noise: 0.305
  p90_error: 0.375
  points: 24
  sources: marenostrum5.csv
  timing_overhead: 10.1us         # within 16%
  uncertainty: fabric.latency 0.552; host.nic_efficiency -0.002 0.089; host.post -0.172 -0.02 0.763; calibration.timing_overhead 0.065 -0.005 -0.02 0.133; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.367 0.016 -0.049 -0.108 0 0.084; host.core_bandwidth 0 -0.632 -0.017 -0.025 0 0.079 0.767; host.cache 0 0 0 0 0 0 0 1.5; host.cache_speedup -0.016 -0.384 -0.024 -0.032 0 0.11 -0.335 0 0.788; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 32
  latency: 169ns                  # not determined: within a factor of 1.7, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1                # not determined: within a factor of 2.6, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 19.2GB/s        # not determined: within a factor of 2.7, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.694           # within 9.3%
  nic_latency: 826ns              # not determined: within a factor of 1.5, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 131ns                     # not determined: within a factor of 2.2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 64
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
