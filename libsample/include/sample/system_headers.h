/* Which source files belong to a compiler or a library, and not to the user's program. */
#pragma once

#include "support/base.h"

/* It goes by the path alone, which may be NULL. */
bool at_is_system_header(const char *path);
