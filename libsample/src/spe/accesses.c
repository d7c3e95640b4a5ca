#include "core/data.h"
#include "spe/convert.h"
#include "spe/scan.h"
#include "spe/spe.h"

struct walk {
    struct at_session *session;
    struct at_stream_request request;
    at_access_fn *add;
    void *context;
    struct at_data_finder *finders; /* one for each worker */
};

/* What stays the same from one record of a chunk to the next. */
struct visit {
    const struct walk *walk;
    unsigned number;
    struct at_spe_worker *worker;
    struct at_thread_cache thread;
    struct at_sample sample;
    struct at_access access;
};

static struct at_error *find_site(struct visit *visit)
{
    struct at_access *access = &visit->access;
    struct at_locator *locator = &visit->worker->locator;
    struct at_account *account = &visit->worker->reader.account;
    visit->sample.place = at_locator_place(locator, access->who.pid,
                                           at_rec_address(access->record, AT_REC_PC), access->time);
    account->attributed[visit->thread.source]++;
    account->unmapped += visit->sample.place.binary == AT_NO_BINARY;
    account->unconverted +=
        !visit->walk->session->capture->clock.known && at_rec_has(access->record, AT_REC_TICKS);
    static const struct at_sample_sink no_notes;
    AT_TRY(at_locator_symbolise(locator, &visit->walk->request, &no_notes, visit->number,
                                &visit->sample));
    access->site = visit->sample.site;
    return NULL;
}

static struct at_error *visit_record(struct visit *visit, const struct at_record *record)
{
    const struct walk *walk = visit->walk;
    struct at_access *access = &visit->access;
    access->record = record;

    access->time = at_spe_time(&walk->session->capture->clock, record);
    access->store = at_rec_operation(record) & AT_OP_STORE;
    at_thread_cache_update(&visit->thread, walk->session, access->stream, at_spe_context(record),
                           access->time);
    if (!visit->thread.selected ||
        !at_session_keeps(walk->session, at_rec_el(record), access->time))
        return NULL;
    access->who = visit->thread.who;
    access->who.el = at_rec_el(record);
    AT_TRY(find_site(visit));
    return access->site ? walk->add(walk->context, visit->number, access) : NULL;
}

static struct at_error *visit_chunk(void *context, unsigned number, struct at_spe_worker *worker)
{
    const struct walk *walk = context;
    struct visit visit = {.walk = walk, .number = number, .worker = worker};
    visit.access.stream = &walk->session->capture->streams.items[worker->reader.rest.stream];
    visit.access.finder = &walk->finders[number];

    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));) {
        for (size_t i = 0; i < count; i++) {
            const struct at_record *record = &worker->records[i];
            if (at_rec_class(record) == AT_CLASS_MEMORY && at_rec_saw(record, AT_EV_RETIRED))
                AT_TRY(visit_record(&visit, record));
        }
    }
    return NULL;
}

struct at_error *at_spe_accesses(struct at_pass *pass, enum at_detail detail, at_access_fn *add,
                                 void *context)
{
    struct at_session *session = pass->session;
    unsigned threads = session->options.threads;
    AT_AUTO_FREE struct at_data_finder *finders = calloc(threads, sizeof(*finders));
    AT_TRY_ALLOC(finders);
    for (unsigned i = 0; i < threads; i++)
        at_data_finder_init(&finders[i], session, i);
    struct walk walk = {
        session, {.detail = AT_MAX(detail, AT_DETAIL_FUNCTION)}, add, context, finders};
    struct at_error *error = at_spe_scan(pass, &(struct at_rec_options){0}, visit_chunk, &walk);
    for (unsigned i = 0; i < threads; i++)
        at_data_finder_deinit(&finders[i]);
    return error;
}
