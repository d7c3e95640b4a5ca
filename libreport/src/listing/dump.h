/* `dump`, for each kind of trace. */
#pragma once

#include "listing/lines.h"
#include "report/listing.h"

/* People get the lines of the tool that they know, and scripts get fields with these names. */
static inline AT_MUST_USE struct at_error *at_dump_write_header(struct at_lines *lines,
                                                                const char *const *names,
                                                                size_t count)
{
    for (size_t i = 0; i < count; i++)
        at_lines_add_field(lines, names[i]);
    return at_output_serves(lines->output, AT_FOR_SCRIPTS) ? at_lines_write_header(lines) : NULL;
}

AT_MUST_USE struct at_error *at_dump_spe(struct at_session *session,
                                         const struct at_output *output);
AT_MUST_USE struct at_error *at_dump_etm(struct at_session *session, const struct at_output *output,
                                         struct at_pass_account *ret_account);
