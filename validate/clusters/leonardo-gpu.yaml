# Leonardo: 4 A100 without an NVSwitch, and four 100 Gb/s ports. NVHPC 23.1 has NCCL 2.16.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, ranks: 4, nics: 4, link_topology: pairwise, nccl: {version: 2.16}}
