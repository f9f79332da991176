# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 8
  max_size: 1MiB
  median_error: 0.112
  min_size: 4B
  noise: 0.234
  p90_error: 0.332
  points: 76
  sources: osu_allreduce_1nodes_128processes_202203071112.dat; osu_allreduce_2nodes_256processes_202203071117.dat; osu_allreduce_4nodes_512processes_202203071314.dat; osu_allreduce_8nodes_1024processes_202203071614.dat
  timing_overhead: 253ns          # not determined: within a factor of 4.9. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.698; host.nic_efficiency 0 0.677; host.nic_spread 0 0.008 0.499; host.link_bandwidth 0 0.01 0 0.277; host.post -0.002 0.007 0 -0.015 0.67; calibration.timing_overhead 0 0.003 -0.001 0.017 -0.167 1.571; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.141 0.01 -0.001 -0.016 -0.03 -0.001 0 0.054; host.link_latency 0.001 -0.015 0.002 0.003 -0.639 -0.212 0 -0.069 0.115; host.core_bandwidth 0 -0.022 0 -0.61 0 -0.001 0 0.054 0.048 0.344; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 1.018; host.cache 0 0.009 -0.001 -0.173 -0.003 0.007 0 -0.068 -0.065 -0.323 0 0.318; host.cache_speedup 0 -0.004 0 -0.031 -0.004 -0.003 0 -0.009 -0.005 -0.076 0 -0.01 0.024

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 330ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 44100kB                  # not determined: within a factor of 1.6, and trades off with host.cache_speedup. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.2              # within 9.0%
  core_bandwidth: 3.59GB/s        # not determined: within a factor of 2, and trades off with host.link_bandwidth. To settle it, run an allreduce and an allgather at large sizes
  link_bandwidth: 1.63GB/s        # not determined: within a factor of 1.3, and trades off with host.core_bandwidth. To settle it, run sizes of 256MiB and more on one node
  link_latency: 132ns             # not determined: within a factor of 2, and trades off with host.post. To settle it, run osu_latency inside a node
  memory_bandwidth: 465GB/s       # not determined: within a factor of 2.8. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: node-aware                 # fits clearly better than tuned
  nic_efficiency: 0.672           # not determined: within a factor of 2. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 3.28us             # within 17%
  nic_spread: 0.021               # not determined: within 0.06. To settle it, run large sizes at two node counts, such as 2 and 8
  post: 132ns                     # not determined: within a factor of 2, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: cpu
