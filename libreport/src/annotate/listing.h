/* An annotated function as text: its instructions under the lines of source that they are of. */
#pragma once

#include "annotate/annotation.h"

/* `counts` has columns of a struct at_instruction, of which text shows the few that matter most. */
AT_MUST_USE struct at_error *at_annotation_write_text(struct at_writer *writer,
                                                      const struct at_annotation *annotation,
                                                      const struct at_column *counts);
