/* A capture's chunks of SPE trace, handed out to all threads in no order. */
#pragma once

#include "core/functions.h"
#include "spe/attribute.h"
#include "spe/reader.h"

enum {
    AT_SPE_BATCH = 64 /* small enough to stay in the first-level cache */
};

struct at_spe_worker {
    struct at_spe_reader reader;
    struct at_locator locator;
    struct at_function_cache functions;
    struct at_record records[AT_SPE_BATCH];
};

/* For the chunk that the worker's reader is in. */
static inline struct at_spe_attributor at_spe_worker_attributor(struct at_spe_worker *worker)
{
    return at_spe_attributor_of(&worker->locator, worker->reader.rest.stream,
                                &worker->reader.account);
}

/* The worker's reader stands at the start of a chunk. */
typedef struct at_error *at_spe_chunk_fn(void *context, unsigned number,
                                         struct at_spe_worker *worker);

/* Adds to the pass's account. `visit` is NULL when only that is wanted. */
AT_MUST_USE struct at_error *at_spe_scan(struct at_pass *pass, const struct at_rec_options *options,
                                         at_spe_chunk_fn *visit, void *context);
