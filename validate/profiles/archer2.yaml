# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 8
  max_size: 1MiB
  median_error: 0.123
  min_size: 4B
  noise: 0.251
  p90_error: 0.347
  points: 76
  sources: osu_allreduce_1nodes_128processes_202203071112.dat; osu_allreduce_2nodes_256processes_202203071117.dat; osu_allreduce_4nodes_512processes_202203071314.dat; osu_allreduce_8nodes_1024processes_202203071614.dat
  timing_overhead: 355ns          # not determined: within a factor of 4.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.698; host.nic_efficiency 0 0.633; host.nic_spread 0 0.018 0.497; host.link_bandwidth 0 0.025 -0.003 0.78; host.post -0.002 -0.003 0.001 0.004 0.669; calibration.timing_overhead 0 -0.002 0.001 0.003 -0.248 1.545; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.136 0.003 -0.001 0.009 -0.03 -0.001 0 0.054; host.link_latency 0.001 -0.003 0 0.004 -0.639 -0.306 0 -0.072 0.121; host.core_bandwidth 0 -0.02 0.002 -0.001 -0.001 0 0 0.001 0.001 0.062; host.memory_bandwidth 0 -0.005 0.001 0.037 -0.001 -0.001 0 -0.04 -0.037 -0.451 1.2; host.cache 0 -0.002 0.001 -0.001 0.002 0.001 0 -0.033 -0.021 -0.136 -0.053 0.228; host.cache_speedup 0 -0.004 0 0.001 -0.004 -0.002 0 0.01 0.007 -0.045 -0.017 -0.016 0.027

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 327ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 26MB                     # not determined: within a factor of 1.3, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.26             # within 6.0%
  core_bandwidth: 1.85GB/s        # within 6.7%
  link_bandwidth: 5.86GB/s        # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 126ns             # not determined: within a factor of 2.1, and trades off with host.post. To settle it, run osu_latency inside a node
  memory_bandwidth: 1500GB/s      # not determined: within a factor of 3.6. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: node-aware                 # fits clearly better than tuned
  nic_efficiency: 1               # not determined: within a factor of 1.9. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 3.35us             # within 16%
  nic_spread: 0.019               # not determined: within 0.059. To settle it, run large sizes at two node counts, such as 2 and 8
  post: 132ns                     # not determined: within a factor of 2, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: cpu
