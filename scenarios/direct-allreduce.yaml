# When does the direct allreduce beat ring and NCCL, and what does each of its techniques add?
# docs/papers.md has the answer. Leave out 1,024 hosts for a quick one: there, throttle=0 takes
# many minutes for each large size.
fabric:
  topology: fat-tree
  bandwidth: 400Gbps
  latency: 1us
  routing: adaptive

# One GPU on each host, the layout that the authors' lab recommends it for.
host: {preset: gh200, ranks: 1, nics: 1}

job:
  algorithm:
    - ring
    - nccl-ring
    - nccl
    - direct
    - direct:throttle=0
    - direct:throttle=32
    - direct:overlap=false:staging=false
    - direct:fusion=false:staging=false
    - direct:staging=true
  size: [16KiB, 1MiB, 16MiB, 256MiB]

sweep:
  fabric.hosts: [16, 64, 256, 1024]
