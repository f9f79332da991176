# 8 RTX PRO 6000 on PCIe 5. No preset has them, so this is a B200 host without NVLink.
host: {preset: dgx-b200, nvls: false, link_bandwidth: 53GB/s, nccl: {nvlink: false}}
