# Does an arrival-aware allreduce pay when ranks are late? This is the micro-benchmark of the
# arrival-pattern literature. docs/papers.md has the answer.
fabric:
  topology: rail
  bandwidth: 200Gbps
  latency: 1us
  routing: adaptive

host: {preset: dgx-a100}

job:
  algorithm: [arrival-leader, arrival-chain, arrival-aware, stragglar, hierarchical, mpi, ring, nccl]
  size: [64KiB, 64MiB]
  arrival: {pattern: random}
  iterations: 20
  average: mean

sweep:
  fabric.hosts: [1, 4]
  job.arrival.imbalance: [0, 2, 6, 20]
