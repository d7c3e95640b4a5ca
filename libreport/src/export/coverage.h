/*
 * How often each line, function and branch of the source ran, including those that never did.
 *
 * A line counts the runs of its busiest instruction, summed over inlined copies and template
 * instances, and the line of an inlined call counts the entries to the inlined code. A function
 * counts the runs of its first instruction. Each conditional branch counts how often it fell
 * through and how often it was taken; a jump through a table has no record. A line that has no
 * instruction of its own is not listed. Unlike gcov's, the list has closing braces and no labels.
 */
#pragma once

#include "export/exporter.h"

/* Names are interned in the exporter. What several copies of some code did is summed. */
struct at_covered_line {
    struct at_line_key {
        const char *file;
        uint64_t line;
    } key;
    uint64_t count;
};

struct at_covered_function {
    struct at_covered_function_key {
        struct at_line_key place;
        const char *name; /* as the debug information has it, which may be without its scope */
    } key;
    const char *symbol; /* its mangled name, or NULL */
    uint64_t calls;
    bool has_run;
};

struct at_covered_branch {
    struct at_branch_key {
        struct at_line_key place;
        uint64_t index; /* among the line's conditional branches, by address */
    } key;
    uint64_t count, taken;
};

struct at_coverage {
    struct at_map lines, functions, branches;
};

/* Makes the exporter's pass. It covers the selected binaries that have line information. */
AT_MUST_USE struct at_error *at_coverage_init(struct at_coverage *coverage,
                                              struct at_exporter *exporter);
void at_coverage_deinit(struct at_coverage *coverage);
