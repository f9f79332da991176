fabric: {topology: rail, hosts: 4, hosts_per_leaf: 2}
host: {preset: dgx-a100}
workload:
  model: {parameters: 7B, layers: 4, hidden: 4096, sequence: 2048, experts: 4}
  parallelism: {tensor: 4, pipeline: 2, expert: 2}
  batch: 8
  sharded_optimizer: true
