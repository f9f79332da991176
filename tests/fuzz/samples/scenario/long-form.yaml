#!workload.operations.sum.bucket=5MiB
#!job.placement=host[0-7]
fabric: {topology: dragonfly, hosts: 8}
workload:
  passes: 2
  jitter: 2%
  slow_ranks: [3]
  slow_factor: 1.3
  operations:
    - {name: work, compute: 20ms, times: 2, divided: true}
    - {name: sum, collective: allreduce, size: 100MiB, during: work, group_size: 2, stride: 2}
    - {name: share, collective: allgather, size: 1MiB, bucket: 1MiB, groups: hosts, after: [work]}
    - {collective: reduce, size: 8B, memory: host, algorithm: tree, ranks: [4-7], type: int64}
