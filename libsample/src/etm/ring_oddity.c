#include "etm/ring_oddity.h"

struct at_oddities at_oddities_start(const struct at_ring *ring,
                                     const struct at_ring_source *source)
{
    return (struct at_oddities){ring, source, .period = at_ring_odd_period(source)};
}

/* Probes overlap, so two may meet one oddity. */
static void count(struct at_oddity_count *kind, const struct at_ring *ring, size_t offset)
{
    if (!offset || offset >= ring->bytes.size || offset == kind->last)
        return;
    if (!kind->count++)
        kind->first = offset;
    kind->last = offset;
}

/*
 * A crash shows damaged code or a wild jump in its last packets, with no room for old trace. But
 * what goes wrong in the final zeros may be a packet that was only half written.
 */
static size_t unless_last(const struct at_ring *ring, size_t offset)
{
    const size_t last_packets = 48;
    bool is_last = offset < ring->written && offset + last_packets >= ring->bytes.size;
    return is_last ? 0 : offset;
}

/* Of a period that stands out, so that any other is a measure for it. */
static bool is_explained(const struct at_ring_source *source, const struct at_ring_sync *sync,
                         const struct at_probe *probe)
{
    const size_t just_before = 48;
    size_t period = at_ring_period_after(sync);
    size_t usual = at_ring_period_after(sync == source->syncs.items ? sync + 1 : sync - 1);
    /* A restart may bring a sync forward, and an exception may keep one waiting. */
    if (period < usual)
        return probe->restarts;
    return period - usual <= AT_LONGEST_SYNC_DELAY &&
           probe->last_trace_on + just_before >= sync[1].offset;
}

void at_oddities_add(struct at_oddities *oddities, const struct at_ring_sync *sync,
                     const struct at_probe *probe)
{
    const struct at_ring *ring = oddities->ring;
    if (sync == oddities->period && !is_explained(oddities->source, sync, probe))
        count(&oddities->periods, ring, sync[1].offset);
    if (!probe->restarts) {
        oddities->shortest = AT_MIN(oddities->shortest ?: SIZE_MAX, probe->size);
        oddities->longest = AT_MAX(oddities->longest, probe->size);
    }
    count(&oddities->periods, ring, probe->overdue);
    if (probe->is_refuted)
        count(&oddities->faults, ring, unless_last(ring, probe->fault));
    count(&oddities->setbacks, ring, probe->setback);
    if (!oddities->returns.count)
        oddities->returner = probe->returner;
    count(&oddities->returns, ring, unless_last(ring, probe->odd_return));
    if (!oddities->dead_ends.count)
        oddities->strays = probe->strays;
    count(&oddities->dead_ends, ring, unless_last(ring, probe->dead_end));
}

/* The functions that throw exceptions or switch stacks are meant to return elsewhere. */
static struct at_error *is_plain_code(struct at_session *session, struct at_point point, bool *ret)
{
    AT_AUTO(at_function_table_deinit) struct at_function_table functions;
    at_function_table_init(&functions, session);
    AT_TRY(at_function_table_find(&functions, &point));
    *ret = point.function->role == AT_FUNCTION_PLAIN || point.function->role == AT_FUNCTION_PART;
    return NULL;
}

static void keep_earliest(size_t *earliest, const struct at_oddity_count *kind)
{
    if (kind->count && (!*earliest || kind->first < *earliest))
        *earliest = kind->first;
}

struct at_error *at_oddities_find_first(const struct at_oddities *oddities,
                                        struct at_session *session, size_t *earliest)
{
    size_t sync_count = oddities->source->syncs.count;
    keep_earliest(earliest, &oddities->periods);
    if (!at_is_habit(oddities->faults.count, sync_count))
        keep_earliest(earliest, &oddities->faults);
    if (!at_is_habit(oddities->setbacks.count, sync_count))
        keep_earliest(earliest, &oddities->setbacks);
    /* With one sync, nothing shows what is usual for the program. */
    if (sync_count < 2)
        return NULL;
    /* A splice can garble the addresses up to the next sync. */
    const struct at_oddity_count *dead_ends = &oddities->dead_ends;
    if (oddities->strays && dead_ends->last - dead_ends->first <= oddities->ring->longest_period)
        keep_earliest(earliest, dead_ends);
    bool is_unexplained = false;
    if (oddities->returns.count == 1)
        AT_TRY(is_plain_code(session, oddities->returner, &is_unexplained));
    if (is_unexplained)
        keep_earliest(earliest, &oddities->returns);
    return NULL;
}
