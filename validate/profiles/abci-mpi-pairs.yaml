# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: bandwidth by mpi; pingpong by mpi
  max_nodes: 2
  max_size: 4MiB
  median_error: 0.152
  min_size: 1B
  noise: 0.782
  p90_error: 0.945
  points: 92
  sources: mbw_mr_host_pairs1.txt; mbw_mr_host_pairs4.txt; multi_lat_host_pairs1.txt; multi_lat_host_pairs4.txt
  uncertainty: fabric.latency 0.675; host.nic_efficiency 0 0.031; host.post 0 -0.001 0.03; host.message_rate 0 0 0 0.809; host.nic_latency -0.366 0.005 -0.011 0 0.032; host.core_bandwidth 0 0 0 0 0 1; host.cache 0 0 0 0 0 0 1.5; host.cache_speedup 0 0 0 0 0 0 0 1; host.nic_spread 0 0 0 0 0 0 0 0 0.5; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0.8; calibration.timing_overhead 0 0 0 0 0 0 0 0 0 0 1.6; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1
  # timing_overhead:              # not determined: no run shows it. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts

fabric:
  bandwidth: 200Gbps
  hosts: 2
  latency: 238ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.5              # not determined: within a factor of 2.7. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 20GB/s          # not determined: within a factor of 2.7. To settle it, run an allreduce and an allgather at large sizes
  gpu_bandwidth: 1280GB/s
  message_rate: 13600000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: tuned-4.0
  nic_efficiency: 1               # within 3.1%
  nic_latency: 880ns              # not determined: within a factor of 1.4, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nics: 4
  post: 147ns                     # within 3.0%
  preset: dgx-a100
  rendezvous: 1KiB                # fits clearly better than 8KiB
  # nic_spread:                   # not determined: no run shows it. To settle it, run large sizes at two node counts, such as 2 and 8
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
