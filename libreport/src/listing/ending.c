#include "listing/ending.h"

#include "listing/code_fields.h"
#include "report/escape.h"
#include "report/numbers.h"
#include "support/short_names.h"
#include "write/grid.h"

struct backtrace {
    struct at_printer *printer;
    struct at_grid grid;
    struct at_buffer text, frames;
};

static void backtrace_deinit(struct backtrace *backtrace)
{
    at_grid_deinit(&backtrace->grid);
    at_buffer_deinit(&backtrace->text);
    at_buffer_deinit(&backtrace->frames);
}

/* Takes the text so far for the next cell. */
static void end_cell(struct backtrace *backtrace, enum at_style style)
{
    at_grid_add(&backtrace->grid, style, at_buffer_string(&backtrace->text));
    backtrace->text.size = 0;
}

/* The function's cell is the text so far. */
static void end_row(struct backtrace *backtrace, struct at_image *image,
                    const struct at_frame *frame)
{
    end_cell(backtrace, AT_STYLE_PLAIN);
    if (frame->file && frame->line)
        at_append_source_line(&backtrace->text, frame->file, frame->line);
    end_cell(backtrace, AT_STYLE_DIM);
    struct at_code_texts *texts = backtrace->printer->layout->texts;
    at_buffer_text(&backtrace->text,
                   at_code_texts_line(texts, image, frame->file, frame->line) ?: "");
    end_cell(backtrace, AT_STYLE_PLAIN);
}

/* A row for each function that is inlined at a place, and then one for the function that holds it.
 */
static struct at_error *add_place(struct backtrace *backtrace, struct at_place place)
{
    const struct at_site *site;
    AT_TRY(at_printer_site(backtrace->printer, place, &site));
    const struct at_frame *frames;
    size_t count = at_site_frames(site, &backtrace->frames, &frames);
    for (size_t i = 0; i + 1 < count; i++) {
        at_buffer_printf(&backtrace->text, "%s (inlined)", frames[i].function ?: "?");
        end_row(backtrace, site->image, &frames[i]);
    }
    at_append_location(&backtrace->text, site);
    end_row(backtrace, site->image, count ? &frames[count - 1] : &(struct at_frame){0});
    return at_buffer_check(&backtrace->frames);
}

static struct at_error *add_caller(struct backtrace *backtrace, const struct at_caller *caller)
{
    if (caller->exception) {
        char name[AT_EXCEPTION_TEXT];
        at_buffer_printf(&backtrace->text, "[%s]", at_exception_name(caller->exception, name));
        end_row(backtrace, NULL, &(struct at_frame){0});
    }
    return add_place(backtrace, caller->place);
}

static struct at_place place_of_last(const struct at_sample *last)
{
    struct at_place place = last->place;
    if (last->range.times)
        place.offset += at_range_last(&last->range) - last->ip;
    return place;
}

static struct at_error *append_open_calls(struct at_printer *printer, const struct at_sample *last)
{
    const struct at_columns columns = {
        .items = {{.look = AT_LOOK_FUNCTION}, {.look = AT_LOOK_NAME}, {.look = AT_LOOK_NAME}},
        .count = 3,
    };
    AT_AUTO(backtrace_deinit) struct backtrace backtrace = {printer, .grid.columns = &columns};
    if (last->has_ip)
        AT_TRY(add_place(&backtrace, place_of_last(last)));
    for (size_t i = 0; i < last->caller_count; i++)
        AT_TRY(add_caller(&backtrace, &last->callers[i]));
    struct at_buffer *out = &printer->lines->text;
    at_buffer_text(out, "\nOpen calls, innermost first:\n");
    at_grid_append(out, printer->layout->lines.output, &backtrace.grid);
    if (last->has_more_callers)
        at_buffer_printf(out, "  " AT_CUT_LABEL " %s\n",
                         last->caller_count == AT_ENDING_CALLERS
                             ? "Further callers are not listed."
                             : "The trace does not show the other callers.");
    return at_buffer_check(&backtrace.text);
}

/* A handler often spins or prints, and so pushes the fault itself out of the last rows. */
static struct at_error *append_fault(struct at_printer *printer, const struct at_path_state *path)
{
    const struct at_site *site;
    AT_TRY(at_printer_site(printer, path->fault.place, &site));
    char name[AT_EXCEPTION_TEXT];
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_printf(&text, "Last fault: %s", at_exception_name(path->fault.exception, name));
    if (path->fault.has_ip) {
        AT_AUTO(at_buffer_deinit) struct at_buffer location = {0};
        at_append_location(&location, site);
        at_buffer_text(&text, " at ");
        at_append_short_name(&text, at_buffer_string(&location), AT_NAME_IN_PROSE);
        AT_TRY(at_buffer_check(&location));
    }
    if (site->file && site->line) {
        at_buffer_text(&text, ", ");
        at_append_source_line(&text, site->file, site->line);
    }
    AT_TRY(at_buffer_check(&text));
    struct at_buffer *out = &printer->lines->text;
    at_buffer_char(out, '\n');
    at_escape_terminal(out, text.data, text.size);
    at_buffer_char(out, '\n');
    if (path->since_fault)
        at_buffer_printf(out, "  The trace goes on for %s instruction%s after it.\n",
                         at_format_count(path->since_fault).text,
                         path->since_fault == 1 ? "" : "s");
    return NULL;
}

struct at_error *at_ending_append(struct at_instruction_rows *rows, const struct at_sample *last)
{
    struct at_row_origin origin = at_row_origin_of(last);
    const struct at_path_state *path = at_map_find(&rows->paths, &origin);
    if (path->is_cut_short)
        at_printer_remark(
            rows->printer, NULL,
            (struct at_remark){"...", "(a gap: what ran last is unknown)", AT_STYLE_BAD});
    if (path->fault.exception)
        AT_TRY(append_fault(rows->printer, path));
    return last->has_ip || last->caller_count ? append_open_calls(rows->printer, last) : NULL;
}
