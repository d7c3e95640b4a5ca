version: 1
cpu_models:
  - name: hip12
    description: HiSilicon HIP12
    midr: {implementer: 0x48, part: 0xd06}
    sources:
      - {code: 0, name: peer-core, level: peer}
      - {code: 1, name: peer-core-hitm, level: peer, modified: true}
      - {code: 2, name: l3, level: l3}
      - {code: 3, name: l3-hitm, level: l3, modified: true}
      - {code: 4, name: peer-cluster, level: peer}
      - {code: 5, name: peer-cluster-hitm, level: peer, modified: true}
      - {code: 6, name: remote, level: remote}
      - {code: 7, name: remote-hitm, level: remote, modified: true}
      - {code: 8, name: dram, level: dram}
      - {code: 9, name: remote-dram, level: remote}
      - {code: 13, name: io, level: io} # non-cacheable or device memory
      - {code: 16, name: l2, level: l2}
      - {code: 17, name: l2-hitm, level: l2, modified: true}
      - {code: 18, name: l1, level: l1}

  # The table above is not known to hold for these earlier parts.
  - name: kunpeng-920
    description: HiSilicon Kunpeng 920
    midr: {implementer: 0x48, part: 0xd01}

  - name: hip09
    description: HiSilicon HIP09
    midr: {implementer: 0x48, part: 0xd02}
