/* Which stretch of code an annotation would show for an address: a function, or a given range. */
#pragma once

#include "annotate/annotation.h"

/*
 * Fills in an annotation's names, binary, function and addresses from a cell's key. False if the
 * cell is in no known function, or where the session's filter has ranges, in none that has code.
 */
bool at_excerpt_find(struct at_stats *stats, const struct at_session *session,
                     const struct at_key *key, struct at_annotation *ret);
