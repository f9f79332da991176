# AWS p4d and p4de: 8 A100 and 4 EFAs.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: aws-p4d}
