/* A capture's retired loads and stores, on all threads and in no order. */
#pragma once

#include "record/record.h"
#include "sample/session.h"

enum at_data_kind {
    AT_DATA_UNKNOWN,
    AT_DATA_VARIABLE,
    AT_DATA_MAPPING,
    AT_DATA_PAGE,
};

/* What lies at a data address. It has no padding, so that it can be part of a map's key. */
struct at_data {
    const char *name; /* of the variable or mapping */
    const char *dso;  /* that has the variable */
    uint64_t start;   /* of a page, or of a mapping whose name says nothing; else 0 */
    uint64_t kind;    /* enum at_data_kind */
};

/* The site and the strings live as long as the session. */
struct at_access {
    const struct at_record *record;
    const struct at_stream *stream;
    const struct at_site *site;
    struct at_who who;
    uint64_t time;
    bool store;
    struct at_data_finder *finder; /* private */
};

/* The variable that was accessed, else its mapping, else its page. */
struct at_data at_access_data(const struct at_access *access);

/* Sets the data, its kind and its binary, as strings interned in `strings`. */
AT_MUST_USE struct at_error *at_data_fill_key(const struct at_data *data,
                                              struct at_strings *strings, struct at_key *key);

/*
 * The access's values of some dimensions; the others are unknown. The strings live as long as the
 * session, but equal ones may have different addresses until they are interned.
 */
AT_MUST_USE struct at_error *at_access_key(const struct at_access *access, unsigned dimensions,
                                           struct at_key *ret);

typedef struct at_error *at_access_fn(void *context, unsigned worker,
                                      const struct at_access *access);

/*
 * Calls `add` for each access that the filters keep. It fails unless the source has
 * AT_GIVES_MEMORY. This is a pass over the trace; `ret_account` is described in account.h.
 */
AT_MUST_USE struct at_error *at_session_accesses(struct at_session *session, enum at_detail detail,
                                                 at_access_fn *add, void *context,
                                                 struct at_pass_account *ret_account);
