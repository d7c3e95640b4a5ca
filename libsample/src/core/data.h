/* One worker's way from a data address to a name. */
#pragma once

#include "core/field.h"
#include "sample/memory.h"

/* A binary as one process loaded it. */
struct at_load {
    const struct at_binary *binary; /* or NULL */
    uint64_t bias;                  /* added to the file's own addresses */
};

/* A mapping or a gap, and the binaries whose variables may lie in it. */
struct at_neighbourhood {
    struct at_mapping mapping;
    struct at_load loads[2]; /* the nearest at or below it, and above it */
    int32_t pid;
};

enum {
    AT_FINDER_SETS = 32,
    AT_FINDER_WAYS = 16,
};

struct at_data_finder {
    const struct at_session *session;
    struct at_map names;    /* that were made from numbers */
    struct at_arena *arena; /* holds those names, and belongs to the session */
    struct at_neighbourhood known[AT_FINDER_SETS][AT_FINDER_WAYS]; /* by process */
    unsigned replaced;
    struct at_field_finder fields;
};

/* `finder` must be zeroed. */
void at_data_finder_init(struct at_data_finder *finder, struct at_session *session,
                         unsigned worker);
void at_data_finder_deinit(struct at_data_finder *finder);

/* The `read` hooks of the dimensions of an access. */
AT_MUST_USE struct at_error *at_access_read_data(const struct at_access *access,
                                                 struct at_key *key);
AT_MUST_USE struct at_error *at_access_read_field(const struct at_access *access,
                                                  struct at_key *key);
AT_MUST_USE struct at_error *at_access_read_data_source(const struct at_access *access,
                                                        struct at_key *key);
