/* The instruction set that ran at each address, for code whose file does not say. */
#pragma once

#include "annotate/sweep.h"

/* A pass over the path, which adds to `landmarks`: one list for each of the annotations. */
AT_MUST_USE struct at_error *at_annotations_survey(const struct at_annotations *annotations,
                                                   struct at_session *session,
                                                   at_landmarks *landmarks);
