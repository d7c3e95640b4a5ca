#include "export/exporter.h"

#include "record/record.h"
#include "support/text.h"

typedef AT_VECTOR(struct at_export_step) step_list;

struct walk {
    struct at_exporter *exporter;
    at_export_step_fn *take;
    void *context;
    bool has_path;
    step_list *batches; /* one for each worker */
};

/* A range carries its own branch, so most of the samples of branches would repeat it. */
static bool is_step(const struct walk *walk, const struct at_sample *sample)
{
    if (!walk->has_path)
        return at_rec_saw(sample->record, AT_EV_RETIRED);
    return sample->event == AT_EVENT_NONE || sample->kind == AT_KIND_EXCEPTION ||
           sample->flags & AT_FLAG_TRACE_END;
}

static struct at_error *add(void *context, unsigned worker, const struct at_sample *sample)
{
    struct walk *walk = context;
    if (!is_step(walk, sample))
        return NULL;
    struct at_export_step step = {
        .time = sample->time,
        .ip = sample->ip,
        .target = sample->target,
        .place = sample->place,
        .target_place = sample->target_place,
        .range = sample->range,
        .who = sample->who,
        .stream = sample->stream,

        .unit = sample->unit,
        .flags = sample->flags,
        .kind = sample->kind,
        .is_range = walk->has_path && sample->event == AT_EVENT_NONE,
        .has_ip = sample->has_ip,
        .has_target = sample->has_target,
    };

    AT_TRY_ALLOC(at_vector_push(&walk->batches[worker], step));
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct walk *walk = context;
    step_list *batch = &walk->batches[worker];
    at_vector_for_each (step, batch) {
        walk->exporter->saw_code |= step->is_range || !walk->has_path;
        AT_TRY(walk->take(walk->context, step));
    }
    batch->count = 0;
    return NULL;
}

struct at_error *at_exporter_walk(struct at_exporter *exporter, at_export_step_fn *take,
                                  void *context)
{
    struct at_session *session = exporter->session;
    struct walk walk = {exporter, take, context, at_session_gives(session, AT_GIVES_PATH),
                        calloc(session->options.threads, sizeof(step_list))};
    AT_TRY_ALLOC(walk.batches);
    struct at_stream_request request = {.detail = AT_DETAIL_FUNCTION, .target_sites = true};
    if (walk.has_path)
        request =
            (struct at_stream_request){.itrace.events = 1U << AT_EVENT_BRANCH, .ranges = true};
    struct at_error *error = at_session_stream(
        session, &request, &(struct at_sample_sink){add, flush, &walk, NULL}, exporter->account);
    for (unsigned i = 0; i < session->options.threads; i++)
        at_vector_deinit(&walk.batches[i]);
    free(walk.batches);
    return error;
}

const char *at_exporter_name(struct at_exporter *exporter, const char *name)
{
    name = name && *name ? name : "[unknown]";
    return at_strings_intern(&exporter->names, name, strlen(name));
}

struct known_label {
    uint64_t place[2];
    struct at_label label;
};

static struct at_error *make_label(struct at_exporter *exporter, struct at_place place,
                                   struct at_label *ret)
{
    struct at_site site;
    AT_TRY(at_session_site(exporter->session, place, AT_DETAIL_FUNCTION, &site));
    ret->selected = at_filter_keeps_site(exporter->request->code, &site);
    const char *file = site.dso ? at_basename(site.dso) : NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    if (site.function)
        at_buffer_text(&name, site.function->name);
    else if (file)
        at_buffer_printf(&name, *file == '[' ? "%s" : "[%s]", file);
    ret->binary = at_exporter_name(exporter, file);
    ret->function = at_exporter_name(exporter, at_buffer_string(&name));
    AT_TRY_ALLOC(ret->binary && ret->function);
    return at_buffer_check(&name);
}

struct at_error *at_exporter_label(struct at_exporter *exporter, struct at_place place,
                                   struct at_label *ret)
{
    uint64_t key[2] = {place.offset, place.binary};
    struct known_label *known = at_map_get(&exporter->labels, &key);
    AT_TRY_ALLOC(known);
    if (!known->label.function)
        AT_TRY(make_label(exporter, place, &known->label));
    *ret = known->label;
    return NULL;
}

struct at_error *at_exporter_empty(const struct at_exporter *exporter, const char *reason)
{
    const struct at_session *session = exporter->session;
    bool has_path = at_session_gives(session, AT_GIVES_PATH);
    if (!exporter->saw_code && !at_filter_is_empty(session->options.filter))
        reason = "no sample passes the filters";
    else if (!exporter->saw_code)
        reason = has_path ? "no path could be followed" : "it has no retired records";
    return at_error_with_hint(
        at_error_create("%s: the export would be empty: %s", session->capture->name, reason),
        "`armtrace info` says what was recorded, and `armtrace stats --by dso,function` where");
}

static void exporter_deinit(struct at_exporter *exporter)
{
    at_buffer_deinit(&exporter->out);
    at_strings_deinit(&exporter->names);
    at_map_deinit(&exporter->labels);
}

struct at_error *at_export_write(struct at_session *session,
                                 const struct at_export_request *request,
                                 const struct at_output *output, struct at_warnings *notes,
                                 struct at_pass_account *ret_account)
{
    AT_AUTO(exporter_deinit)
    struct at_exporter exporter = {
        session, request,     output,
        notes,   ret_account, .labels = AT_MAP_INIT(uint64_t[2], struct known_label)};
    if (request->kind == AT_EXPORT_FOLDED)
        AT_TRY(at_export_folded(&exporter));
    else if (request->kind != AT_EXPORT_PERFETTO)
        AT_TRY(at_export_profile(&exporter));
    else if (at_session_gives(session, AT_GIVES_PATH))
        AT_TRY(at_export_timeline(&exporter));
    else
        AT_TRY(at_export_counters(&exporter));
    return at_output_write(output, &exporter.out);
}
