/*
 * A recorder inside a PID namespace names threads by that namespace's ids, while the hardware has
 * the host's. A few records from the start of each stream show whether the two agree.
 */
#include "spe/convert.h"
#include "spe/reader.h"
#include "spe/spe.h"

enum {
    PROBED_STREAMS = 64,
    PROBED_RECORDS = 64,
    PROBED_BATCHES = 8,
    /* A few ids can match by chance, so the namespaces differ above this ratio. */
    UNKNOWN_PER_KNOWN = 20,
};

struct votes {
    size_t known, unknown;
};

static void probe(struct at_spe_reader *reader, struct votes *votes)
{
    const struct at_capture *capture = reader->session->capture;
    struct at_record records[PROBED_RECORDS];
    size_t count;
    for (int i = 0; i < PROBED_BATCHES && (count = at_spe_read(reader, records, PROBED_RECORDS));
         i++) {
        for (const struct at_record *record = records; record < records + count; record++) {
            /* The idle thread is 0 in every namespace. */
            int64_t context = at_spe_context(record);
            if (context <= 0 || context > INT32_MAX)
                continue;
            uint64_t time = at_spe_time(&capture->clock, record);
            bool known = at_history_thread(capture->history, (int32_t)context, time).pid != AT_NONE;
            if (known)
                votes->known++;
            else
                votes->unknown++;
        }
    }
}

struct at_error *at_spe_prepare(struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    const int32_t *tids;
    if (!at_history_thread_ids(capture->history, &tids))
        return NULL;
    /* This session has no progress callback, as the probe should not move the progress bar. */
    struct at_session quiet = {.capture = capture};
    AT_AUTO(at_spe_reader_deinit) struct at_spe_reader reader;
    AT_TRY(at_spe_reader_init(&reader, &quiet,
                              &(struct at_rec_options){.brief = true, .matcher = AT_MATCH_NEVER}));
    struct votes votes = {0};
    bool has_other_source = at_history_has_switches(capture->history);
    for (uint32_t i = 0; i < capture->streams.count && i < PROBED_STREAMS; i++) {
        has_other_source |= capture->streams.items[i].tid != AT_NONE;
        if (!capture->streams.items[i].blocks.count)
            continue;
        at_spe_reader_seek(&reader, at_spe_whole_stream(capture, i));
        probe(&reader, &votes);
    }
    bool mostly_unknown = votes.unknown > UNKNOWN_PER_KNOWN * votes.known;
    session->foreign_contexts = has_other_source && mostly_unknown;
    return NULL;
}
