# MareNostrum 5: 4 H100 without an NVSwitch, and 4 NDR200 adapters.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-h100, ranks: 4, nics: 4, nvls: false, link_topology: pairwise}
