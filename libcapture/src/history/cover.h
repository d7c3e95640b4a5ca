/*
 * Which mapping covers an address, in any version of an address space or of its forks.
 *
 * The versions form a tree, numbered in depth-first order. The mappings' ends cut the addresses
 * into pieces, which are the leaves of a segment tree, and each mapping goes into the few nodes
 * that make up its range. A node lists how its topmost mapping changes along the depth-first walk,
 * so a question costs one search in each node above a leaf, however deep the forks go.
 */
#pragma once

#include "capture/history.h"
#include "support/error.h"

#define AT_NO_VERSION UINT32_MAX

/* One mapping, and also the state of its space once it was made. */
struct at_version {
    uint64_t time;
    struct at_window addresses;
    uint64_t bias;
    uint32_t module;
    uint32_t space;
    uint32_t parent;      /* before freezing: the version that this one changes */
    uint32_t subtree_end; /* after freezing: versions from this one up to here descend from it */
    uint32_t origin;      /* after freezing: the mapping of a file whose text this holds, or 0 */
    bool relocated;       /* anonymous memory that was filled elsewhere, or is of huge pages */
};

struct at_cover {
    uint64_t *cuts; /* piece i runs from cuts[i] to cuts[i + 1] */
    size_t pieces;
    size_t *starts; /* node i has the changes from starts[i] up to starts[i + 1] */
    struct at_cover_change *changes;
};

struct at_cover_answer {
    uint32_t current; /* the newest mapping over the address, or AT_NO_VERSION */
    uint32_t next;    /* the next version in the walk at which that may change, or AT_NO_VERSION */
    struct at_window addresses;
};

/* Indexes versions[root] and its descendants. Needs at_cover_deinit after a failure too. */
AT_MUST_USE struct at_error *at_cover_init(struct at_cover *cover,
                                           const struct at_version *versions, uint32_t root);
void at_cover_deinit(struct at_cover *cover);

struct at_cover_answer at_cover_find(const struct at_cover *cover, uint32_t version,
                                     uint64_t address);
