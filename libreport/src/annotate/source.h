/* The source lines of an annotation's instructions. */
#pragma once

#include "annotate/annotation.h"

/* Reads those lines and a few around them, from each file that can be found. */
AT_MUST_USE struct at_error *at_annotation_read_source(struct at_annotation *annotation,
                                                       struct at_source_lines *lines);
