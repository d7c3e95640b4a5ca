/* What the views of loads and stores do alike. */
#pragma once

#include "report/stats.h"
#include "sample/memory.h"

/* Warns if a capture added none to the `before` accesses that were counted already. */
static inline void at_check_accesses(struct at_stats *stats, const struct at_session *session,
                                     uint64_t before, uint64_t after)
{
    bool filtered = !at_filter_is_empty(session->options.filter);
    if (after == before)
        at_warn(&stats->health.warnings, "no-loads",
                filtered ? "loosen the filters"
                         : "record without filters, or with load_filter=1,store_filter=1",
                "%s has no retired loads or stores%s", session->capture->name,
                filtered ? " that pass the filters" : "");
}
