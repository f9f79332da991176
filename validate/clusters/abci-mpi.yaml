# ABCI 2.0 under Open MPI 4.0.5.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, nics: 4, gpu_bandwidth: 1280GB/s, mpi: tuned-4.0}
