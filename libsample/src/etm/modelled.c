/*
 * A thread's path can pass through any CPU, so the lanes are merged by time and counted on one
 * thread. The others help by decoding ahead, which leaves the order as it is.
 */
#include "etm/modelled.h"

#include "core/heap.h"
#include "etm/counter.h"

enum {
    MOST_AHEAD = 1 << 19, /* events, over all lanes */
    LEAST_EACH = 1024,
    SMALL_EXTENT = 2048, /* bytes that decode in less time than threads take to start */
};

struct source {
    struct at_lane rest;
    struct at_etm_reader *reader; /* on the first of the rest; NULL until the lane's turn comes */
    struct at_etm_counter counter;
};

struct merge {
    struct at_pass *pass;
    struct at_replay replay;
    struct source *sources;
    size_t count;
    bool timed;
    at_heap heap;
    AT_VECTOR(struct at_etm_reader *) filling;
    size_t each; /* events to decode ahead in a lane */
};

static void merge_deinit(struct merge *merge)
{
    for (size_t i = 0; merge->sources && i < merge->count; i++)
        at_etm_reader_destroy(merge->sources[i].reader);
    free(merge->sources);
    at_vector_deinit(&merge->heap);
    at_vector_deinit(&merge->filling);
    at_replay_deinit(&merge->replay);
}

static struct at_error *fill(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct merge *merge = context;
    return at_etm_reader_fill(merge->filling.items[index], merge->each);
}

/* Fills a reader that has run dry, and beside it any others that soon will. */
static struct at_error *decode_ahead(struct merge *merge, struct at_etm_reader *dry)
{
    unsigned threads = merge->pass->session->options.threads;
    if (threads == 1 || merge->heap.count == 1 || dry->extent->bytes < SMALL_EXTENT)
        return at_etm_reader_fill(dry, LEAST_EACH);
    merge->filling.count = 0;
    at_vector_for_each (item, &merge->heap) {
        struct at_etm_reader *reader = merge->sources[item->source].reader;
        if (reader && !reader->ended && reader->ready - reader->next < merge->each / 2)
            AT_TRY_ALLOC(at_vector_push(&merge->filling, reader));
    }
    return at_parallel_for(threads, merge->filling.count, fill, merge);
}

static void open_extent(struct source *source)
{
    at_etm_reader_open(source->reader, source->rest.extents, AT_WANT_EVERY_BRANCH);
    at_etm_counter_start(&source->counter, source->reader);
}

static void end_extent(struct merge *merge, struct source *source)
{
    struct at_account account = {0};
    at_etm_counter_finish(&source->counter, source->reader, &account);
    at_pass_add(merge->pass, source->rest.extents->stream, &account);
    source->rest.extents++;
    source->rest.count--;
    if (source->rest.count)
        open_extent(source);
    else
        at_etm_reader_destroy(AT_TAKE(source->reader));
}

static uint64_t key_of(const struct merge *merge, const struct source *source, uint64_t last_key)
{
    if (merge->timed)
        return AT_MAX(last_key, source->counter.state.ticks);
    return at_extent_order(source->rest.extents, merge->pass->session->capture);
}

/* Takes events from the earliest lane, until its time moves on. */
static struct at_error *advance(struct merge *merge)
{
    struct source *source = &merge->sources[merge->heap.items[0].source];
    if (!source->reader) {
        AT_TRY(at_etm_reader_create(merge->pass->session, &source->reader));
        open_extent(source);
    }
    struct at_etm_reader *reader = source->reader;
    if (reader->next < reader->ready)
        AT_TRY(at_etm_counter_take(&source->counter, reader));
    else if (!reader->ended)
        AT_TRY(decode_ahead(merge, reader));
    else
        end_extent(merge, source);
    if (source->rest.count)
        at_heap_advance(&merge->heap, key_of(merge, source, merge->heap.items[0].key));
    else
        at_heap_pop(&merge->heap);
    return NULL;
}

static struct at_error *add_sources(struct merge *merge, const struct at_plan *plan)
{
    AT_TRY_ALLOC(merge->sources = calloc(merge->count + 1, sizeof(*merge->sources)));
    at_vector_for_each (lane, &plan->lanes)
        merge->timed |= at_unit_has_timestamps(&lane->extents->unit->config);
    for (size_t i = 0; i < merge->count; i++) {
        struct source *source = &merge->sources[i];
        source->rest = plan->lanes.items[i];
        source->counter.tally = merge->replay.tally;
        source->counter.replay = &merge->replay;
        AT_TRY_ALLOC(
            at_vector_push(&merge->heap, (struct at_heap_item){key_of(merge, source, 0), i}));
    }
    at_heap_build(&merge->heap);
    return NULL;
}

struct at_error *at_etm_count_modelled(struct at_pass *pass, const struct at_plan *plan,
                                       struct at_tally *tally)
{
    AT_AUTO(merge_deinit)
    struct merge merge = {
        .pass = pass,
        .replay.tally = tally,
        .count = plan->lanes.count,
        .each = AT_MAX(MOST_AHEAD / (plan->lanes.count + 1), LEAST_EACH),
    };
    AT_TRY(add_sources(&merge, plan));
    while (merge.heap.count)
        AT_TRY(advance(&merge));
    at_replay_finish(&merge.replay);
    return NULL;
}
