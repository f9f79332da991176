# Frontier. The source sets NCCL_CROSS_NIC=1.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: mi250x, nccl: {cross_nic: 1}}
