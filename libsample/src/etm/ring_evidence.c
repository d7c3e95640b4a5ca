#include "etm/ring_evidence.h"

#include "etm/ring_oddity.h"
#include "support/ranges.h"

enum {
    CHANCE_BYTES = 48,         /* old trace seldom agrees with the code for longer */
    ALWAYS_FOLLOWED = 4 << 20, /* a larger buffer is followed only where the seam is likely */
};

size_t at_arc_unwrap(struct at_arc arc, size_t offset, const struct at_ring *ring)
{
    size_t size = ring->bytes.size;
    size_t distance = (offset + size - arc.start % size) % size;
    return arc.start + (distance ?: size);
}

struct at_arc at_arc_intersect(struct at_arc a, struct at_arc b, const struct at_ring *ring)
{
    if (b.end - b.start < a.end - a.start)
        return at_arc_intersect(b, a, ring);
    size_t start = at_arc_unwrap(a, b.start, ring);
    size_t end = at_arc_unwrap(a, b.end, ring);
    if (b.end - b.start >= ring->bytes.size || (start < a.end) == (end < a.end))
        return a;
    return start < a.end ? (struct at_arc){start, a.end} : (struct at_arc){a.start, end};
}

static struct at_error *check_start(struct at_ring_evidence *evidence, struct at_prober *prober,
                                    uint8_t id)
{
    if (!at_ring_opens_with_sync(prober->ring, id))
        return NULL;
    struct at_probe probe;
    AT_TRY(at_probe_run(prober, id, 0, AT_PROBE_OPENING, &probe));
    evidence->opens_with_sync = true;
    evidence->is_unwrapped |= probe.starts_tracing;
    return NULL;
}

/* The first timestamp after a sync has all its bits, so it needs nothing that came before. */
struct date {
    uint64_t ticks;
    struct at_arc opening; /* from the sync to beyond the timestamp */
};

typedef AT_VECTOR(struct date) date_list;

static struct at_error *list_dates(struct at_prober *prober, uint8_t id, date_list *ret)
{
    const struct at_ring_source *source = &prober->ring->sources[id];
    const size_t most_tries = 16;
    for (size_t i = 0; i < source->syncs.count && (ret->count || i < most_tries); i++) {
        struct at_probe probe;
        AT_TRY(at_probe_run(prober, id, i, AT_PROBE_OPENING, &probe));
        struct date date = {probe.ticks, {source->syncs.items[i].offset, probe.end}};
        AT_TRY_ALLOC(!probe.has_ticks || at_vector_push(ret, date));
    }
    return NULL;
}

/* A trace from before a reset has times of its own. One damaged timestamp is not enough. */
static const struct date *find_setback(const date_list *dates)
{
    for (size_t i = 2; i + 1 < dates->count; i++) {
        const struct date *date = &dates->items[i];
        if (date->ticks < date[-2].ticks && date[1].ticks < date[-1].ticks)
            return date;
    }
    return NULL;
}

/* In a ring, all that lies behind the seam is older than all that lies ahead of it. */
static bool find_reversal(const date_list *dates, size_t ring_size, struct at_arc *ret)
{
    if (!dates->count || dates->items->ticks == at_vector_last(dates)->ticks)
        return false;
    const struct date *first = dates->items, *last = at_vector_last(dates);
    const struct date *oldest = first->ticks < last->ticks ? find_setback(dates) : last;
    if (!oldest) {
        *ret = (struct at_arc){last->opening.start, first->opening.end + ring_size};
        return true;
    }
    while (oldest[-1].ticks < first->ticks)
        oldest--;
    *ret = (struct at_arc){oldest[-1].opening.start, oldest->opening.end};
    return true;
}

static struct at_error *check_time(struct at_ring_evidence *evidence, struct at_prober *prober,
                                   uint8_t id)
{
    AT_AUTO(at_vector_deinit) date_list dates = {0};
    AT_TRY(list_dates(prober, id, &dates));
    struct at_arc arc;
    if (!find_reversal(&dates, prober->ring->bytes.size, &arc))
        return NULL;
    evidence->time_arc =
        evidence->is_dated ? at_arc_intersect(evidence->time_arc, arc, prober->ring) : arc;
    evidence->is_dated = true;
    return NULL;
}

static bool is_worth_following(const struct at_ring_evidence *evidence, const struct at_ring *ring,
                               const struct at_ring_source *source, size_t index)
{
    if (ring->bytes.size <= ALWAYS_FOLLOWED || index + 1 == source->syncs.count)
        return true;
    struct at_arc period = {source->syncs.items[index].offset,
                            source->syncs.items[index + 1].offset};
    size_t flushes = at_count_up_to(ring->flushes.items, ring->flushes.count,
                                    sizeof(*ring->flushes.items), period.end);
    const struct at_ring_flush *flush = flushes ? &ring->flushes.items[flushes - 1] : NULL;
    if (flush && !flush->is_restart && flush->offset > period.start)
        return true;
    if (evidence->is_dated)
        return at_arc_holds(period, evidence->time_arc.start + 1, ring) ||
               at_arc_holds(evidence->time_arc, period.start, ring);
    return !ring->flushes.count && !evidence->is_unwrapped;
}

