# 8 H100 on an NVSwitch. The sources do not state their NICs, so these are a DGX's.
fabric: {bandwidth: 400Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-h100}
