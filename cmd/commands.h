/* The subcommands. Dispatch and help both come from their one table. */
#pragma once

#include "support/error.h"

enum command_id {
    COMMAND_STATS,
    COMMAND_DIFF,
    COMMAND_INFO,
    COMMAND_ANNOTATE,
    COMMAND_DECODE,
    COMMAND_DUMP,
    COMMAND_EXPORT,
    COMMAND_COUNT,
};

struct invocation;

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *description;
    const char *examples; /* one on each line */
    unsigned writes;      /* the enum at_holding that a format needs */
    size_t most_operands;
    struct at_error *(*main)(struct invocation *invocation);
};

extern const struct command commands[COMMAND_COUNT];

struct at_error *stats_main(struct invocation *invocation);
struct at_error *info_main(struct invocation *invocation);
struct at_error *diff_main(struct invocation *invocation);
struct at_error *annotate_main(struct invocation *invocation);
struct at_error *decode_main(struct invocation *invocation);
struct at_error *dump_main(struct invocation *invocation);
struct at_error *export_main(struct invocation *invocation);
