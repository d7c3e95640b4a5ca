/* Address spaces that change with time and inherit from each other, without copying. */
#pragma once

#include "history/cover.h"
#include "support/vector.h"

#define AT_NO_SPACE UINT32_MAX

/* Trace and records are stamped on different CPUs, so a mapping may seem to be used this early. */
#define AT_CLOCK_SKEW_NS 5000

struct at_space {
    uint32_t first, last; /* versions; the first maps nothing */
    uint32_t cover;       /* an index in `covers`, shared with the spaces that it forks */
};

/* A zeroed one is empty. */
struct at_spaces {
    AT_VECTOR(struct at_version) versions;
    AT_VECTOR(struct at_space) spaces;
    AT_VECTOR(struct at_cover) covers; /* one for each space that has no parent */
};

void at_spaces_deinit(struct at_spaces *spaces);

/* A space that starts as `parent` now is, or empty for AT_NO_SPACE. */
AT_MUST_USE struct at_error *at_spaces_add(struct at_spaces *spaces, uint32_t parent,
                                           uint32_t *ret_space);

/* Takes the time, addresses, bias and module of `mapping`. A space's times must not fall. */
AT_MUST_USE struct at_error *at_spaces_map(struct at_spaces *spaces, uint32_t space,
                                           struct at_version mapping);

/* Makes again in `space` the mappings that were made in `source`. */
AT_MUST_USE struct at_error *at_spaces_repeat(struct at_spaces *spaces, uint32_t space,
                                              uint32_t source);

AT_MUST_USE struct at_error *at_spaces_freeze(struct at_spaces *spaces);

/* After freezing. Inherited mappings reach back to time 0. */
struct at_mapping at_spaces_find(const struct at_spaces *spaces, uint32_t space, uint64_t address,
                                 uint64_t time);
