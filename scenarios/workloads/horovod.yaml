# Does an arrival-aware allreduce shorten a Horovod step? docs/papers.md has the answer.
#
# The model is ResNet-50, with 25.6M float32 gradients. One A100 takes 108 ms for 256 images: 2,375
# a second in NVIDIA's DeepLearningExamples (TensorFlow, mixed precision). Horovod fuses gradients into
# buffers of 64 MiB (its docs/tensor-fusion.rst), and its hosts first agree on each in an allreduce of
# about 8 B (Kitor's thesis, github.com/BKitor/bk_masc_thesis). We assume the jitter, and that the
# backward pass takes two thirds.
fabric: {topology: rail, bandwidth: 200Gbps, latency: 1us, routing: adaptive}
host: {preset: dgx-a100}

workload:
  jitter: 2%
  operations:
    - {name: forward, compute: 36ms}
    - {name: backward, compute: 72ms}
    - {name: negotiate, collective: allreduce, size: 8B, memory: host, algorithm: mpi, times: 2, during: backward}
    - {name: gradients, collective: allreduce, size: 102.4MB, bucket: 64MiB, each_after: negotiate}

job:
  algorithm: [mpi, ring, arrival-aware, hierarchical, nccl]
  iterations: 10
  average: mean

sweep:
  fabric.hosts: [1, 4]
