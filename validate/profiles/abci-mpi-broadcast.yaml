# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: broadcast by mpi
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.088
  min_size: 1B
  noise: 0.177
  p90_error: 0.209
  points: 78
  sources: bcast_host_n01_g8.txt; bcast_host_n02_g8.txt; bcast_host_n04_g8.txt
  timing_overhead: 99.9ns         # not determined: within a factor of 5.1, and trades off with host.link_latency. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.676; host.nic_efficiency 0 0.039; host.nic_spread 0 0.224 0.318; host.link_bandwidth 0 0 0 0.8; host.post 0 0 0 0 0.028; calibration.timing_overhead -0.004 -0.085 0.106 0 -0.134 1.611; host.message_rate 0 0 0 0 0 0 0.8; host.nic_latency -0.425 0.001 -0.002 0 -0.036 -0.012 0 0.104; host.link_latency -0.004 0.032 -0.038 0 -0.035 -0.545 0 -0.206 0.232; host.core_bandwidth 0 -0.008 0.006 0 0 0 0 0 0 0.216; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 1; host.cache 0 0.029 -0.042 0 -0.012 0.004 0 -0.006 -0.028 -0.183 0 0.41; host.cache_speedup 0 -0.008 0.012 0 0.005 -0.003 0 0.002 0.013 -0.216 0 -0.057 0.085

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 220ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 58MB                     # not determined: within a factor of 1.6, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.43             # within 27%
  core_bandwidth: 9.58GB/s        # within 24%
  gpu_bandwidth: 1280GB/s
  link_bandwidth: 240GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 93.8ns            # not determined: within a factor of 1.9, and trades off with calibration.timing_overhead. To settle it, run osu_latency inside a node
  memory_bandwidth: 335GB/s       # not determined: within a factor of 2.7. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: tuned-4.0
  nic_efficiency: 0.146           # within 4.0%
  nic_latency: 696ns              # not determined: within a factor of 1.6, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.003               # not determined: within 0.04, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  post: 363ns                     # within 2.8%
  preset: dgx-a100
