# Leonardo with up to a rank on each of its 32 cores.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: cpu, ranks: 32, nics: 4, ranks_per_pcie_link: 32}
