# Narval: 4 A100 without an NVSwitch, and one 100 Gb/s port. NCCL is 2.7.8, for which 2.8 stands.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, ranks: 4, nics: 1, link_topology: pairwise, nccl: {version: 2.8, cpu: amd}}
job: {iterations: 3, average: mean}
