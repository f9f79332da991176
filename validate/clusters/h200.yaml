# 8 H200 on an NVSwitch.
fabric: {bandwidth: 400Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-h200}
