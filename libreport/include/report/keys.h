/* What the rows of a report are by: dimensions, as the words of --by and as key columns. */
#pragma once

#include "report/column.h"
#include "sample/dimension.h"

/* Each dimension once, in the order of its column. A zeroed one has none. */
struct at_keys {
    enum at_dimension order[AT_DIMENSIONS];
    size_t count;
    unsigned set;
};

void at_keys_add(struct at_keys *keys, unsigned set);

static inline struct at_keys at_keys_of(unsigned set)
{
    struct at_keys keys = {0};
    at_keys_add(&keys, set);
    return keys;
}

/* The word of --by for a dimension, in a view with these scopes; NULL if it has none there. */
const char *at_keys_word(enum at_dimension dimension, unsigned scopes);

/* Adds the words of a comma list. */
AT_MUST_USE struct at_error *at_keys_parse(struct at_keys *keys, unsigned scopes, const char *list);

/* The partners and the stand-in of key columns, which a table may add for people. */
#define AT_FUNCTION_QUALIFIER "symbol_qualifier"
#define AT_BUILD_QUALIFIER "dso_qualifier"
#define AT_NEAR_LINE "near_line"

/* For rows that have a struct at_key at this offset. */
void at_keys_add_columns(struct at_columns *list, struct at_keys keys, size_t offset);
