# ABCI 2.0: 8 A100 and 4 HDR ports. The source gives the version.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, nics: 4, nccl: {version: 2.8}}
