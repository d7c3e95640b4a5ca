/*
 * `decode --insn-trace`. The stream gives ranges, exceptions and the marks at the ends of the path.
 * A range becomes a row for each instruction only when it is shown.
 */
#pragma once

#include "listing/held.h"
#include "listing/printer.h"

/* What is remembered of one CPU's path. */
struct at_path_state {
    struct at_row_origin origin;
    bool has_rows;
    bool is_shown;          /* the filters kept the last instruction or exception */
    bool resumes;           /* the path has broken off since */
    bool is_cut_short;      /* at a gap, and nothing has followed */
    struct at_sample fault; /* the last one, if its `exception` is set; its pointers are not kept */
    uint64_t since_fault;   /* instructions */
};

struct at_instruction_rows {
    struct at_printer *printer;
    bool has_remarks; /* on source lines and breaks in the path, for people */
    struct at_map paths;
    const struct at_site *line_site; /* whose line the last remark gave */
    struct at_buffer scratch;
};

void at_instruction_rows_init(struct at_instruction_rows *rows, struct at_printer *printer,
                              bool has_remarks);
void at_instruction_rows_deinit(struct at_instruction_rows *rows);

/* Adds what the stream must give to a request. */
void at_instruction_rows_request(struct at_stream_request *request);

/* On any thread: false for a sample that only repeats a range's last branch. */
bool at_instruction_rows_need(const struct at_sample *sample);

/* Takes each of the others in order. It counts the sample's rows, and says whether to show it. */
AT_MUST_USE struct at_error *at_instruction_rows_admit(struct at_instruction_rows *rows,
                                                       struct at_held *held, bool *ret_shown);

/* Leaves out the first `skipped` rows of the sample. */
AT_MUST_USE struct at_error *at_instruction_rows_show(struct at_instruction_rows *rows,
                                                      const struct at_sample *sample,
                                                      uint64_t skipped);
