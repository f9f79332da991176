# 8 A100 on an NVSwitch.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100}
