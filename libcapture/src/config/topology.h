/* What the user's YAML says of a machine's CoreSight. Whatever it leaves out is marked so. */
#pragma once

#include "capture/config.h"
#include "config/yaml.h"
#include "etm/frames.h"
#include "support/vector.h"

struct at_topology_cpu {
    int32_t number;
    uint32_t midr;                     /* or 0 */
    enum at_architecture architecture; /* or AT_ARCHITECTURES */
};

struct at_topology_unit {
    const char *place;       /* "FILE: line N" */
    const char *name, *sink; /* either may be NULL */
    int32_t cpu;             /* or AT_NONE */
    uint8_t trace_id;        /* or 0 */
    /* Its protocol may be AT_PROTOCOL_UNKNOWN, and its architecture AT_ARCHITECTURES. */
    struct at_unit_config config;
    bool has_register[AT_REGISTERS];
};

struct at_topology_sink {
    const char *name;
    const char *file;        /* or NULL */
    enum at_framing framing; /* or AT_FRAMINGS */
    bool has_write_pointer, has_base_address;
    uint64_t write_pointer, base_address;
};

struct at_topology_dump {
    const char *place, *path;
    uint64_t address, offset, length;
};

/* In the order of reading. A zeroed one is empty. */
struct at_topology {
    AT_VECTOR(struct at_topology_cpu) cpus;
    AT_VECTOR(struct at_topology_unit) units;
    AT_VECTOR(struct at_topology_sink) sinks;
    AT_VECTOR(struct at_topology_dump) dumps;
    AT_VECTOR(struct at_config_elf) elf_files;
    struct at_arena arena;
};

void at_topology_deinit(struct at_topology *topology);

/* The lists of one file; any may be NULL. */
struct at_topology_nodes {
    const struct at_yaml_node *cpus, *units, *sinks, *memory;
};

AT_MUST_USE struct at_error *at_topology_read(struct at_topology *topology,
                                              const struct at_topology_nodes *lists);

/* These give NULL for one that is not listed. */
struct at_topology_sink *at_topology_sink(const struct at_topology *topology, const char *name);
struct at_topology_cpu *at_topology_cpu(const struct at_topology *topology, int32_t number);

const struct at_topology *at_config_topology(const struct at_config *config);
