/* The fields of `decode --call-trace`, and writing its rows. */
#pragma once

#include "listing/lines.h"
#include "sample/calls.h"

/* How a row's frame came to be on the stack. */
enum at_entry {
    AT_ENTRY_CALL,
    AT_ENTRY_OPEN,      /* its call was not seen */
    AT_ENTRY_CONTINUED, /* it has had a row before */
    AT_ENTRY_GAP,       /* the row is no frame: the path was lost */
};

/* A zeroed one is of a call that was not seen to end. */
struct at_call_outcome {
    struct at_cost cost;
    unsigned measures; /* enum at_measure */
    bool has_ended;
};

struct at_call_row {
    uint64_t number; /* from 1 */
    struct at_call_thread thread;
    const struct at_callee *function; /* NULL for a gap */
    size_t depth;
    uint64_t address;
    enum at_entry entry;
    bool is_cut;
    struct at_call_outcome outcome;
};

/* What the widths of the fields depend on. A zeroed one has seen no row. */
struct at_call_extremes {
    bool has_rows;
    bool has_cpus, has_threads; /* more than one */
    int32_t cpu, tid;           /* the first CPU, and the highest thread */
    uint64_t timestamp;
    struct at_cost cost;
    uint64_t counted, timed; /* the calls whose instructions are known, and whose time is */
};

void at_call_extremes_add(struct at_call_extremes *extremes, const struct at_call_event *event);

/* A zeroed one can be deinitialised. */
struct at_call_rows {
    struct at_lines lines;
    struct at_columns columns;
    bool in_ticks;
    size_t call_room; /* for the text of a call; SIZE_MAX if the user chose the fields */
};

/* Writes the names of the listed fields; for NULL, of those that suit the output and the trace. */
AT_MUST_USE struct at_error *at_call_rows_init(struct at_call_rows *rows,
                                               const struct at_output *output, const char *list,
                                               const struct at_call_totals *totals,
                                               const struct at_call_extremes *extremes,
                                               bool in_ticks);
void at_call_rows_deinit(struct at_call_rows *rows);

AT_MUST_USE struct at_error *at_call_rows_write(struct at_call_rows *rows,
                                                const struct at_call_row *row)
    __attribute__((nonnull));
AT_MUST_USE struct at_error *at_call_rows_finish(struct at_call_rows *rows);
