# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi; allreduce by rabenseifner; allreduce by recursive-doubling; allreduce by ring
  max_nodes: 32
  max_size: 512MiB
  median_error: 0.091
  min_size: 32B
  noise: 0.185
  p90_error: 0.221
  points: 34
  sources: marenostrum5.csv
  timing_overhead: 13.2us         # within 15%
  uncertainty: fabric.latency 0.572; host.nic_efficiency -0.002 0.094; host.post -0.288 -0.039 0.427; calibration.timing_overhead 0.075 -0.008 -0.031 0.114; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.271 0.034 -0.135 -0.11 0 0.081; host.core_bandwidth 0.002 -0.104 0 0 0 0 0.132; host.cache -0.001 -0.011 0.01 0.002 0 -0.012 -0.552 0.548; host.cache_speedup 0.024 -0.577 -0.064 -0.014 0 0.073 -0.128 -0.029 0.328; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 32
  latency: 150ns                  # not determined: within a factor of 1.8, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 14MB                     # not determined: within a factor of 2.2, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 6.86             # not determined: within a factor of 2, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 22.1GB/s        # within 18%
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.356           # within 9.9%
  nic_latency: 745ns              # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 436ns                     # not determined: within a factor of 1.7, and trades off with fabric.latency. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 64
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
