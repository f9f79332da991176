# LUMI-G with one rank on each node, which uses one of its four Slingshot ports.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu, ranks: 1, nics: 1}
