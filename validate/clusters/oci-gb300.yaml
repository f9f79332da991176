# OCI BM.GPU.GB300.4: 4 GPUs and 8 NICs, two on each PCIe 6 link. The runs have 16 nodes in a rack.
fabric: {bandwidth: 400Gbps, routing: adaptive}  # our assumption: no source states the routing
host: {preset: gb200-nvl72, nics: 8, nvlink_domain: 16, pcie_bandwidth: 106GB/s}
