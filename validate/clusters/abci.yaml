# ABCI 2.0: 8 A100 of 40 GB and 4 HDR ports. The source gives the version.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, nics: 4, gpu_bandwidth: 1280GB/s, nccl: {version: 2.8}}
