/* Getting at an input's bytes, before anything is known of what they are. */
#pragma once

#include "capture/capture.h"

bool at_is_standard_input(const char *path);

/* Whether the path names the index file of a snapshot. */
bool at_is_snapshot_index(const char *path);
