/* Recording options and errata that make SPE's samples unfair. */
#include <inttypes.h>

#include "health/checks.h"
#include "health/describe.h"

/* Rates count retired branches alone, so a filter that keeps just those loses nothing. */
static const uint64_t harmless_events = 1 << 1;

static bool drops_some_of(const struct at_spe_event *event, unsigned types)
{
    bool kept = at_spe_event_keeps(event, types);
    return at_spe_event_keeps(event, types | AT_SPE_SIMD) != kept ||
           at_spe_event_keeps(event, types | AT_SPE_FLOAT) != kept ||
           at_spe_event_keeps(event, types | AT_SPE_SIMD | AT_SPE_FLOAT) != kept;
}

/* Keeping all loads, all stores or both is fair, and each of those has the atomic ones. */
static bool types_bias_accesses(const struct at_spe_event *event)
{
    const unsigned atomic = AT_SPE_LOAD | AT_SPE_STORE;
    if (drops_some_of(event, AT_SPE_LOAD) || drops_some_of(event, AT_SPE_STORE))
        return true;
    bool keeps_plain =
        at_spe_event_keeps(event, AT_SPE_LOAD) || at_spe_event_keeps(event, AT_SPE_STORE);
    return at_spe_event_keeps(event, atomic) != keeps_plain;
}

static bool filters_types(const struct at_spe_event *event)
{
    return event->wanted_types || event->required_types || event->refused_types;
}

bool at_event_is_biased(const struct at_spe_event *event)
{
    return event && ((event->event_filter & ~harmless_events) || event->inverted_event_filter ||
                     event->min_latency || event->has_unknown_settings);
}

bool at_event_biases(const struct at_spe_event *event, enum at_concern concern)
{
    if (at_event_is_biased(event))
        return true;
    if (!event || concern < AT_CONCERN_MEMORY)
        return false;
    if (concern == AT_CONCERN_OPERATIONS && filters_types(event))
        return true;
    return event->inverted_source_filter || types_bias_accesses(event);
}

/* What each concern counts, and the type filter that keeps all of those. */
static const struct {
    const char *samples, *fair_filter;
} subjects[] = {
    [AT_CONCERN_RATES] = {"branches", "branch_filter=1,"},
    [AT_CONCERN_MEMORY] = {"loads and stores", "load_filter=1,store_filter=1,"},
    [AT_CONCERN_OPERATIONS] = {"operations", ""},
};

static void check_bias(struct at_warnings *warnings, const struct at_spe_event *event,
                       enum at_concern concern)
{
    if (!at_event_biases(event, concern))
        return;
    bool memory = concern >= AT_CONCERN_MEMORY;
    AT_AUTO(at_buffer_deinit) struct at_buffer filters = {0};
    if (event->event_filter & ~harmless_events)
        at_buffer_printf(&filters, ",event_filter=0x%" PRIx64, event->event_filter);
    if (event->inverted_event_filter)
        at_buffer_printf(&filters, ",inv_event_filter=0x%" PRIx64, event->inverted_event_filter);
    if (event->min_latency)
        at_buffer_printf(&filters, ",min_latency=%" PRIu32, event->min_latency);
    if (memory && event->inverted_source_filter)
        at_buffer_printf(&filters, ",inv_data_src_filter=0x%" PRIx64,
                         event->inverted_source_filter);
    if (concern == AT_CONCERN_OPERATIONS && filters_types(event))
        at_buffer_printf(&filters, "%sa type filter", filters.size ? " and " : "");
    else if (memory && types_bias_accesses(event))
        at_buffer_printf(&filters, "%sa SIMD, floating-point or masked type filter",
                         filters.size ? " and " : "");
    if (event->has_unknown_settings)
        at_buffer_printf(&filters, "%sa setting that armtrace does not know",
                         filters.size ? " and " : "");
    const char *list = at_buffer_string(&filters);
    at_warn(warnings, "biased-filter", "record again without that filter or setting",
            "the capture was recorded with %s, which %s a biased sample of the %s, so counts are "
            "shown but rates are not; `perf record -e arm_spe/%sevent_filter=2,jitter=1/ -c 4096` "
            "is unbiased",
            list + (*list == ','), event->has_unknown_settings ? "may keep" : "keeps",
            subjects[concern].samples, subjects[concern].fair_filter);
}

static void check_event(struct at_warnings *warnings, const struct at_spe_event *event,
                        enum at_concern concern)
{
    bool memory = concern >= AT_CONCERN_MEMORY;
    check_bias(warnings, event, concern);
    if (!memory && !at_spe_event_keeps(event, AT_SPE_BRANCH))
        at_warn(warnings, "no-branches", "add branch_filter=1 to the event, or drop its filters",
                "only %s were recorded, so there are no branches to count",
                event->other_filters ? "other types of operation" : "loads or stores");
    if (!event->jitter)
        at_warn(warnings, "no-jitter", "record with `perf record -e arm_spe/jitter=1/ -c 4096`",
                "the capture was recorded without jitter, so sampling can lock onto a loop and "
                "favour some of its %s",
                subjects[concern].samples);
}

static void check_errata(struct at_warnings *warnings, const struct at_stream *stream)
{
    const struct at_cpu_model *model = stream->model;
    for (size_t i = 0; model && stream->midr && i < model->erratum_count; i++) {
        const struct at_erratum *erratum = &model->errata[i];
        if (stream->lacks_revision)
            at_warn(warnings, "unknown-revision",
                    "check the revision with `lscpu` on the recording machine, or record with perf "
                    "6.6 or later",
                    "perf did not record the revision of the %s, and on some revisions %s",
                    model->description, erratum->summary);
        else if (at_erratum_applies(erratum, stream->midr))
            at_warn(warnings, "erratum",
                    "no recording option avoids it; compare only captures from one CPU revision",
                    "%s r%" PRIu32 "p%" PRIu32 " has erratum %s: %s", model->description,
                    stream->midr >> 20 & 15, stream->midr & 15, erratum->id, erratum->summary);
    }
}

void at_check_sampling(struct at_warnings *warnings, const struct at_session *session,
                       enum at_concern concern)
{
    at_vector_for_each (stream, &session->capture->streams) {
        if (stream->spe)
            check_event(warnings, stream->spe, concern);
        check_errata(warnings, stream);
    }
}

void at_warn_unequal_intervals(struct at_health *health)
{
    at_warn(
        &health->warnings, "unequal-intervals",
        "record each capture with a period (-c) of 4096 or more, or report on them one at a time",
        "the sampling intervals may differ and some are unknown, so the combined samples cannot be "
        "weighted: counts are shown but rates are not, and the order of the rows is unreliable");
}
