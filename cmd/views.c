#include "views.h"

#include "report/sharing.h"
#include "rows.h"

static struct at_error *refuse(const struct run *run, enum option_id id)
{
    if (!option_value(run->options, id))
        return NULL;
    return at_error_with_hint(at_error_create("--%s does not apply to --view %s",
                                              option_table[id].name,
                                              option_value(run->options, OPTION_VIEW)),
                              "leave it out");
}

typedef struct at_error *order_parser(struct at_memory_request *request, const char *word);

static struct at_error *read_selection(const struct run *run, order_parser *parse_order,
                                       struct at_memory_request *request)
{
    AT_TRY(refuse(run, OPTION_PREDICTOR));
    const char *order = option_value(run->options, OPTION_SORT);
    if (order)
        AT_TRY(option_blame(OPTION_SORT, parse_order(request, order)));
    request->top = rows_default_top(run);
    AT_TRY(option_number(run->options, OPTION_TOP, 0, UINT64_MAX, &request->top));
    return option_number(run->options, OPTION_MIN_SAMPLES, 0, UINT64_MAX, &request->min_samples);
}

static struct at_error *read_keys(const struct options *options, struct at_memory_request *request)
{
    at_vector_for_each (list, &options->values[OPTION_BY])
        AT_TRY(option_blame(OPTION_BY, at_memory_parse_keys(request, *list)));
    if (!options->values[OPTION_BY].count)
        at_keys_add(&request->keys, AT_WORD_FUNCTION);
    const char *interval = option_value(options, OPTION_INTERVAL);
    if (!interval)
        return NULL;
    at_keys_add(&request->keys, AT_WORD_TIME);
    return option_blame(OPTION_INTERVAL, at_parse_duration(interval, &request->interval));
}

static struct at_error *add_memory(struct run *run, struct at_session *session, void *memory)
{
    return at_memory_add(memory, session, run->options->values[OPTION_INPUT].count > 1);
}

struct at_error *memory_view(struct run *run)
{
    struct at_memory_request request = {0};
    AT_TRY(read_keys(run->options, &request));
    AT_TRY(read_selection(run, at_memory_parse_order, &request));
    AT_AUTO(at_memory_deinit) struct at_memory memory;
    at_memory_init(&memory, &request);
    at_vector_for_each (path, &run->options->values[OPTION_INPUT])
        AT_TRY(run_on_capture(run, *path, add_memory, &memory));
    struct at_error *error = at_memory_write(&memory, run->output);
    run_report_health(run, &memory.inputs.health);
    return error;
}

static struct at_error *add_sharing(struct run *run, struct at_session *session, void *sharing)
{
    return at_sharing_add(sharing, session, run->options->values[OPTION_INPUT].count > 1);
}

struct at_error *sharing_view(struct run *run)
{
    struct at_memory_request request = {0};
    AT_TRY(refuse(run, OPTION_BY));
    AT_TRY(refuse(run, OPTION_INTERVAL));
    AT_TRY(read_selection(run, at_sharing_parse_order, &request));
    AT_AUTO(at_sharing_deinit) struct at_sharing sharing;
    at_sharing_init(&sharing, &request);
    at_vector_for_each (path, &run->options->values[OPTION_INPUT])
        AT_TRY(run_on_capture(run, *path, add_sharing, &sharing));
    struct at_error *error = at_sharing_write(&sharing, run->output);
    run_report_health(run, &sharing.inputs.health);
    return error;
}
