/*
 * What people need beside a row's keys, and scripts do not: which of several functions or builds of
 * one name it is, and where code without a line lies. It is looked up only for rows that are shown.
 */
#pragma once

#include "report/stats.h"
#include "sample/image.h"

struct at_labels;

AT_MUST_USE struct at_error *at_labels_create(struct at_labels **ret);
void at_labels_destroy(struct at_labels *labels);
AT_DEFINE_AUTO(struct at_labels, at_labels_destroy)

/*
 * Notes the binary and the function of a key that rows may have. The function starts at `start` in
 * `image`, which may be NULL. In a comparison, that can be another build than the key's.
 */
AT_MUST_USE struct at_error *at_labels_add(struct at_labels *labels, const struct at_key *key,
                                           struct at_image *image, uint64_t start);

/* Notes those of all cells, so that a function has one label in every table. */
AT_MUST_USE struct at_error *at_labels_add_cells(struct at_labels *labels, struct at_stats *stats);

/* Appends what tells a key's function from the others that were noted, if anything has to. */
void at_labels_append_qualifier(struct at_buffer *out, struct at_labels *labels,
                                const struct at_key *key);

/* Adds the partners and stand-ins that the columns of these keys name. Rows start with a key. */
void at_labels_add_columns(struct at_columns *list, struct at_labels *labels, struct at_keys keys);
