/* The widths of the usual fields in text, which depend on the rows and on the terminal. */
#pragma once

#include "listing/fields.h"

/* Before any row is known: sets the widths that the capture's records and binaries tell. */
void at_fields_estimate(struct at_fields *fields, const struct at_session *session);

/*
 * `lengths` has each field's longest value, and 0 where none is known; it is NULL if the rows are
 * yet to come. `limit` is the terminal's width, or 0. On a terminal, long names are cut, and the
 * fields that matter least are left out if they must be. Elsewhere only functions are shortened.
 */
void at_fields_fit(struct at_fields *fields, const size_t *lengths, unsigned limit);

/* False if the user added a field or one is a list, for which a line may be as long as it needs. */
bool at_fields_are_bounded(const struct at_fields *fields);
