/*
 * Accesses that are too many to keep in memory wait in a temporary file. Each batch is stored in
 * the order of its lines' partitions, so that a few partitions can be read back whole.
 */
#pragma once

#include <pthread.h>

#include "views/cache_lines.h"

enum {
    AT_SPOOL_PARTITIONS = 4096
};

/* A zeroed one is empty. */
struct at_access_spool {
    pthread_mutex_t lock;
    int fd;         /* once there is a batch */
    uint64_t words; /* in the file */
    AT_VECTOR(struct at_spooled_batch) batches;
};

void at_access_spool_deinit(struct at_access_spool *spool);

/* Moves a map of struct at_line_access to the file. Any thread may. */
AT_MUST_USE struct at_error *at_access_spool_write(struct at_access_spool *spool,
                                                   struct at_map *accesses);

/*
 * Adds partitions to a map, from `*next` on, and moves that past them. It stops before the one that
 * would take it past `most` accesses, but takes at least one.
 */
AT_MUST_USE struct at_error *at_access_spool_read(const struct at_access_spool *spool, size_t *next,
                                                  size_t most, struct at_map *accesses);

/* Adds to the entry of the same key, or makes one. */
AT_MUST_USE struct at_error *at_line_accesses_add(struct at_map *accesses,
                                                  const struct at_line_access *access);
