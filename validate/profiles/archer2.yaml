# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 8
  max_size: 1MiB
  median_error: 0.123
  min_size: 4B
  p90_error: 0.347
  points: 76
  sources: osu_allreduce_1nodes_128processes_202203071112.dat; osu_allreduce_2nodes_256processes_202203071117.dat; osu_allreduce_4nodes_512processes_202203071314.dat; osu_allreduce_8nodes_1024processes_202203071614.dat
  timing_overhead: 355ns          # not determined: within a factor of 4.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 327ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 26MB                     # not determined: within a factor of 1.3, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.26             # within 6.0%
  core_bandwidth: 1.85GB/s        # within 6.8%
  link_bandwidth: 5.85GB/s        # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 126ns             # not determined: within a factor of 2.1, and trades off with host.post. To settle it, run osu_latency inside a node
  memory_bandwidth: 1500GB/s      # not determined: within a factor of 3.6. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: node-aware                 # fits clearly better than tuned
  nic_efficiency: 1               # not determined: within a factor of 1.9. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 3.35us             # within 16%
  nic_spread: 0.019               # not determined: within 0.059. To settle it, run large sizes at two node counts, such as 2 and 8
  post: 132ns                     # not determined: within a factor of 2, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: cpu
