/* Cutting a long function down to its hot regions. */
#pragma once

#include "annotate/annotation.h"

/* Keeps about `most` instructions, around those that have the most counts. */
AT_MUST_USE struct at_error *at_annotation_keep_hot(struct at_annotation *annotation, size_t most);
