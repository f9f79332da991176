# Ring or Rabenseifner, as other tenants fill a lossy cloud fabric and packets are dropped?
# docs/papers.md explains the answer. It takes a few minutes on two cores.
repeats: 10

fabric:
  topology: leaf-spine
  hosts: 32
  hosts_per_leaf: 8
  oversubscription: 2:1
  bandwidth: 100Gbps
  latency: 1us
  routing: ecmp

network:
  model: packet
  pfc: false
  buffer: 256KiB
  timeout: 1ms

background:
  pattern: uniform

job:
  collective: allreduce
  algorithm: [ring, rabenseifner]
  size: 4MiB
  warmup: 1

sweep:
  job.placement: [packed, random]
  network.transport: [roce, tcp]  # ConnectX's DCQCN with go-back-N; CUBIC with SACK
  background.load: [0, 0.05, 0.1, 0.2, 0.4]
