# AWS p3dn.24xlarge: 8 V100 and one EFA.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: dgx-a100, gpu: volta, nics: 1}
