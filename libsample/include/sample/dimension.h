/*
 * The ways in which samples differ from each other. One table describes them all, and gives the
 * words of --by, the filters, what a profile counts apart, and the key columns of every report.
 */
#pragma once

#include "capture/history.h"
#include "sample/branch.h"
#include "support/error.h"
#include "support/strings.h"

/* In the order in which the columns of one word of --by are written. */
enum at_dimension {
    AT_DIM_DATA,
    AT_DIM_DATA_KIND,
    AT_DIM_DATA_DSO,
    AT_DIM_TYPE,
    AT_DIM_FIELD,
    AT_DIM_DATA_SOURCE,
    AT_DIM_DSO,
    AT_DIM_BUILD_ID,
    AT_DIM_SYMBOL,
    AT_DIM_FUNCTION_ADDRESS,
    AT_DIM_ADDRESS,
    AT_DIM_FILE,
    AT_DIM_LINE,
    AT_DIM_OUTER_FILE,
    AT_DIM_OUTER_LINE,
    AT_DIM_OWN_FILE,
    AT_DIM_OWN_LINE,
    AT_DIM_KIND,
    AT_DIM_OP,
    AT_DIM_OP_VARIANT,
    AT_DIM_CPU,
    AT_DIM_PID,
    AT_DIM_TID,
    AT_DIM_COMM,
    AT_DIM_EL,
    AT_DIM_TIME,
    AT_DIM_TRACE_ID,
    AT_DIMENSIONS,
};

/* A set of dimensions is a mask of these bits. */
#define AT_DIM(name) (1U << AT_DIM_##name)

/* The sets that name a piece of code. */
enum {
    AT_BY_DSO = AT_DIM(DSO) | AT_DIM(BUILD_ID),
    AT_BY_FUNCTION = AT_BY_DSO | AT_DIM(SYMBOL) | AT_DIM(FUNCTION_ADDRESS),
    AT_BY_LINE = AT_DIM(FILE) | AT_DIM(LINE),
    AT_BY_OUTER_LINE = AT_DIM(OUTER_FILE) | AT_DIM(OUTER_LINE),
    AT_BY_OWN_LINE = AT_DIM(OWN_FILE) | AT_DIM(OWN_LINE),
    AT_BY_ANY_LINE = AT_BY_LINE | AT_BY_OUTER_LINE | AT_BY_OWN_LINE,
    AT_BY_INSTRUCTION = AT_BY_FUNCTION | AT_DIM(ADDRESS) | AT_BY_LINE,
    AT_BY_BRANCH = AT_BY_INSTRUCTION | AT_DIM(KIND),
};

#define AT_BY_OP (AT_DIM(OP) | AT_DIM(OP_VARIANT))

#define AT_NO_ADDRESS UINT64_MAX

/* A value for each dimension. It has no padding, so that it can be the key of a map. */
struct at_key {
    const char *data, *data_kind, *data_dso, *type, *field, *data_source;
    const char *dso, *build_id, *symbol, *file, *outer_file, *own_file, *comm;
    const char *op, *op_variant;
    uint64_t function_address, address, time;
    uint32_t line, outer_line, own_line;
    enum at_kind kind;
    int32_t cpu, pid, tid, el;
};

#define AT_UNKNOWN_KEY                                                                             \
    ((struct at_key){.function_address = AT_NO_ADDRESS,                                            \
                     .address = AT_NO_ADDRESS,                                                     \
                     .time = AT_TIME_UNKNOWN,                                                      \
                     .cpu = AT_NONE,                                                               \
                     .pid = AT_NONE,                                                               \
                     .tid = AT_NONE,                                                               \
                     .el = AT_NONE})

/* How a value is stored in a key, and how it says that it is unknown. */
enum at_dimension_type {
    AT_DIM_IS_NAME,    /* a string, or NULL */
    AT_DIM_IS_ID,      /* an int32_t, or AT_NONE */
    AT_DIM_IS_LINE,    /* a uint32_t, or 0 */
    AT_DIM_IS_ADDRESS, /* a uint64_t, or AT_NO_ADDRESS */
    AT_DIM_IS_TIME,    /* a uint64_t, or AT_TIME_UNKNOWN */
    AT_DIM_IS_KIND,    /* an enum at_kind */
};

/* What a value is a property of. */
enum at_scope {
    AT_OF_CONTEXT,   /* where and when the code ran, which a profile has to count apart */
    AT_OF_CODE,      /* the instruction, which is looked up once for each place */
    AT_OF_BRANCH,    /* likewise, but only branches have it */
    AT_OF_ACCESS,    /* one load or store */
    AT_OF_OPERATION, /* one sampled operation of any type */
};

/* How much of a site to look up. Each level includes those before it. */
enum at_detail {
    AT_DETAIL_NONE,
    AT_DETAIL_FUNCTION,
    AT_DETAIL_LINE,
    AT_DETAIL_CALL_LINES,
    AT_DETAIL_INLINED,
};

struct at_access;

struct at_dimension_info {
    const char *name;  /* of its column in CSV and JSON */
    const char *title; /* of its column for people; NULL if they are not shown it */
    int rank;          /* people see the columns in rising order of this */
    enum at_dimension_type type;
    size_t offset, size; /* in struct at_key; the size is 0 if it is only a filter (trace id) */
    enum at_scope scope;
    enum at_detail detail;   /* how much of a site must be looked up for it */
    const char *filter;      /* the name of the option that filters by it, or NULL */
    int32_t highest;         /* of the ids that its filter accepts; 0 if there is no limit */
    const char *filter_hint; /* for a filter that cannot be read; NULL if the type says enough */
    const char *word;        /* of --by, or NULL */
    unsigned with;           /* the dimensions that the word brings besides this one */
    /* Unless NULL, fills in this dimension and those that come with it, which a site does not. */
    struct at_error *(*read)(const struct at_access *access, struct at_key *key);
};

extern const struct at_dimension_info at_dimensions[AT_DIMENSIONS];

/* The members of the set that have this scope. */
unsigned at_dimensions_of_scope(unsigned set, enum at_scope scope);

/* How much of a site must be looked up to know all of the set. */
enum at_detail at_dimensions_detail(unsigned set);

/* Whether no member of the set tells two places of one function apart. */
bool at_dimensions_fit_function(unsigned set);

/* Makes every dimension outside the set unknown. */
void at_key_project(struct at_key *key, unsigned set);

/* Replaces each string by its interned copy, which outlives the session. False without memory. */
bool at_key_intern(struct at_key *key, struct at_strings *strings, struct at_map *copies);
