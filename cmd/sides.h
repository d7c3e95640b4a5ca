/* The two sides of `diff`: their captures and saved reports, and where their binaries are. */
#pragma once

#include "invocation.h"
#include "report/diff.h"
#include "support/file.h"

/* The captures of one side, and where its binaries are. */
struct side {
    enum at_side which;
    option_values paths;
    struct at_image_search search;
    struct at_image_set *images; /* NULL to use the invocation's */
};

struct sides {
    struct side of[AT_SIDES];
};

/* Start with zeroed ones, and deinit them even on failure. */
AT_MUST_USE struct at_error *sides_init(struct sides *sides, const struct invocation *invocation);
void sides_deinit(struct sides *sides);

/* As invocation_on_opened, with the side's binaries. */
AT_MUST_USE struct at_error *sides_on_capture(struct invocation *invocation,
                                              const struct side *side, const char *path,
                                              struct at_file *opened, session_fn *work,
                                              void *context);

/* Adds every run of both sides to a comparison. */
AT_MUST_USE struct at_error *sides_read_runs(struct invocation *invocation,
                                             const struct sides *sides, struct at_diff *diff);
