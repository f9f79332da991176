#!fabric.routing=ecmp,spray
#!job.size={from: 8B, to: 1GiB, factor: 4}
version: 1
fabric: &fabric {topology: fat-tree, hosts: 16, oversubscription: 4:3, bandwidth: 12.5GB/s, latency: 0.5us}
network: {<<: {model: packet, mtu: 4KiB}, transport: roce, loss: 0.1%, pfc: false}
host: {preset: dgx-h100, nics: 2}
background: {pattern: incast, load: 20%, flow_size: 1MiB}
faults:
  - {link: edge0-agg0, at: 1ms, duration: 2ms, period: 5ms, count: 2}
job:
  algorithm: ["direct:throttle=4", "hierarchical:between=tree/shape=binary", multiradix]
  placement: [0, 4, 8-11]
  arrival: {pattern: random, skew: 10us}
sweep:
  seed: {from: 1, to: 3, step: 1}
  together: {fabric.k: [8, 16], repeats: [1, 2]}
