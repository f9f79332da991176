# 4 GB200.
fabric: {bandwidth: 400Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: gb200-nvl72}
