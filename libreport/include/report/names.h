/*
 * Whether the names in a filter exist. A mistyped one selects nothing, which looks just like code
 * that never missed.
 */
#pragma once

#include "sample/session.h"
#include "support/text.h"

struct at_sought_name {
    enum at_dimension dimension;
    struct at_nearest nearest; /* its word is the filter's */
    bool found;
};

/* A zeroed one is empty. */
struct at_names {
    AT_VECTOR(struct at_sought_name) list;
    bool searched; /* in some capture or saved report */
    struct at_arena arena;
};

void at_names_deinit(struct at_names *names);

/* Seeks the filter's names from now on. Their text must outlive the search. */
AT_MUST_USE struct at_error *at_names_want(struct at_names *names, const struct at_filter *filter);

/* Says that something has this name, which may be NULL. */
void at_names_offer(struct at_names *names, enum at_dimension dimension, const char *name);

/* Offers a capture's threads, mappings and functions, whether or not they were sampled. */
void at_names_search(struct at_names *names, const struct at_session *session);

/* Adds `unknown-name` for each name that was not found. Returns the first of them, or NULL. */
const char *at_names_warn(const struct at_names *names, struct at_warnings *warnings);
