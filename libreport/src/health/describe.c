#include "health/describe.h"

#include "report/numbers.h"
#include "sample/source.h"

enum {
    LISTED_ITEMS = 8
};

/* In the order of their MIDRs, so that equal machines give equal text. */
void at_describe_models(struct at_buffer *out, const struct at_capture *capture)
{
    const uint32_t part_mask = 0xff0ffff0;
    for (uint32_t last = 0, count = 0; count < LISTED_ITEMS; count++) {
        const struct at_stream *next = NULL;
        uint32_t lowest = UINT32_MAX;
        at_vector_for_each (stream, &capture->streams) {
            uint32_t midr = (stream->model ? stream->model->midr : stream->midr) & part_mask;
            if (midr <= last || midr >= lowest)
                continue;
            next = stream;
            lowest = midr;
        }
        if (!next)
            return;
        at_buffer_text(out, count ? ", " : "");
        if (next->model)
            at_buffer_text(out, next->model->description);
        else
            at_buffer_printf(out, "MIDR 0x%08x", lowest);
        last = lowest;
    }
}

void at_describe_filters(struct at_buffer *out, const struct at_capture *capture)
{
    const struct at_spe_event *event = capture->spe_events.items;
    if (!event)
        return;
    const struct {
        const char *name;
        uint64_t value;
    } filters[] = {
        {"branch_filter", event->branch_filter},
        {"load_filter", event->load_filter},
        {"store_filter", event->store_filter},
        {"other_filters", event->other_filters},
        {"event_filter", event->event_filter},
        {"inv_event_filter", event->inverted_event_filter},
        {"inv_data_src_filter", event->inverted_source_filter},
        {"min_latency", event->min_latency},
        {"exclude_user", event->exclude_user},
        {"exclude_kernel", event->exclude_kernel},
    };
    size_t start = out->size;
    for (size_t i = 0; i < AT_COUNT(filters); i++) {
        if (filters[i].value)
            at_buffer_printf(out, filters[i].value < 10 ? "%s%s=%llu" : "%s%s=%#llx",
                             out->size > start ? "," : "", filters[i].name,
                             (unsigned long long)filters[i].value);
    }
    at_buffer_text(out, out->size > start ? "" : "none");
}

/* 0 unless all streams agree. */
static uint64_t common_interval(const struct at_capture *capture)
{
    uint64_t interval = 0;
    at_vector_for_each (stream, &capture->streams) {
        if (!stream->spe || (interval && interval != stream->spe->interval))
            return 0;
        interval = stream->spe->interval;
    }
    return interval;
}

void at_describe_capture(struct at_buffer *out, const struct at_capture *capture,
                         size_t traced_cpus)
{
    size_t cpus = 0, threads = 0;
    at_vector_for_each (stream, &capture->streams) {
        cpus += stream->cpu != AT_NONE;
        threads += stream->cpu == AT_NONE && stream->tid != AT_NONE;
    }
    /* CPUs that share a sink share a stream. A thread's own trace need not say where it ran. */
    if (traced_cpus && !threads)
        cpus = traced_cpus;
    at_buffer_printf(out, "%s: %s of %s", capture->name, at_format_bytes(capture->bytes).text,
                     at_trace_source_of(capture)->title);
    if (cpus)
        at_buffer_printf(out, " from %zu CPU%s", cpus, at_plural(cpus));
    else if (threads)
        at_buffer_printf(out, " from %zu thread%s", threads, at_plural(threads));
    size_t before = out->size;
    at_buffer_text(out, " (");
    at_describe_models(out, capture);
    if (out->size > before + 2)
        at_buffer_char(out, ')');
    else
        out->size = before;
    uint64_t interval = common_interval(capture);
    if (interval)
        at_buffer_printf(out, ", 1 in %s operations", at_format_count(interval).text);
}

void at_describe_stream(struct at_buffer *out, const struct at_stream *stream)
{
    if (stream->cpu != AT_NONE)
        at_buffer_printf(out, "CPU %d", stream->cpu);
    else if (stream->tid != AT_NONE)
        at_buffer_printf(out, "thread %d", stream->tid);
    else
        at_buffer_printf(out, "the buffer%s%s", stream->name ? " " : "", stream->name ?: "");
}

void at_describe_unit(struct at_buffer *out, const struct at_unit *unit)
{
    at_buffer_text(out, at_protocol_title(unit->config.protocol));
    if (unit->name)
        at_buffer_printf(out, " %s", unit->name);
    if (unit->cpu != AT_NONE)
        at_buffer_printf(out, " of CPU %d", unit->cpu);
    at_buffer_printf(out, " with trace id 0x%x", unit->trace_id);
}

void at_phrase_deinit(struct at_phrase *phrase)
{
    at_buffer_deinit(&phrase->text);
}

struct at_buffer *at_phrase_next(struct at_phrase *phrase)
{
    if (phrase->items++ >= LISTED_ITEMS)
        return NULL;
    if (phrase->items > 1)
        at_buffer_text(&phrase->text, ", ");
    return &phrase->text;
}

const char *at_phrase_finish(struct at_phrase *phrase)
{
    if (phrase->items > LISTED_ITEMS)
        at_buffer_printf(&phrase->text, " and %zu more", phrase->items - LISTED_ITEMS);
    return at_buffer_string(&phrase->text);
}
