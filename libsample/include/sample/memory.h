/* A capture's retired loads and stores, on all threads and in no order. */
#pragma once

#include "record/record.h"
#include "sample/session.h"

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

/*
 * The access's values of some dimensions; the others are unknown. The strings live as long as the
 * session, but equal ones may have different addresses until they are interned.
 */
AT_MUST_USE struct at_error *at_access_key(const struct at_access *access, unsigned dimensions,
                                           struct at_key *ret);

/* How many bytes it touches, from its address on. 0 when unknown. */
unsigned at_access_width(const struct at_access *access);

/* All that it takes to name an access's field later, as that can be slow. */
struct at_field_query {
    const struct at_site *site;
    const struct at_symbol *variable; /* that holds the data address, or NULL */
    struct at_image *data_image;      /* that has the variable */
    uint64_t data_address;            /* in that image's file */
    unsigned width;
};

struct at_field_query at_access_field_query(const struct at_access *access);

/* Sets the key's type and field, whose strings live as long as the session. */
AT_MUST_USE struct at_error *at_session_field(struct at_session *session,
                                              const struct at_field_query *query,
                                              struct at_key *key);

typedef struct at_error *at_access_fn(void *context, unsigned worker,
                                      const struct at_access *access);

/*
 * Calls `add` for each access that the filters keep. It fails unless the source has
 * AT_GIVES_MEMORY. This is a pass over the trace; `ret_account` is described in account.h.
 */
AT_MUST_USE struct at_error *at_session_accesses(struct at_session *session, enum at_detail detail,
                                                 at_access_fn *add, void *context,
                                                 struct at_pass_account *ret_account);

/* The same without the filters on binaries and functions, whose answer is in each site. */
AT_MUST_USE struct at_error *at_session_accesses_of_all_code(struct at_session *session,
                                                             enum at_detail detail,
                                                             at_access_fn *add, void *context,
                                                             struct at_pass_account *ret_account);
