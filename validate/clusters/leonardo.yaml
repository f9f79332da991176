# Leonardo with one rank on each node, which has four ports.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu, ranks: 1, nics: 4}
