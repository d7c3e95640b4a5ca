/* Which release of OpenCSD is linked, since that decides which of its faults to avoid. */
#pragma once

#include <stdbool.h>

/* Whether the linked library is older than this release. */
bool at_opencsd_before(unsigned major, unsigned minor, unsigned patch);
