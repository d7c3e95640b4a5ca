/* Which samples to keep. A zeroed filter keeps all. A value that is unknown passes no test of it.
 */
#pragma once

#include "sample/dimension.h"
#include "support/buffer.h"
#include "support/vector.h"

struct at_filter_term {
    const char *name;        /* for a dimension whose values are names */
    struct at_window window; /* for any other */
    bool relative;           /* the window is in millionths of the capture's duration */
    bool in_ticks;           /* it is in raw timestamps, and not in nanoseconds */
};

struct at_filter {
    AT_VECTOR(struct at_filter_term) terms[AT_DIMENSIONS];
    struct at_arena arena;
};

void at_filter_deinit(struct at_filter *filter);

/*
 * Adds alternatives in perf's syntax: "0,2-5" for numbers, "a,b" for names, "START,END" for
 * addresses, and for time "START,STOP" in seconds, "5t,9t" in ticks, "10%/2" or "0%-10%".
 */
AT_MUST_USE struct at_error *at_filter_add(struct at_filter *filter, enum at_dimension dimension,
                                           const char *text);

/* Writes a term as at_filter_add reads it. */
void at_filter_append_term(struct at_buffer *out, enum at_dimension dimension,
                           const struct at_filter_term *term);

/* Whether a name is mangled, and is `plain` once demangled. */
bool at_demangles_to(const char *name, const char *plain);

static inline bool at_filter_has(const struct at_filter *filter, enum at_dimension dimension)
{
    return filter->terms[dimension].count > 0;
}

/* Whether it looks at where the code lies, which only a sample's site says. */
static inline bool at_filter_has_code(const struct at_filter *filter)
{
    return at_filter_has(filter, AT_DIM_DSO) || at_filter_has(filter, AT_DIM_SYMBOL) ||
           at_filter_has(filter, AT_DIM_ADDRESS);
}

bool at_filter_is_empty(const struct at_filter *filter);

bool at_filter_keeps_id(const struct at_filter *filter, enum at_dimension dimension, int32_t id);

/* Which of AT_DIM(PID) and AT_DIM(TID) keep a thread. */
unsigned at_filter_match_ids(const struct at_filter *filter, int32_t pid, int32_t tid);

bool at_filter_keeps_address(const struct at_filter *filter, uint64_t address);

/* Whether a term selects a name. One for functions can be a pattern, and any other is exact. */
bool at_term_matches(enum at_dimension dimension, const char *term, const char *name);

/* A name passes under either of its spellings; both may be NULL. */
bool at_filter_keeps_name(const struct at_filter *filter, enum at_dimension dimension,
                          const char *name, const char *alias);

/* The span of a capture, which percentages refer to. */
struct at_duration {
    struct at_window window;
    bool in_ticks;
};

struct at_instant {
    uint64_t time;  /* or AT_TIME_UNKNOWN */
    uint64_t ticks; /* 0 when unknown */
};

bool at_filter_keeps_time(const struct at_filter *filter, const struct at_duration *capture,
                          struct at_instant moment);

/* Applies the filters on names and ids. Those on time and trace id need the capture itself. */
bool at_filter_keeps_key(const struct at_filter *filter, const struct at_key *key);

/* Reads "100ms", "1.5s", "250us" or "10ns". */
AT_MUST_USE struct at_error *at_parse_duration(const char *text, uint64_t *ret_nanoseconds);
