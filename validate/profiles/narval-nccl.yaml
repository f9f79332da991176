# docs/validation.md credits those who made the measurements.
# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the scenario.
# The errors are those on the fitted measurements. A range is one standard deviation.

calibration:
  jobs: allreduce by nccl
  max_nodes: 32
  max_size: 128MiB
  median_error: 0.024
  min_size: 1MiB
  noise: 0.058
  p90_error: 0.118
  points: 32
  sources: narval.csv
  uncertainty: fabric.latency 0.702; host.nic_efficiency 0 0.045; host.nic_spread 0.001 0.147 0.08; host.link_bandwidth 0 0.001 0 0.799; host.kernel_sync -0.001 0.01 -0.003 0 0.598; host.kernel_hop -0.01 -0.011 0.006 -0.001 -0.002 0.443; host.proxy_hop -0.02 0.06 -0.041 0.005 -0.011 -0.266 0.873; host.proxy_step 0 0 0 0 0 0 0 0.8; host.channel_bandwidth 0 -0.008 0.009 0 0.001 0.004 0.006 0 0.069; host.nccl.ll128_hop -0.01 -0.011 0.006 -0.001 -0.002 -0.332 -0.236 0 0.064 0.161; host.nccl.simple_hop 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.ll128_proxy -0.005 -0.002 0.002 0.001 -0.002 -0.065 -0.078 0 0.024 -0.435 0 0.202; host.nccl.simple_proxy 0 0.016 -0.012 0 0 0.001 -0.002 0 0.001 0 0 0 0.499; host.nccl.ll_speed 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5; host.nccl.simple_speed 0 -0.063 0.039 0 0.001 -0.002 0.007 0 -0.002 0 0 0 0.004 0 0.493; host.nccl.tree_speed -0.003 0.007 -0.004 -0.016 -0.001 0.007 -0.029 0 -0.056 0.016 0 0 0 0 0 0.153; host.nccl.tree_hop 0.009 0.011 -0.006 -0.008 -0.001 -0.058 0.117 0 -0.047 -0.09 0 -0.019 0 0 0 0.193 0.136; host.nccl.tree_proxy 0 0.001 -0.001 -0.001 0 -0.005 0.009 0 -0.005 -0.008 0 -0.002 0 0 0 0 -0.176 0.466; host.kernel_launch 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.7; host.call_issue 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.5

fabric:
  bandwidth: 100Gbps
  hosts: 32
  latency: 333ns                  # not determined: within a factor of 2. To settle it, run small sizes between two nodes on one leaf switch, and on two
  routing: adaptive

host:
  channel_bandwidth: 7.82GB/s     # within 7.3%
  kernel_hop: 1.04us              # not determined: within a factor of 1.6, and trades off with host.nccl.ll128_hop. To settle it, run small sizes on one node, at two rank counts
  kernel_sync: 4.24us             # not determined: within a factor of 1.8. To settle it, run small sizes on one node, with -z 1
  link_bandwidth: 255GB/s         # not determined: within a factor of 2.2. To settle it, run sizes of 256MiB and more on one node
  link_topology: pairwise
  nccl.cpu: amd
  nccl.ll128_hop: 1.73            # not determined: within a factor of 1.6, and trades off with host.kernel_hop. To settle it, run NCCL_PROTO=LL128 at small sizes on one node
  nccl.ll128_proxy: 1.11          # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL128 at small sizes on two nodes
  nccl.ll_speed: 1                # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=LL at large sizes
  nccl.simple_hop: 1              # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on one node
  nccl.simple_proxy: 0.996        # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple at small sizes on two nodes
  nccl.simple_speed: 1.03         # not determined: within a factor of 1.6. To settle it, run NCCL_PROTO=Simple with NCCL_MAX_NCHANNELS=2
  nccl.tree_hop: 1.48             # not determined: within a factor of 1.3, and trades off with host.nccl.tree_speed. To settle it, run NCCL_ALGO=Tree at small sizes on one node
  nccl.tree_proxy: 1.05           # not determined: within a factor of 1.6. To settle it, run NCCL_ALGO=Tree and NCCL_ALGO=Ring at small sizes on two node counts
  nccl.tree_speed: 0.905          # within 18%
  nccl.version: 2.8
  nic_efficiency: 1               # within 4.6%
  nic_spread: 0.013               # within 0.019
  nics: 1
  preset: dgx-a100
  proxy_hop: 3.13us               # not determined: within a factor of 2.5, and trades off with host.nccl.tree_hop. To settle it, run small sizes with one GPU on each node
  proxy_step: 1.5us               # not determined: within a factor of 2.2. To settle it, run NCCL_ALGO=Ring from 1MiB to 64MiB on four nodes or more
  ranks: 4
  # kernel_launch:                # not determined: no run shows it. To settle it, run small sizes on one node, at two rank counts
  # call_issue:                   # not determined: no run shows it. To settle it, run a broadcast at small sizes

job:
  average: mean
  iterations: 3
