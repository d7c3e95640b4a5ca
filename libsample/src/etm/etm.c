#include "etm/etm.h"

static struct at_error *prepare(struct at_session *session)
{
    AT_TRY(at_etm_find_seam(session));
    return at_etm_measure_duration(session);
}

static const struct at_source_ops ops = {
    .profile = at_etm_profile,
    .stream = at_etm_stream,
    .choose_units = at_etm_choose_units,
    .prepare = prepare,
    .list_packets = at_etm_list_packets,
    .verify = at_etm_verify,
};

const struct at_trace_source at_etm_source = {
    .capabilities = AT_GIVES_EXACT_COUNTS | AT_GIVES_PATH | AT_GIVES_TWO_ENGINES,
    .name = "CoreSight",
    .title = "CoreSight trace",
    .branch_event = "branches",
    .entry_point = "sync point",
    .loss_hint =
        "use a larger AUX buffer, as with `sudo perf record -m,64M`, or trace less with --filter",
    .ops = &ops,
};
