# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by ring
  max_nodes: 8
  max_size: 128MiB
  median_error: 0.083
  min_size: 8B
  noise: 0.108
  p90_error: 0.121
  points: 5
  sources: haicgu-ib.csv
  timing_overhead: 269ns          # not determined: within a factor of 4.8. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.612; host.nic_efficiency 0.001 0.184; host.post -0.031 -0.012 0.711; calibration.timing_overhead -0.03 -0.012 -0.186 1.55; host.message_rate 0 0 0 0 0.8; host.nic_latency -0.482 0.006 -0.09 -0.05 0 0.104; host.core_bandwidth 0 -0.743 -0.013 -0.007 0 0.033 0.645; host.cache 0 0 0 0 0 0 0 1.5; host.cache_speedup 0.005 -0.286 -0.031 -0.017 0 0.076 -0.359 0 0.731; host.nic_spread 0 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 100Gbps
  hosts: 8
  latency: 313ns                  # not determined: within a factor of 1.8, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1                # not determined: within a factor of 2.4. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 23.9GB/s        # not determined: within a factor of 2.7, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 1               # within 20%
  nic_latency: 779ns              # not determined: within a factor of 1.7, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 1
  post: 160ns                     # not determined: within a factor of 2. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
