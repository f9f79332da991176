# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.082
  min_size: 4B
  p90_error: 0.337
  points: 72
  sources: allreduce_host_n01_g8.txt; allreduce_host_n02_g8.txt; allreduce_host_n04_g8.txt
  timing_overhead: 157ns          # not determined: within a factor of 3.4, and trades off with host.post. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 250ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 67600kB                  # not determined: within a factor of 2.3, and trades off with host.cache_speedup. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.27             # within 12%
  core_bandwidth: 10GB/s          # within 12%
  link_bandwidth: 240GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 573ns             # within 12%
  memory_bandwidth: 335GB/s       # not determined: within a factor of 2.7. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 15100000          # not determined: within a factor of 2.3. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 0.229           # not determined: within a factor of 1.5. To settle it, run sizes of 256MiB and more on four nodes or more, or on two with a ring
  nic_latency: 1.02us             # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.029               # not determined: within 0.064. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  post: 80.9ns                    # not determined: within a factor of 2.5, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: dgx-a100
  rendezvous: 1KiB                # fits clearly better than 8KiB
