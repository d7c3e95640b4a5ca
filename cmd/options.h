/* The command line, as typed. Parsing and help both come from the one table of options. */
#pragma once

#include "commands.h"
#include "support/buffer.h"
#include "support/choice.h"
#include "support/vector.h"

enum option_id {
    OPTION_TO,
    OPTION_VIEW,
    OPTION_BY,
    OPTION_INTERVAL,
    OPTION_SORT,
    OPTION_TOP,
    OPTION_MIN_SAMPLES,
    OPTION_ALL,
    OPTION_FIELDS,
    OPTION_ITRACE,
    OPTION_RANGES,
    OPTION_INSN_TRACE,
    OPTION_CALL_TRACE,
    OPTION_LAST,
    OPTION_PREDICTOR,

    OPTION_HOST,
    OPTION_SYSROOT,
    OPTION_EMIT_CONFIG,

    OPTION_OLD,
    OPTION_NEW,
    OPTION_OLD_SYMFS,
    OPTION_NEW_SYMFS,
    OPTION_METRIC,
    OPTION_WORK,
    OPTION_MIN_GROWTH,
    OPTION_MIN_CHANGE,
    OPTION_FAIL_ON_REGRESSION,
    OPTION_FIRST_DIVERGENCE,

    OPTION_CPU,
    OPTION_PID,
    OPTION_TID,
    OPTION_COMM,
    OPTION_DSO,
    OPTION_SYMBOL,
    OPTION_ADDR_RANGE,
    OPTION_EL,
    OPTION_TIME,
    OPTION_TRACE_ID,

    OPTION_INPUT,
    OPTION_INPUT_TYPE,
    OPTION_WRITE_POINTER,
    OPTION_CONFIG,
    OPTION_CPU_MODEL,
    OPTION_ENGINE,
    OPTION_VERIFY,

    OPTION_ELF,
    OPTION_SYMFS,
    OPTION_VMLINUX,
    OPTION_KALLSYMS,
    OPTION_BUILDID_DIR,
    OPTION_SOURCE_DIR,
    OPTION_NO_SOURCE,

    OPTION_FORMAT,
    OPTION_OUTPUT,
    OPTION_STRICT,
    OPTION_JOBS,
    OPTION_HELP,
    OPTION_COUNT,
};

enum {
    MOST_CHOICES = 16 /* of views, or of formats */
};

struct option_spec {
    const char *name;
    char letter;
    const char *argument; /* its name in the help; NULL for a flag */
    unsigned commands;    /* 1 << enum command_id */
    const char *section;
    const char *help;
    const char *alias; /* perf's name, where it differs */
};

extern const struct option_spec option_table[OPTION_COUNT];

/* In place of an option's help, where diff takes fewer values than stats; otherwise NULL. */
extern const char *const option_help_for_diff[OPTION_COUNT];

/* Every use of one option, in order. A flag's value is "". */
typedef AT_VECTOR(const char *) option_values;

struct options {
    enum command_id command;
    option_values values[OPTION_COUNT]; /* operands are values of OPTION_INPUT */
};

/* `arguments` follow the command's name, end with NULL, and outlive the options. */
AT_MUST_USE struct at_error *options_init(struct options *options, enum command_id command,
                                          char **arguments);
void options_deinit(struct options *options);

/* The last value given, or NULL. */
const char *option_value(const struct options *options, enum option_id id);

/* Leaves `*ret` alone if the option was not given. */
AT_MUST_USE struct at_error *option_number(const struct options *options, enum option_id id,
                                           uint64_t least, uint64_t most, uint64_t *ret);

/* Leaves `*ret` alone if the option was not given. */
AT_MUST_USE struct at_error *option_choice(const struct options *options, enum option_id id,
                                           struct at_choices choices, size_t *ret);

/* Appends a command line that reads the same samples: the captures, the binaries and the filters.
 */
void options_append_command(const struct options *options, struct at_buffer *out);

/* Puts the option's name ahead of an error about its value. Passes NULL through. */
AT_MUST_USE struct at_error *option_blame(enum option_id id, struct at_error *error);
