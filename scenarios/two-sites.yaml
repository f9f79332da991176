# Can a job span two sites 50 km apart?
# docs/questions.md says how to read the answer.
fabric:
  topology: file
  file: fabrics/two-sites.yaml
  routing: spray

host: {preset: dgx-h100}

job:
  algorithm: [nccl-ring, nccl-tree, hierarchical]
  size: [1MiB, 64MiB, 1GiB]

sweep:
  job.placement:
    - east[0-7]            # one site
    - east[0-3],west[0-3]  # half in each
