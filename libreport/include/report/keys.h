/* What the rows of a report are by. */
#pragma once

#include "report/table.h"
#include "sample/profile.h"

/* The words of --by. */
enum at_by {
    AT_WORD_BRANCH,
    AT_WORD_LINE,
    AT_WORD_FUNCTION,
    AT_WORD_FILE,
    AT_WORD_DSO,
    AT_WORD_KIND,
    AT_WORD_CPU,
    AT_WORD_PID,
    AT_WORD_TID,
    AT_WORD_COMM,
    AT_WORD_EL,
    AT_WORD_TIME,
    AT_WORD_INSTRUCTION,
};

enum at_column {
    AT_COLUMN_DSO,
    AT_COLUMN_BUILD_ID,
    AT_COLUMN_SYMBOL,
    AT_COLUMN_ADDRESS,
    AT_COLUMN_FILE,
    AT_COLUMN_LINE,
    AT_COLUMN_KIND,
    AT_COLUMN_CPU,
    AT_COLUMN_PID,
    AT_COLUMN_TID,
    AT_COLUMN_COMM,
    AT_COLUMN_EL,
    AT_COLUMN_TIME,
    AT_COLUMNS,
};

/* Key columns, each once, in the order in which they were asked for. A zeroed one has none. */
struct at_keys {
    enum at_column columns[AT_COLUMNS];
    size_t count;
    unsigned mask; /* 1 << column */
};

void at_keys_add(struct at_keys *keys, enum at_by by);

/* Adds the words of a comma list. */
AT_MUST_USE struct at_error *at_keys_parse(struct at_keys *keys, const char *list);

static inline struct at_keys at_keys_of(enum at_by by)
{
    struct at_keys keys = {0};
    at_keys_add(&keys, by);
    return keys;
}

static inline bool at_keys_have(const struct at_keys *keys, enum at_column column)
{
    return keys->mask >> column & 1;
}

/* Whether each row is of branches alone, and so has no share of the other instructions. */
static inline bool at_keys_are_of_branches(const struct at_keys *keys)
{
    return at_keys_have(keys, AT_COLUMN_KIND);
}

const char *at_column_name(enum at_column column);

/* What a profile must count apart, and what must be looked up, to fill these columns. */
unsigned at_keys_splits(const struct at_keys *keys);
enum at_detail at_keys_detail(const struct at_keys *keys);

/* The key with only these columns known. */
struct at_key at_keys_project(const struct at_key *key, const struct at_keys *keys);

struct at_value at_key_value(const struct at_key *key, enum at_column column);

/* Orders by one column, unknown last. */
int at_key_compare_column(const struct at_key *a, const struct at_key *b, enum at_column column);

/* Orders by each of the columns in turn. */
int at_key_compare(const struct at_key *a, const struct at_key *b, const struct at_keys *keys);

/* For CSV and JSON. */
void at_key_add_to_row(struct at_row *row, const struct at_key *key, const struct at_keys *keys);

/* Without debug information, a column of dashes would only take room from the names. */
struct at_keys at_keys_to_show(const struct at_keys *keys, bool has_source);

/* For people: file and line share a column, paths are short, and build ids are left out. */
void at_keys_add_columns(struct at_table *table, const struct at_keys *keys);
void at_key_add_cells(struct at_table *table, const struct at_key *key, const struct at_keys *keys);
