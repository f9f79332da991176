# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by recursive-doubling; allreduce by ring
  max_nodes: 8
  max_size: 4MiB
  median_error: 0.005
  min_size: 64B
  p90_error: 0.011
  points: 18
  sources: m.csv
  timing_overhead: 168ns          # not determined: within a factor of 3.6. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts

fabric:
  hosts: 8
  latency: 337ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive               # assumed, since no run leaves its leaf switch. To settle it, run large sizes on nodes of several leaves; or set it yourself

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.23             # not determined: within a factor of 2, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 16.4GB/s        # not determined: within a factor of 2, and trades off with host.cache_speedup. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.99            # not determined: within a factor of 1.3. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 2.97us             # within 18%
  nic_spread: 0.017               # not determined: within 0.053. To settle it, run large sizes at two node counts, such as 2 and 8
  pcie_bandwidth: 26.5GB/s        # not determined: within a factor of 1.6. To settle it, run osu_mbw_mr with one pair and with all
  post: 176ns                     # not determined: within a factor of 2.1. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
