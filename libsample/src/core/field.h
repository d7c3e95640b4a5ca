/* One worker's way from a load or store to the struct and member that it touches. */
#pragma once

#include "sample/memory.h"

/* It keeps every answer, so that the usual access takes no lock and reads no debug information. */
struct at_field_finder {
    struct at_session *session;
    struct at_map of_code, globals, of_globals;
};

void at_field_finder_init(struct at_field_finder *finder, struct at_session *session);
void at_field_finder_deinit(struct at_field_finder *finder);

/* Sets the type and the field, and leaves the other dimensions alone. */
AT_MUST_USE struct at_error *at_field_finder_fill_key(struct at_field_finder *finder,
                                                      const struct at_field_query *query,
                                                      struct at_key *key);

/* Frees what a session has read of its binaries' types. */
void at_session_forget_fields(struct at_session *session);

/* An entry of the session's table of those. */
struct at_image_fields {
    struct at_image *image;
    struct at_field_reader *fields;
};
