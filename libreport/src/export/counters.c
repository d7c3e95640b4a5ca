/* SPE's branches, misses and miss rate over time, as counters. */
#include <inttypes.h>
#include <math.h>

#include "export/events.h"
#include "report/health.h"
#include "report/sampling.h"

/* Unless it is given, the interval grows tenfold until it is within these. */
enum {
    SHORTEST_INTERVAL = 1000,
    MOST_INTERVALS = 2000,
    LEAST_BRANCHES = 100, /* in an interval, on average */
};

static const struct at_track track = {1, 1};

struct bucket {
    uint64_t start;
    uint64_t branches, misses;
    struct at_weights weights;
};

struct counters {
    struct at_events events;
    struct at_map buckets;
    uint64_t interval, branches, untimed;
    bool automatic;
    struct at_sampling sampling;
};

static bool add(struct counters *counters, struct bucket part)
{
    uint64_t start = part.start - part.start % counters->interval;
    struct bucket *bucket = at_map_get(&counters->buckets, &start);
    if (bucket) {
        bucket->branches += part.branches;
        bucket->misses += part.misses;
        at_weights_add(&bucket->weights, part.weights);
    }
    return bucket;
}

static struct at_error *widen(struct counters *counters)
{
    AT_AUTO(at_map_deinit) struct at_map narrow = counters->buckets;
    counters->buckets = AT_MAP_INIT(uint64_t, struct bucket);
    counters->interval *= 10;
    at_map_for_each (struct bucket, bucket, &narrow)
        AT_TRY_ALLOC(add(counters, *bucket));
    return NULL;
}

static struct at_error *take(void *context, const struct at_step *step)
{
    struct counters *counters = context;
    if (!step->kind)
        return NULL;
    struct at_label label;
    AT_TRY(at_exporter_label(counters->events.exporter, step->place, &label));
    if (!label.selected)
        return NULL;
    if (step->time == AT_TIME_UNKNOWN) {
        counters->untimed++;
        return NULL;
    }
    counters->branches++;
    struct at_sampling sampling =
        at_sampling_of(step->stream->spe, at_event_is_biased(step->stream->spe));
    at_sampling_add(&counters->sampling, &sampling);
    bool missed = step->flags & AT_FLAG_MISS;
    double weight = at_stream_weight(step->stream);
    AT_TRY_ALLOC(add(counters, (struct bucket){step->time, 1, missed, {missed * weight, weight}}));
    return counters->automatic && counters->buckets.count > MOST_INTERVALS ? widen(counters) : NULL;
}

static struct at_error *write_bucket(struct counters *counters, const struct bucket *bucket)
{
    struct at_events *events = &counters->events;
    struct at_buffer *out = &events->exporter->out;
    at_events_open(events, 'C', "sampled", track, bucket->start);
    at_buffer_printf(out, ",\"args\":{\"branches\":%" PRIu64 ",\"misses\":%" PRIu64 "}",
                     bucket->branches, bucket->misses);
    AT_TRY(at_events_close(events));
    if (isnan(at_sampling_rate(&counters->sampling, bucket->weights)))
        return NULL;
    at_events_open(events, 'C', "miss rate", track, bucket->start);
    at_buffer_printf(out, ",\"args\":{\"percent\":%.3f}",
                     100.0 * bucket->weights.events / bucket->weights.trials);
    return at_events_close(events);
}

static int compare_buckets(const void *left, const void *right)
{
    const struct bucket *a = left, *b = right;
    return AT_COMPARE(a->start, b->start);
}

/* A counter keeps its value until the next, so the counts are set to 0 where samples stop. */
static struct at_error *write_buckets(struct counters *counters)
{
    struct bucket *buckets = counters->buckets.entries;
    size_t count = counters->buckets.count;
    qsort(buckets, count, sizeof(*buckets), compare_buckets);
    AT_TRY(at_events_name(&counters->events, "process_name", track, "SPE branches"));
    for (size_t i = 0; i < count; i++) {
        AT_TRY(write_bucket(counters, &buckets[i]));
        struct bucket after = {.start = buckets[i].start + counters->interval};
        if (i + 1 == count || buckets[i + 1].start != after.start)
            AT_TRY(write_bucket(counters, &after));
    }
    at_events_finish(&counters->events, "time");
    return NULL;
}

static void counters_deinit(struct counters *counters)
{
    at_map_deinit(&counters->buckets);
}

struct at_error *at_export_counters(struct at_exporter *exporter)
{
    AT_AUTO(counters_deinit)
    struct counters counters = {
        .events.exporter = exporter,
        .buckets = AT_MAP_INIT(uint64_t, struct bucket),
        .interval = exporter->request->interval ?: SHORTEST_INTERVAL,
        .automatic = !exporter->request->interval,
    };
    AT_TRY(at_exporter_walk(exporter, take, &counters));
    if (!counters.branches)
        return at_exporter_empty(
            exporter, counters.untimed ? "no branch has a timestamp; record with ts_enable=1"
                                       : "no branch was sampled in the selected code");
    while (counters.automatic && counters.buckets.count > 1 &&
           counters.branches < LEAST_BRANCHES * counters.buckets.count &&
           counters.interval <= UINT64_MAX / 10)
        AT_TRY(widen(&counters));
    return write_buckets(&counters);
}
