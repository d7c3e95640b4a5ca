/*
 * How often each line, function and branch of the source ran, including those that never did.
 *
 * A line counts the runs of its busiest instruction, summed over inlined copies and template
 * instances, and the line of an inlined call counts the entries to the inlined code. A function
 * counts the runs of its first instruction; an inlined one those of its entry point, or else of its
 * first statement. Each conditional branch counts how often it fell through and how often it was
 * taken; a jump through a table has no record. A line that has no instruction of its own is not
 * listed. Unlike gcov's, the list has closing braces and no labels.
 *
 * An optimiser hoists instructions ahead of the test that guards them, and they keep their line. It
 * can do the same to the row that marks the start of a statement, or to an entry point. So a count
 * is the lesser of what the instructions and the marks say, and there is none if only one of them
 * ran. Calls and conditional branches are never hoisted, and serve as marks too. Where the compiler
 * merged the code of two lines, the debug information names only one, and nothing can tell.
 */
#pragma once

#include "export/exporter.h"

/* What the trace shows of how often some source ran. A zeroed one shows nothing. */
struct at_runs {
    uint64_t count;
    bool is_counted;   /* it has code whose runs are its own */
    bool may_have_run; /* code ran that is its own, or that only looks so */
};

/* Whether the count can be given. */
static inline bool at_runs_are_known(struct at_runs runs)
{
    return runs.count || (runs.is_counted && !runs.may_have_run);
}

/* Names are interned in the exporter. What several copies of some code did is summed. */
struct at_covered_line {
    struct at_line_key {
        const char *file;
        uint64_t line;
    } key;
    struct at_runs runs;
    bool is_optimised;
};

struct at_covered_function {
    struct at_covered_function_key {
        struct at_line_key place;
        const char *name; /* as the debug information has it, which may be without its scope */
    } key;
    const char *symbol; /* its mangled name, or NULL */
    struct at_runs calls;
    bool has_run; /* if only in a part that was split off it, which has no calls */
};

struct at_covered_branch {
    struct at_branch_key {
        struct at_line_key place;
        uint64_t index; /* among the line's conditional branches, by address */
    } key;
    uint64_t count, taken;
    bool has_known_line;
};

struct at_coverage {
    struct at_map lines, functions, branches;
};

/* Makes the exporter's pass. It covers the selected binaries that have line information. */
AT_MUST_USE struct at_error *at_coverage_init(struct at_coverage *coverage,
                                              struct at_exporter *exporter);
void at_coverage_deinit(struct at_coverage *coverage);
