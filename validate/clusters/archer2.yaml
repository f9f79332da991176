# ARCHER2: 128 cores and two Slingshot ports.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu}
