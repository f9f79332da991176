# MareNostrum 5 under Open MPI, which was held to one NIC. The source does not state its rate.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu, ranks: 64, nics: 1}
