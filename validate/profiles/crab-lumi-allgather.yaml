# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allgather by ring
  max_nodes: 16
  max_size: 16MiB
  median_error: 0.115
  min_size: 64B
  noise: 0.301
  p90_error: 0.25
  points: 21
  sources: steady.csv
  timing_overhead: 330ns          # not determined: within a factor of 4.2. To settle it, run small sizes by ring and by recursive-doubling, or at two node counts
  uncertainty: fabric.latency 0.662; host.nic_efficiency 0.002 0.164; host.nic_spread -0.001 0.367 0.195; host.post -0.025 -0.03 0.072 0.285; calibration.timing_overhead 0.002 -0.003 0.045 -0.416 1.383; host.message_rate 0 0 0 0 0 0.8; host.nic_latency -0.35 0.033 -0.082 -0.23 -0.062 0 0.092; host.core_bandwidth -0.002 -0.424 0.146 -0.062 -0.013 0 0.045 0.799; host.cache 0 0 0 0 0 0 0 0 1.5; host.cache_speedup -0.002 -0.424 0.146 -0.062 -0.013 0 0.045 -0.655 0 0.458; host.link_bandwidth 0 0 0 0 0 0 0 0 0 0 0.8; host.link_latency 0 0 0 0 0 0 0 0 0 0 0 1; host.memory_bandwidth 0 0 0 0 0 0 0 0 0 0 0 0 1

fabric:
  bandwidth: 200Gbps
  hosts: 16
  latency: 347ns                  # not determined: within a factor of 1.9, and trades off with host.nic_latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  cache: 16800kB                  # not determined: within a factor of 4.5. To settle it, run an allreduce from 64KiB to 256MiB on one node
  cache_speedup: 3.04             # not determined: within a factor of 2.5, and trades off with host.nic_efficiency. To settle it, run an allreduce from 64KiB to 256MiB on one node
  core_bandwidth: 40.5GB/s        # not determined: within a factor of 2.5, and trades off with host.nic_efficiency. To settle it, run an allreduce and an allgather at large sizes
  message_rate: 11000000          # not determined: within a factor of 2.2. To settle it, run osu_mbw_mr with all of a node's ranks
  nic_efficiency: 1               # within 18%
  nic_latency: 1.23us             # not determined: within a factor of 1.6, and trades off with fabric.latency. To settle it, run small sizes between two nodes on one leaf switch, and on two
  nic_spread: 0.041               # not determined: within 0.058, and trades off with host.nic_efficiency. To settle it, run large sizes at two node counts, such as 2 and 8
  nics: 1
  post: 1.32us                    # not determined: within a factor of 1.3, and trades off with host.nic_latency. To settle it, run osu_bw at small sizes
  preset: cpu
  ranks: 1
  # link_bandwidth:               # not determined: no run shows it. To settle it, run sizes of 256MiB and more on one node
  # link_latency:                 # not determined: no run shows it. To settle it, run osu_latency inside a node
  # memory_bandwidth:             # not determined: no run shows it. To settle it, run large sizes with two ranks on a node, and with all
