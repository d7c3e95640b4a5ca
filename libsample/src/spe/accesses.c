#include "core/data.h"
#include "spe/attribute.h"
#include "spe/scan.h"
#include "spe/spe.h"

struct walk {
    struct at_stream_request request;
    at_access_fn *add;
    void *context;
    struct at_data_finder *finders; /* one for each worker */
    bool all_code;
};

/* What stays the same from one record of a chunk to the next. */
struct visit {
    const struct walk *walk;
    unsigned number;
    struct at_spe_attributor attributor;
    struct at_sample sample;
    struct at_access access;
};

static struct at_error *visit_record(struct visit *visit, const struct at_record *record)
{
    static const struct at_sample_sink no_notes;
    const struct walk *walk = visit->walk;
    struct at_spe_attribution found;
    if (!at_spe_attribute(&visit->attributor, record, &found))
        return NULL;
    visit->sample.place = found.place;
    AT_TRY(at_locator_symbolise(visit->attributor.locator, &walk->request, &no_notes, visit->number,
                                &visit->sample));
    if (!visit->sample.site && walk->all_code)
        AT_TRY(at_locator_site(visit->attributor.locator, found.place, walk->request.detail,
                               &visit->sample.site));
    if (!visit->sample.site)
        return NULL;

    struct at_access *access = &visit->access;
    access->record = record;
    access->site = visit->sample.site;
    access->who = at_spe_who(&visit->attributor, record);
    access->time = found.time;
    access->store = at_rec_operation(record) & AT_OP_STORE;
    return walk->add(walk->context, visit->number, access);
}

static struct at_error *visit_chunk(void *context, unsigned number, struct at_spe_worker *worker)
{
    const struct walk *walk = context;
    struct visit visit = {
        .walk = walk, .number = number, .attributor = at_spe_worker_attributor(worker)};
    visit.access.stream = visit.attributor.stream;
    visit.access.finder = &walk->finders[number];

    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));) {
        for (size_t i = 0; i < count; i++) {
            const struct at_record *record = &worker->records[i];
            if (at_rec_saw(record, AT_EV_RETIRED))
                AT_TRY(visit_record(&visit, record));
        }
    }
    return NULL;
}

struct at_error *at_spe_accesses(struct at_pass *pass, enum at_detail detail, bool all_code,
                                 at_access_fn *add, void *context)
{
    struct at_session *session = pass->session;
    unsigned threads = session->options.threads;
    AT_AUTO_FREE struct at_data_finder *finders = calloc(threads, sizeof(*finders));
    AT_TRY_ALLOC(finders);
    for (unsigned i = 0; i < threads; i++)
        at_data_finder_init(&finders[i], session, i);
    struct walk walk = {
        {.detail = AT_MAX(detail, AT_DETAIL_FUNCTION)}, add, context, finders, all_code};
    struct at_rec_options options = {.accesses_only = true};
    struct at_error *error = at_spe_scan(pass, &options, visit_chunk, &walk);
    for (unsigned i = 0; i < threads; i++)
        at_data_finder_deinit(&finders[i]);
    return error;
}
