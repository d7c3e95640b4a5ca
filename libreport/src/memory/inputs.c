#include "memory/inputs.h"

#include <inttypes.h>

#include "health/describe.h"
#include "stats/document.h"

void at_inputs_deinit(struct at_memory_inputs *inputs)
{
    at_strings_deinit(&inputs->strings);
    at_health_deinit(&inputs->health);
    at_vector_deinit(&inputs->sources);
}

static void add_events(struct at_memory_inputs *inputs, const struct at_session *session)
{
    bool first = !inputs->sources.count, had_interval = inputs->sampling_interval;
    at_vector_for_each (stream, &session->capture->streams) {
        if (!at_filter_keeps_id(session->options.filter, AT_DIM_CPU, stream->cpu))
            continue;
        uint64_t interval = stream->spe ? stream->spe->interval : 0;
        inputs->sampling_interval = first || inputs->sampling_interval == interval ? interval : 0;
        inputs->biased |= at_event_is_biased(stream->spe);
        first = false;
    }
    if (had_interval && !inputs->sampling_interval)
        at_warn_unequal_intervals(&inputs->health);
}

static void warn_of_no_accesses(struct at_memory_inputs *inputs, const struct at_session *session)
{
    bool filtered = !at_filter_is_empty(session->options.filter);
    at_warn(&inputs->health.warnings, "no-loads",
            filtered ? "loosen the filters"
                     : "record without filters, or with load_filter=1,store_filter=1",
            "%s has no retired loads or stores%s", session->capture->name,
            filtered ? " that pass the filters" : "");
}

struct at_error *at_inputs_add(struct at_memory_inputs *inputs, struct at_session *session,
                               const struct at_pass_account *account, uint64_t accesses, bool named)
{
    add_events(inputs, session);
    if (!accesses)
        warn_of_no_accesses(inputs, session);
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_describe_capture(&text, session->capture);
    AT_TRY(at_buffer_check(&text));
    const char *line = at_strings_intern(&inputs->strings, text.data, text.size);
    AT_TRY_ALLOC(line && at_vector_push(&inputs->sources, line));
    return at_health_add(&inputs->health, session, account, AT_CONCERN_MEMORY, named);
}

bool at_inputs_keep(struct at_memory_inputs *inputs, const char **text)
{
    return !*text || (*text = at_strings_intern(&inputs->strings, *text, strlen(*text)));
}

bool at_inputs_keep_key(struct at_memory_inputs *inputs, struct at_key *key)
{
    return at_inputs_keep(inputs, &key->dso) && at_inputs_keep(inputs, &key->build_id) &&
           at_inputs_keep(inputs, &key->symbol) && at_inputs_keep(inputs, &key->file) &&
           at_inputs_keep(inputs, &key->comm);
}

bool at_inputs_keep_data(struct at_memory_inputs *inputs, struct at_data *data)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    if (data->start || data->kind == AT_DATA_PAGE) {
        if (data->name)
            at_buffer_printf(&name, "%s@", data->name);
        at_buffer_printf(&name, "0x%" PRIx64, data->start);
        data->name = at_buffer_string(&name);
        data->start = 0;
    }
    return !name.failed && at_inputs_keep(inputs, &data->name) &&
           at_inputs_keep(inputs, &data->dso);
}

struct at_key at_key_of_access(const struct at_access *access)
{
    const struct at_site *site = access->site;
    return (struct at_key){
        .dso = site->dso,
        .build_id = site->build_id,
        .symbol = site->function ? site->function->name : NULL,
        .file = site->file,
        .comm = access->who.comm,
        .address = site->address,
        .time = access->time,
        .line = site->line,
        .cpu = access->who.cpu,
        .pid = access->who.pid,
        .tid = access->who.tid,
        .el = access->who.el,
    };
}

void at_data_add_to_row(struct at_row *row, const struct at_data *data)
{
    static const char *const kinds[] = {
        [AT_DATA_VARIABLE] = "variable", [AT_DATA_MAPPING] = "mapping", [AT_DATA_PAGE] = "page"};
    at_row_add(row, "data", at_text(data->name));
    at_row_add(row, "data_kind", at_text(kinds[data->kind]));
    at_row_add(row, "data_dso", at_text(data->dso));
}

int at_compare_names(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : AT_COMPARE(!a, !b);
}

int at_data_compare(const struct at_data *a, const struct at_data *b)
{
    return at_compare_names(a->name, b->name)  ?: at_compare_names(a->dso, b->dso) ?: AT_COMPARE(a->kind, b->kind);
}

void at_view_open_json(struct at_json *json, const char *view, const struct at_row *totals)
{
    at_json_open(json, NULL, '{');
    at_json_value(json, "schema", at_count(AT_SCHEMA));
    at_json_value(json, "view", at_text(view));
    at_json_row(json, "totals", totals);
    at_json_open(json, "rows", '[');
}

void at_view_close_json(struct at_json *json, const struct at_memory_inputs *inputs)
{
    at_json_close(json, ']');
    at_health_append_json(json, "health", &inputs->health);
    at_json_close(json, '}');
}

void at_view_add_notes(struct at_page *page, const struct at_memory_inputs *inputs)
{
    at_vector_for_each (line, &inputs->sources)
        at_page_note(page, *line);
    if (inputs->biased)
        at_page_note(page, "A recording filter biased the samples, and so their latencies.");
}

void at_view_add_row(struct at_page *page, const struct at_row *row, const char *const *names)
{
    struct at_row brief = {0};
    for (; *names; names++)
        at_row_add(&brief, *names, at_row_find(row, *names));
    at_page_row(page, &brief);
}
