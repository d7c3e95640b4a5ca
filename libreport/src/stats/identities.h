/* What a saved report holds so that its code can be matched with another build's. */
#pragma once

#include "report/stats.h"

void at_identities_add_columns(struct at_columns *list, struct at_stats *stats);

/* Works out the identities of these rows on all threads, so that writing them is quick. */
AT_MUST_USE struct at_error *at_identities_prepare(struct at_stats *stats,
                                                   const struct at_rollup *rollup);

/* Outlines the sampled functions of one of the report's builds, if its binary is at hand. */
AT_MUST_USE struct at_error *at_stats_outline(const struct at_stats *stats, struct at_build *build);

/* The section of outlines, which follows the rows of a baseline. */
AT_MUST_USE struct at_error *at_identities_write(struct at_stats *stats, struct at_writer *writer);

/* The first reads that section, and the second then each row's own columns. */
AT_MUST_USE struct at_error *at_identities_read(struct at_stats *stats,
                                                const struct json_t *report);
AT_MUST_USE struct at_error *at_identities_read_row(struct at_stats *stats,
                                                    const struct json_t *row,
                                                    const struct at_key *key);
