#include "etm/ring_oddity.h"

struct at_oddities at_oddities_start(const struct at_ring *ring,
                                     const struct at_ring_source *source)
{
    return (struct at_oddities){ring, source, .period = at_ring_odd_period(source)};
}

/* Probes overlap, so two may meet one oddity. */
static void count(struct at_oddity_count *kind, const struct at_ring *ring,
                  const struct at_ring_sync *sync, size_t offset)
{
    if (!offset || offset >= ring->bytes.size || offset == kind->last)
        return;
    if (!kind->count++) {
        kind->first = offset;
        kind->first_period = sync;
    }
    kind->last = offset;
}

void at_oddities_add(struct at_oddities *oddities, const struct at_ring_sync *sync,
                     const struct at_probe *probe)
{
    const struct at_ring *ring = oddities->ring;
    if (sync == oddities->period && !probe->restarts)
        count(&oddities->periods, ring, sync, sync[1].offset);
    /* A crash in damaged code shows a mismatch in its last packets, with no room for old trace. */
    const size_t last_packets = 48;
    if (probe->is_refuted && probe->end + last_packets < ring->bytes.size)
        count(&oddities->faults, ring, sync, probe->end);
    if (!oddities->returns.count)
        oddities->returner = probe->returner;
    count(&oddities->returns, ring, sync, probe->odd_return);
    count(&oddities->dead_ends, ring, sync, probe->dead_end);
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
    const struct at_ring_source *source = oddities->source;
    /* With one sync, nothing shows what is usual. */
    if (source->syncs.count < 2)
        return NULL;
    keep_earliest(earliest, &oddities->periods);
    /* Wrong code breaks most periods. */
    if (oddities->faults.count <= AT_MAX(source->syncs.count / 4, 2U))
        keep_earliest(earliest, &oddities->faults);
    /* A splice can garble an address, but a program too may call missing code just once. */
    const struct at_oddity_count *dead_ends = &oddities->dead_ends;
    if (dead_ends->count && dead_ends->last - dead_ends->first <= oddities->ring->longest_period &&
        at_ring_is_extreme_period(source, dead_ends->first_period))
        keep_earliest(earliest, dead_ends);
    bool is_unexplained = false;
    if (oddities->returns.count == 1)
        AT_TRY(is_plain_code(session, oddities->returner, &is_unexplained));
    if (is_unexplained)
        keep_earliest(earliest, &oddities->returns);
    return NULL;
}
