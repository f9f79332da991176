fabric: {hosts: 4}
job: {algorithm: ring, size: [1KiB, 1MiB]}
