/* Which source files of two builds are the same, though the builds had different roots. */
#pragma once

#include "match/placement.h"

struct at_paths {
    struct at_map files; /* by side and by the address of the path */
    struct at_arena arena;
};

void at_paths_init(struct at_paths *paths);
void at_paths_deinit(struct at_paths *paths);

/* `path` may be NULL, and may repeat. */
AT_MUST_USE struct at_error *at_paths_add(struct at_paths *paths, enum at_side side,
                                          const char *path);

/* Infers the two roots from all paths. */
AT_MUST_USE struct at_error *at_paths_finish(struct at_paths *paths);

/* A hash of a path that was added, without its side's root; 0 for NULL. */
uint64_t at_paths_key(const struct at_paths *paths, enum at_side side, const char *path);
