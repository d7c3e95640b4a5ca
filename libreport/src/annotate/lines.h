/* Which source lines a function's instructions belong to, and what each line adds up to. */
#pragma once

#include "annotate/annotation.h"

/* Gives each instruction its function, its kind of branch, and its line or else one near it. */
void at_annotation_locate(struct at_annotation *annotation);

/* Finds the calls that an instruction was inlined through, unless they are known. */
AT_MUST_USE struct at_error *at_instruction_find_callers(struct at_instruction *instruction,
                                                         struct at_image *image,
                                                         struct at_arena *arena);

/* Fills `lines` and `calling_lines`. It comes before any instruction is left out. */
AT_MUST_USE struct at_error *at_annotation_add_up_lines(struct at_annotation *annotation,
                                                        struct at_arena *arena);

/* Fills each indirect jump's `target_lines`, for its targets inside the function. Likewise. */
AT_MUST_USE struct at_error *at_annotation_find_target_lines(struct at_annotation *annotation,
                                                             struct at_arena *arena);
