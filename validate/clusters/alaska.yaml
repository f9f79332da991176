# AlaSKA on InfiniBand: 32 ranks and one 100 Gb/s port a node, under Open MPI 4.0.3.
fabric: {bandwidth: 100Gbps}
host: {preset: cpu, ranks: 32, nics: 1, mpi: tuned-4.0}
