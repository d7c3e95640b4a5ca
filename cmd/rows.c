#include "rows.h"

#include "report/html.h"

enum {
    TEXT_ROWS = 20
};

uint64_t rows_default_top(const struct run *run)
{
    enum at_format format = run->output->format;
    return format == AT_FORMAT_HTML ? AT_PAGE_ROWS : format == AT_FORMAT_TEXT ? TEXT_ROWS : 0;
}

struct at_error *rows_read_settings(const struct run *run, struct row_settings *ret)
{
    const struct options *options = run->options;
    struct at_selection *selection = &ret->selection;
    bool page = run->output->format == AT_FORMAT_HTML;
    bool text = page || run->output->format == AT_FORMAT_TEXT;
    *ret = (struct row_settings){.selection.top = rows_default_top(run)};

    at_vector_for_each (list, &options->values[OPTION_BY])
        AT_TRY(option_blame(OPTION_BY, at_keys_parse(&selection->keys, *list)));
    ret->by_default = !selection->keys.count;
    ret->summary = text && ret->by_default;
    if (!selection->keys.count)
        at_keys_add(&selection->keys, text ? AT_WORD_BRANCH : AT_WORD_FUNCTION);

    const char *interval = option_value(options, OPTION_INTERVAL);
    if (interval) {
        AT_TRY(option_blame(OPTION_INTERVAL, at_parse_duration(interval, &ret->interval)));
        at_keys_add(&selection->keys, AT_WORD_TIME);
    }
    const char *order = option_value(options, OPTION_SORT);
    if (order)
        AT_TRY(option_blame(OPTION_SORT, at_selection_parse_order(selection, order)));
    AT_TRY(option_number(options, OPTION_TOP, 0, UINT64_MAX, &selection->top));
    return option_number(options, OPTION_MIN_SAMPLES, 0, UINT64_MAX, &selection->min_samples);
}
