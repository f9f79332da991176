# How much faster than Open MPI's choice is multiradix on 128 cores of one node?
# docs/papers.md has the answer.
fabric: {hosts: 1}
host: {preset: cpu}

job:
  algorithm: [mpi, multiradix]
  size: [8B, 1KiB, 64KiB, 1MiB, 16MiB, 64MiB]
