/* CoreSight's packets. OpenCSD words them under one lock, so more threads would gain nothing. */
#include "etm/etm.h"
#include "etm/plan.h"

enum {
    PIECE = 16 << 10
};

static struct at_error *drain(struct at_lister *lister, const struct at_packet_source *source,
                              const struct at_packet_sink *sink)
{
    for (size_t count = 1; count;) {
        const struct at_etm_packet *packets;
        AT_TRY(at_lister_next(lister, &packets, &count));
        AT_TRY(sink->add(sink->context, source, packets, count));
    }
    return NULL;
}

static struct at_error *list_extent(struct at_pass *pass, struct at_lister *lister,
                                    const struct at_extent *extent,
                                    const struct at_packet_sink *sink)
{
    const struct at_session *session = pass->session;
    struct at_packet_source source = {
        &session->capture->streams.items[extent->stream], extent->unit,
        extent->block->stream_offset + extent->frames.at, extent->bytes};
    struct at_account account = {.unwanted_bytes = extent->bytes};
    if (at_filter_keeps_id(session->options.filter, AT_DIM_CPU, extent->unit->cpu)) {
        AT_TRY(sink->begin(sink->context, &source));
        AT_TRY(at_lister_start(lister, &extent->unit->config));
        uint8_t room[PIECE];
        for (struct at_deframer frames = extent->frames; frames.at < frames.end;) {
            at_lister_feed(lister, at_deframer_read(&frames, extent->id, room, sizeof(room)));
            AT_TRY(drain(lister, &source, sink));
        }
        at_lister_finish(lister);
        AT_TRY(drain(lister, &source, sink));
        account = at_extent_account(extent, at_lister_totals(lister));
        account.doubts &= AT_DOUBT_INSTRUMENTATION;
    }
    at_pass_add(pass, extent->stream, &account);
    at_progress_advance(&session->options.progress, extent->bytes);
    return NULL;
}

struct at_error *at_etm_list_packets(struct at_pass *pass, const struct at_packet_sink *sink)
{
    AT_AUTO(at_plan_deinit) struct at_plan plan = {0};
    AT_TRY(at_plan_init(&plan, pass, true));
    AT_AUTO(at_lister_destroyp) struct at_lister *lister = NULL;
    AT_TRY(at_lister_create(&lister));
    at_vector_for_each (extent, &plan.extents)
        AT_TRY(list_extent(pass, lister, extent, sink));
    return NULL;
}
