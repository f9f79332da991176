# One rank on each node, which has one 200 Gb/s port. This is with load balancing on.
fabric: {bandwidth: 200Gbps, routing: adaptive}
host: {preset: cpu, ranks: 1, nics: 1}
