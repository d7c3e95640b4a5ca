#include "etm/ring_evidence.h"

#include "etm/ring_oddity.h"
#include "support/ranges.h"

enum {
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

/* Whether the probe from a sync broke only at a later one, where tracing starts afresh. */
static struct at_error *breaks_at_reboot(struct at_prober *prober, uint8_t id, size_t index,
                                         const struct at_probe *probe, bool *ret)
{
    const struct at_ring_source *source = &prober->ring->sources[id];
    size_t count = source->syncs.count, reached = index;
    for (size_t next = index + 1; probe->is_broken && next <= index + count; next++) {
        size_t turns = next / count;
        if (source->syncs.items[next % count].offset + turns * prober->ring->bytes.size >
            probe->end)
            break;
        reached = next;
    }
    struct at_probe opening = {0};
    if (reached != index)
        AT_TRY(at_probe_run(prober, id, reached % count, AT_PROBE_OPENING, &opening));
    *ret = opening.starts_tracing;
    return NULL;
}

static struct at_ring_break break_of(const struct at_ring *ring,
                                     const struct at_ring_source *source, size_t index,
                                     const struct at_probe *probe)
{
    bool is_last = index + 1 == source->syncs.count;
    bool is_overdue = ring->last_sync + 2 * ring->longest_period < ring->bytes.size;
    return (struct at_ring_break){
        .arc = {source->syncs.items[index].offset, probe->end},
        .last_exception = probe->last_exception,
        .is_refuted = probe->is_refuted,
        .is_final = probe->is_malformed && is_last,
        .is_garbage = probe->is_bad_packet && is_overdue && is_last,
    };
}

/* The source's own breaks start at `first_break`. */
static struct at_error *add_break(struct at_ring_evidence *evidence, size_t first_break,
                                  struct at_ring_break found, const struct at_ring *ring)
{
    /* A break just after a sync is met from the sync before as well. */
    struct at_ring_break *previous =
        evidence->breaks.count > first_break ? at_vector_last(&evidence->breaks) : NULL;
    if (previous && !previous->is_reboot && previous->arc.end > found.arc.start) {
        previous->is_final = found.is_final;
        previous->is_garbage = found.is_garbage;
    } else if (found.is_reboot || !comes_round(evidence, first_break, &found, ring)) {
        AT_TRY_ALLOC(at_vector_push(&evidence->breaks, found));
    }
    return NULL;
}

static void count_breaks(struct at_ring_evidence *evidence, size_t first_break, size_t periods)
{
    size_t breaks = 0;
    for (size_t i = first_break; i < evidence->breaks.count; i++)
        breaks += !evidence->breaks.items[i].is_reboot;
    /* A buffer that has not wrapped also breaks where its end meets its start. */
    size_t expected = evidence->is_unwrapped ? 2 : 1;
    evidence->has_stray_breaks |= breaks > expected;
    evidence->breaks_often |= at_is_habit(breaks, periods);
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
        evidence->carries_over |= probe.checked_bytes > AT_CHANCE_BYTES;
        evidence->stops_at_end |= probe.stops_at_end;
        AT_TRY_ALLOC(!probe.passed_flush ||
                     at_vector_push(&evidence->passed_flushes, probe.passed_flush));
        struct at_ring_break found = break_of(ring, source, i, &probe);
        /* Where tracing starts at the base, a second start may as well be an older trace's. */
        if (!evidence->is_unwrapped)
            AT_TRY(breaks_at_reboot(prober, id, i, &probe, &found.is_reboot));
        if (!found.is_reboot)
            at_oddities_add(&oddities, &source->syncs.items[i], &probe);
        if (probe.is_broken)
            AT_TRY(add_break(evidence, first_break, found, ring));
    }
    count_breaks(evidence, first_break, source->syncs.count);
    evidence->has_uneven_syncs |= oddities.shortest + AT_LONGEST_SYNC_DELAY < oddities.longest;
    return at_oddities_find_first(&oddities, prober->reader->session, &evidence->first_oddity);
}

/*
 * A sink can go on through a reset, which may also set the clock back. The oldest byte of a ring is
 * seldom the very first of a trace, so such a place is the seam only if nothing else can be.
 */
static void set_reboots_aside(struct at_ring_evidence *evidence, const struct at_ring *ring)
{
    size_t others = 0;
    at_vector_for_each (found, &evidence->breaks)
        others += !found->is_reboot;
    bool has_other_sign =
        others || ring->stop_count || evidence->first_oddity || evidence->has_uneven_syncs;
    if (others == evidence->breaks.count || !has_other_sign)
        return;
    evidence->has_reboot = true;
    evidence->is_dated = false;
    size_t kept = 0;
    at_vector_for_each (found, &evidence->breaks) {
        if (!found->is_reboot)
            evidence->breaks.items[kept++] = *found;
    }
    evidence->breaks.count = kept;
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
    *evidence = (struct at_ring_evidence){.ring = ring};
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        evidence->source_count += ring->sources[id].syncs.count > 0;
    struct at_prober prober = {.ring = ring};
    AT_TRY(at_etm_reader_create(session, &prober.reader));
    struct at_error *error = check_sources(evidence, &prober, check_start);
    error = error ?: check_sources(evidence, &prober, check_time);
    error = error ?: check_sources(evidence, &prober, check_path);
    at_etm_reader_destroy(prober.reader);
    set_reboots_aside(evidence, ring);
    return error;
}

void at_ring_evidence_deinit(struct at_ring_evidence *evidence)
{
    at_vector_deinit(&evidence->breaks);
    at_vector_deinit(&evidence->passed_flushes);
}
