/* Text as Windows saves it. */
#pragma once

#include "support/error.h"
#include "support/strings.h"

bool at_has_utf16_mark(struct at_span text);

/* Converts text that has that mark to UTF-8 in the arena, and leaves other text alone. */
AT_MUST_USE struct at_error *at_utf16_convert(struct at_arena *arena, const char *name,
                                              struct at_span *text);
