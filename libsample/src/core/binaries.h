/* The binaries of a session: those that the capture names, and those that the user does. */
#pragma once

#include "sample/session.h"

/* Fills in the session's binaries and placements. */
AT_MUST_USE struct at_error *at_session_add_binaries(struct at_session *session);
