hosts: a[0-3], b0
switches: [s0, "s[1-2]"]
latency: 2us
links:
  - &rack {from: "a[0-3]", to: "s[0-1]", pairs: in-order, bandwidth: 400G}
  - {<<: *rack, from: b0, to: s2}
  - {from: "s[0-2]", to: "s[0-2]", cables: 2, length: 1km, tier: long links, global: true}
