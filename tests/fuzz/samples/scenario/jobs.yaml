extends: collsim:scenarios/clusters/cpu.yaml
jobs:
  first: {collective: allreduce, size: 1MiB, placement: [0-1], iterations: 5}
  second: {collective: alltoall, size: 2MiB, ranks: 4, placement: scattered, start: 5ms}
