# AWS p3dn.24xlarge: 8 V100 and one EFA, without GPUDirect.
fabric: {bandwidth: 100Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: aws-p4d, gpu: volta, nics: 1, nccl: {gpudirect: false, plugin_latency: 0, buffer: 4MiB}}
