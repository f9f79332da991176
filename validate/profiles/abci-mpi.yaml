# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by mpi
  max_nodes: 4
  max_size: 32MiB
  median_error: 0.073
  min_size: 4B
  noise: 0.215
  p90_error: 0.291
  points: 72
  sources: allreduce_host_n01_g8.txt; allreduce_host_n02_g8.txt; allreduce_host_n04_g8.txt
  timing_overhead: 685ns          # not determined: within a factor of 2.6, and trades off with host.link_latency. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.695; host.nic_efficiency 0.001 0.071; host.nic_spread -0.001 0.155 0.351; host.link_bandwidth 0 0 0 0.8; host.post -0.098 -0.047 0.024 0 0.803; calibration.timing_overhead -0.008 0.209 -0.035 0 -0.031 0.926; host.message_rate 0 0 0 0 0 0 0.823; host.nic_latency -0.563 0.06 -0.033 0 -0.378 -0.055 0 0.113; host.link_latency 0.027 -0.071 0.013 0 -0.201 -0.278 0 -0.024 0.06; host.core_bandwidth 0 0.002 -0.004 0 0 -0.001 0 0 0 0.058; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 1; host.cache 0 0.056 0.012 0 -0.005 0.016 0 -0.022 -0.019 -0.158 0 0.223; host.cache_speedup 0 -0.037 0.015 0 -0.003 -0.011 0 0.011 0.009 -0.058 0 -0.015 0.035

fabric:
  bandwidth: 200Gbps
  hosts: 4
  latency: 172ns                  # not determined: within a factor of 2, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 51500kB                  # not determined: within a factor of 1.3, and trades off with host.core_bandwidth. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 1.42             # within 8.6%
  core_bandwidth: 9.65GB/s        # within 6.0%
  gpu_bandwidth: 1280GB/s
  link_bandwidth: 240GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_latency: 707ns             # not determined: within a factor of 1.4, and trades off with calibration.timing_overhead. To settle it, run osu_latency inside a node
  memory_bandwidth: 335GB/s       # not determined: within a factor of 2.7. To settle it, run large sizes with two ranks on a node, and with all
  message_rate: 15400000          # not determined: within a factor of 2.3. To settle it, run osu_mbw_mr with all of a node's ranks
  mpi: tuned-4.0
  nic_efficiency: 0.262           # within 7.3%
  nic_latency: 388ns              # not determined: within a factor of 2, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.046               # not determined: within 0.056, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 4
  post: 184ns                     # not determined: within a factor of 2.2, and trades off with host.link_latency. To settle it, run osu_bw at small sizes
  preset: dgx-a100
  rendezvous: 64KiB               # fits clearly better than 8KiB
