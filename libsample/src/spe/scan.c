#include "spe/scan.h"

struct scan {
    struct at_session *session;
    struct at_pass *pass;
    const struct at_rec_options *options;
    at_spe_chunk_fn *visit;
    void *context;
    at_spe_chunks chunks;
    struct at_spe_worker **workers;
};

static struct at_error *scan_chunk(void *context, unsigned number, size_t index)
{
    struct scan *scan = context;
    struct at_spe_worker *worker = scan->workers[number];
    if (!worker) {
        worker = scan->workers[number] = calloc(1, sizeof(*worker));
        AT_TRY_ALLOC(worker);
        at_locator_init(&worker->locator, scan->pass);
        AT_TRY(at_spe_reader_init(&worker->reader, scan->session, scan->options));
    }
    at_spe_reader_seek(&worker->reader, scan->chunks.items[index]);
    if (scan->visit)
        AT_TRY(scan->visit(scan->context, number, worker));
    while (at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH))
        continue;
    at_pass_add(scan->pass, scan->chunks.items[index].stream, &worker->reader.account);
    return NULL;
}

static void scan_deinit(struct scan *scan)
{
    for (unsigned i = 0; scan->workers && i < scan->session->options.threads; i++) {
        if (!scan->workers[i])
            continue;
        at_spe_reader_deinit(&scan->workers[i]->reader);
        at_locator_deinit(&scan->workers[i]->locator);
        free(scan->workers[i]);
    }
    free(scan->workers);
    at_vector_deinit(&scan->chunks);
}

struct at_error *at_spe_scan(struct at_pass *pass, const struct at_rec_options *options,
                             at_spe_chunk_fn *visit, void *context)
{
    struct at_session *session = pass->session;
    AT_AUTO(scan_deinit)

    struct scan scan = {
        .session = session,
        .pass = pass,
        .options = options,
        .visit = visit,
        .context = context,
        .workers = calloc(session->options.threads, sizeof(struct at_spe_worker *)),
    };
    AT_TRY_ALLOC(scan.workers);
    AT_TRY(at_spe_cut(session->capture, &scan.chunks));
    return at_parallel_for(session->options.threads, scan.chunks.count, scan_chunk, &scan);
}
