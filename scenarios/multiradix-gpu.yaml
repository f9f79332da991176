# Does multiradix keep up with NCCL on 4 and 16 GH200? docs/papers.md has the answer.
fabric: {topology: star, bandwidth: 200Gbps, latency: 1us}
host: {preset: gh200}

job:
  algorithm: [nccl, multiradix]
  size: [8B, 1KiB, 64KiB, 1MiB, 16MiB, 64MiB]

sweep:
  fabric.hosts: [1, 4]
