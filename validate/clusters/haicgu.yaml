# HAICGU with one rank on each node, which has one 100 Gb/s port.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu, ranks: 1, nics: 1}
