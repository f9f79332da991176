# 4 GH200 and 4 Slingshot ports.
fabric: {bandwidth: 200Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: gh200}
