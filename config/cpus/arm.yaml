# Arm's own cores. docs/configuration.md explains the keys.
# counter_bits is given for the cores that date from when the architecture allowed only 12 bits.
version: 1
cpu_models:
  - name: neoverse-n1
    description: Arm Neoverse N1
    midr: {implementer: 0x41, part: 0xd0c}
    counter_bits: 12
    sources:
      - {code: 0x0, name: l1, level: l1}
      - {code: 0x8, name: l2, level: l2}
      - {code: 0x9, name: peer-core, level: peer}
      - {code: 0xa, name: local-cluster, level: peer}
      - {code: 0xb, name: system-cache, level: l3}
      - {code: 0xc, name: peer-cluster, level: peer}
      - {code: 0xd, name: remote, level: remote}
      - {code: 0xe, name: dram, level: dram}
    events:
      - {bit: 12, name: LATE-PREFETCH}
    errata:
      - id: 1694299
        summary: instructions at branch targets are sampled too often
        fixed_in: r4p1

  - name: neoverse-n2
    description: Arm Neoverse N2
    midr: {implementer: 0x41, part: 0xd49}
    sources: neoverse-n1

  - name: neoverse-v1
    description: Arm Neoverse V1
    midr: {implementer: 0x41, part: 0xd40}
    counter_bits: 12
    sources: neoverse-n1

  - name: neoverse-v2
    description: Arm Neoverse V2
    midr: {implementer: 0x41, part: 0xd4f}
    sources: neoverse-n1

  - name: neoverse-v3
    description: Arm Neoverse V3
    midr: {implementer: 0x41, part: 0xd84}
    sources: neoverse-n1

  - name: cortex-a78c
    description: Arm Cortex-A78C
    midr: {implementer: 0x41, part: 0xd4b}
    counter_bits: 12
    sources: neoverse-n1

  - name: cortex-a715
    description: Arm Cortex-A715
    midr: {implementer: 0x41, part: 0xd4d}
    sources: neoverse-n1

  - name: cortex-a720
    description: Arm Cortex-A720
    midr: {implementer: 0x41, part: 0xd81}
    sources: neoverse-n1

  - name: cortex-a720ae
    description: Arm Cortex-A720AE
    midr: {implementer: 0x41, part: 0xd89}
    sources: neoverse-n1

  - name: cortex-a725
    description: Arm Cortex-A725
    midr: {implementer: 0x41, part: 0xd87}
    sources: neoverse-n1

  - name: cortex-x1
    description: Arm Cortex-X1
    midr: {implementer: 0x41, part: 0xd44}
    counter_bits: 12
    sources: neoverse-n1

  - name: cortex-x1c
    description: Arm Cortex-X1C
    midr: {implementer: 0x41, part: 0xd4c}
    counter_bits: 12
    sources: neoverse-n1

  - name: cortex-x3
    description: Arm Cortex-X3
    midr: {implementer: 0x41, part: 0xd4e}
    sources: neoverse-n1

  - name: cortex-x4
    description: Arm Cortex-X4
    midr: {implementer: 0x41, part: 0xd82}
    sources: neoverse-n1

  - name: cortex-x925
    description: Arm Cortex-X925
    midr: {implementer: 0x41, part: 0xd85}
    sources: neoverse-n1

  # The data sources of the rest are not known, so their codes are shown as numbers.
  - name: neoverse-n3
    description: Arm Neoverse N3
    midr: {implementer: 0x41, part: 0xd8e}

  - name: neoverse-v3ae
    description: Arm Neoverse V3AE
    midr: {implementer: 0x41, part: 0xd83}

  - name: cortex-a78
    description: Arm Cortex-A78
    midr: {implementer: 0x41, part: 0xd41}
    counter_bits: 12

  - name: cortex-x2
    description: Arm Cortex-X2
    midr: {implementer: 0x41, part: 0xd48}

  - name: cortex-a78ae
    description: Arm Cortex-A78AE
    midr: {implementer: 0x41, part: 0xd42}

  - name: c1-nano
    description: Arm C1-Nano
    midr: {implementer: 0x41, part: 0xd8a}

  - name: c1-pro
    description: Arm C1-Pro
    midr: {implementer: 0x41, part: 0xd8b}

  - name: c1-premium
    description: Arm C1-Premium
    midr: {implementer: 0x41, part: 0xd90}

  - name: c1-ultra
    description: Arm C1-Ultra
    midr: {implementer: 0x41, part: 0xd8c}
