# AWS p5: 8 H100 and 32 EFAs.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: aws-p5}
