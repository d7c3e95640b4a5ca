/* Finding the time, thread and place of each record of a stream. Every pass over SPE does it here.
 */
#pragma once

#include "core/locator.h"
#include "core/threads.h"
#include "spe/convert.h"

/* One worker's state for one stream. */
struct at_spe_attributor {
    const struct at_session *session;
    const struct at_stream *stream;
    struct at_clock clock;
    struct at_locator *locator;
    struct at_account *account;
    struct at_thread_cache thread;
    bool filters_each; /* some filter depends on more than a record's thread */
};

static inline struct at_spe_attributor at_spe_attributor_of(struct at_locator *locator,
                                                            size_t stream,
                                                            struct at_account *account)
{
    const struct at_session *session = locator->session;
    const struct at_filter *filter = session->options.filter;
    return (struct at_spe_attributor){
        .session = session,
        .stream = &session->capture->streams.items[stream],
        .clock = session->capture->clock,
        .locator = locator,
        .account = account,
        .filters_each = at_filter_has(filter, AT_DIM_EL) || at_filter_has(filter, AT_DIM_TIME),
    };
}

struct at_spe_attribution {
    uint64_t time;
    struct at_place place;
    bool thread_changed; /* perhaps, since the record before */
};

static inline bool at_spe_keeps(struct at_spe_attributor *attributor,
                                const struct at_record *record, uint64_t time)
{
    uint64_t ticks = at_rec_has(record, AT_REC_TICKS) ? record->values[AT_REC_TICKS] : 0;
    attributor->account->untimed += !ticks;
    return at_session_keeps(attributor->session, at_rec_el(record),
                            (struct at_instant){time, ticks});
}

/* Also counts the record in the account. False if the filters on its context drop it. */
AT_INLINE bool at_spe_attribute(struct at_spe_attributor *attributor,
                                const struct at_record *record, struct at_spe_attribution *ret)
{
    const struct at_session *session = attributor->session;
    struct at_thread_cache *thread = &attributor->thread;
    uint64_t time = at_spe_time(&attributor->clock, record);
    ret->time = time;
    ret->thread_changed =
        at_thread_cache_update(thread, session, attributor->stream, at_spe_context(record), time);
    if (ret->thread_changed)
        attributor->account->matched_ids |= thread->matched_ids;
    if (!thread->selected)
        return false;
    if (attributor->filters_each && !at_spe_keeps(attributor, record, time))
        return false;

    uint64_t address = at_rec_address(record, AT_REC_PC);
    ret->place = at_locator_place(attributor->locator, thread->who.pid, address, time);
    struct at_account *account = attributor->account;
    account->attributed[thread->source]++;
    if (ret->place.binary == AT_NO_BINARY)
        account->unmapped++;
    if (!attributor->clock.known && at_rec_has(record, AT_REC_TICKS))
        account->unconverted++;
    return true;
}

/* Who ran the record that was attributed last. */
AT_INLINE struct at_who at_spe_who(const struct at_spe_attributor *attributor,
                                   const struct at_record *record)
{
    struct at_who who = attributor->thread.who;
    who.el = at_rec_el(record);
    return who;
}