/* Probes overlap, so two may meet one jump. */
static void add_jumps(struct at_ring_evidence *evidence, const struct at_probe *probe,
                      size_t ring_size)
{
    bool is_known = evidence->jumps && probe->last_jump % ring_size == evidence->last_jump;
    if (!probe->jumps || (is_known && probe->jumps == 1))
        return;
    evidence->jumps += probe->jumps;
    evidence->last_jump = probe->last_jump % ring_size;
    evidence->jump_exception = probe->jump_exception;
}

/* The last probe runs on past the first sync, where it can meet the source's first break again. */
static bool comes_round(const struct at_ring_evidence *evidence, size_t first_break,
                        const struct at_ring_break *found, const struct at_ring *ring)
{
    return first_break < evidence->breaks.count &&
           found->arc.end > evidence->breaks.items[first_break].arc.start + ring->bytes.size;
}

static struct at_error *check_path(struct at_ring_evidence *evidence, struct at_prober *prober,
                                   uint8_t id)
{
    const struct at_ring *ring = prober->ring;
    const struct at_ring_source *source = &ring->sources[id];
    size_t first_break = evidence->breaks.count;
    prober->period_limits[id] = at_ring_period_limit(source);
    struct at_oddities oddities = at_oddities_start(ring, source);
    for (size_t i = 0; i < source->syncs.count; i++) {
        bool is_odd = &source->syncs.items[i] == oddities.period;
        if (!is_odd && !is_worth_following(evidence, ring, source, i))
            continue;
        struct at_probe probe;
        AT_TRY(at_probe_run(prober, id, i, AT_PROBE_PERIOD, &probe));
        add_jumps(evidence, &probe, ring->bytes.size);
        evidence->has_path |= probe.has_path;
        evidence->carries_over |= probe.checked_bytes > CHANCE_BYTES;
        evidence->stops_at_end |= probe.stops_at_end;
        at_oddities_add(&oddities, &source->syncs.items[i], &probe);
        if (!probe.is_broken)
            continue;
        bool is_overdue = ring->last_sync + 2 * ring->longest_period < ring->bytes.size;
        struct at_ring_break found = {
            .arc = {source->syncs.items[i].offset, probe.end},
            .last_exception = probe.last_exception,
            .is_refuted = probe.is_refuted,
            .is_final = probe.is_malformed && i + 1 == source->syncs.count,
            .is_garbage = probe.is_bad_packet && is_overdue && i + 1 == source->syncs.count,
        };
        /* A break just after a sync is met from the sync before as well. */
        struct at_ring_break *previous =
            evidence->breaks.count > first_break ? at_vector_last(&evidence->breaks) : NULL;
        if (previous && previous->arc.end > found.arc.start) {
            previous->is_final = found.is_final;
            previous->is_garbage = found.is_garbage;
        } else if (!comes_round(evidence, first_break, &found, ring)) {
            AT_TRY_ALLOC(at_vector_push(&evidence->breaks, found));
        }
    }
    AT_TRY(at_oddities_find_first(&oddities, prober->reader->session, &evidence->first_oddity));
    /* A buffer that has not wrapped also breaks where its end meets its start. */
    size_t expected = evidence->is_unwrapped ? 2 : 1;
    size_t breaks = evidence->breaks.count - first_break;
    evidence->has_stray_breaks |= breaks > expected;
    evidence->breaks_often |= at_is_habit(breaks, source->syncs.count);
    return NULL;
}

typedef struct at_error *source_check(struct at_ring_evidence *evidence, struct at_prober *prober,
                                      uint8_t id);

static struct at_error *check_sources(struct at_ring_evidence *evidence, struct at_prober *prober,
                                      source_check *check)
{
    for (uint8_t id = 0; id < (uint8_t)AT_TRACE_IDS; id++) {
        if (prober->ring->sources[id].syncs.count)
            AT_TRY(check(evidence, prober, id));
    }
    return NULL;
}

struct at_error *at_ring_evidence_init(struct at_ring_evidence *evidence,
                                       struct at_session *session, const struct at_ring *ring)
{
    *evidence = (struct at_ring_evidence){0};
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        evidence->source_count += ring->sources[id].syncs.count > 0;
    struct at_prober prober = {.ring = ring};
    AT_TRY(at_etm_reader_create(session, &prober.reader));
    struct at_error *error = check_sources(evidence, &prober, check_start);
    error = error ?: check_sources(evidence, &prober, check_time);
    error = error ?: check_sources(evidence, &prober, check_path);
    at_etm_reader_destroy(prober.reader);
    return error;
}

void at_ring_evidence_deinit(struct at_ring_evidence *evidence)
{
    at_vector_deinit(&evidence->breaks);
}
