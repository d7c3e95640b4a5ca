#include "etm/merge.h"

/* Events decoded ahead, over all extents. It starts small, so that the first lines come at once. */
enum {
    LEAST_AHEAD = 1 << 12,
    MOST_AHEAD = 1 << 21,
    LEAST_EACH = 256,
    SMALL_EXTENT = 2048, /* bytes that decode in less time than threads take to start */
};

struct at_merge_source {
    struct at_lane rest;
    bool started; /* on the first of the rest */
    uint64_t key;
};

static struct at_etm_reader **reader_of(const struct at_merge *merge,
                                        const struct at_extent *extent)
{
    return &merge->readers[extent - merge->plan.extents.items];
}

static bool is_skimmed(const struct at_merge *merge, const struct at_extent *extent)
{
    return merge->skim && at_skim_serves(merge->skim, extent);
}

static struct at_error *open_reader(struct at_merge *merge, const struct at_extent *extent)
{
    struct at_etm_reader **reader = reader_of(merge, extent);
    if (*reader)
        return NULL;
    if (merge->spare.count)
        *reader = merge->spare.items[--merge->spare.count];
    else
        AT_TRY(at_etm_reader_create(merge->pass->session, reader));
    if (is_skimmed(merge, extent))
        at_etm_reader_skim(*reader, extent, merge->skim);
    else
        at_etm_reader_open(*reader, extent, AT_WANT_EVENTS);
    return NULL;
}

/* A skim decodes ahead by itself. */
static struct at_error *add_filling(struct at_merge *merge, const struct at_extent *extent)
{
    if (is_skimmed(merge, extent))
        return NULL;
    AT_TRY(open_reader(merge, extent));
    struct at_etm_reader *reader = *reader_of(merge, extent);
    AT_TRY_ALLOC(reader->ended || at_vector_push(&merge->filling, reader));
    return NULL;
}

static struct at_error *fill(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct at_merge *merge = context;
    return at_etm_reader_fill(merge->filling.items[index], merge->each);
}

/* Decodes the extents that come soonest: the first source's, then others' on any free threads. */
static struct at_error *decode_ahead(struct at_merge *merge)
{
    const struct at_lane *first = &merge->sources[merge->heap.items[0].source].rest;
    unsigned threads =
        first->extents->bytes < SMALL_EXTENT ? 1 : merge->pass->session->options.threads;
    merge->filling.count = 0;
    for (size_t i = 0; i < merge->heap.count && i < threads; i++)
        AT_TRY(add_filling(merge, merge->sources[merge->heap.items[i].source].rest.extents));
    for (size_t i = 1; i < first->count && i < threads && merge->filling.count < threads; i++)
        AT_TRY(add_filling(merge, &first->extents[i]));
    size_t open = AT_MAX(merge->heap.count, merge->filling.count) + 1;
    merge->each =
        AT_MAX((merge->filling.count > 1 ? merge->ahead : LEAST_AHEAD) / open, LEAST_EACH);
    merge->ahead = AT_MIN(2 * merge->ahead, MOST_AHEAD);
    return at_parallel_for(threads, merge->filling.count, fill, merge);
}

struct at_error *at_merge_begin_turn(struct at_merge *merge, struct at_turn *ret)
{
    size_t lane = merge->heap.items[0].source;
    struct at_merge_source *source = &merge->sources[lane];
    AT_TRY(open_reader(merge, source->rest.extents));
    struct at_etm_reader *reader = *reader_of(merge, source->rest.extents);
    while (reader->next == reader->ready && !reader->ended)
        AT_TRY(reader->skim ? at_etm_reader_fill(reader, 1) : decode_ahead(merge));
    *ret = (struct at_turn){lane, reader, !source->started};
    source->started = true;
    return NULL;
}

static uint64_t key_of(const struct at_merge *merge, const struct at_merge_source *source,
                       uint64_t ticks)
{
    if (!merge->timed)
        return at_extent_order(source->rest.extents, merge->pass->session->capture);
    return source->started ? AT_MAX(source->key, ticks) : source->key;
}

static struct at_error *close_extent(struct at_merge *merge, struct at_merge_source *source)
{
    struct at_etm_reader **reader = reader_of(merge, source->rest.extents);
    struct at_account account = at_etm_reader_account(*reader);
    at_pass_add(merge->pass, source->rest.extents->stream, &account);
    AT_TRY_ALLOC(at_vector_push(&merge->spare, *reader));
    *reader = NULL;
    source->rest = (struct at_lane){source->rest.extents + 1, source->rest.count - 1};
    source->started = false;
    return NULL;
}

struct at_error *at_merge_end_turn(struct at_merge *merge, uint64_t ticks, bool closes_extent)
{
    struct at_merge_source *source = &merge->sources[merge->heap.items[0].source];
    if (closes_extent)
        AT_TRY(close_extent(merge, source));
    if (!source->rest.count) {
        at_heap_pop(&merge->heap);
        return NULL;
    }
    source->key = key_of(merge, source, ticks);
    at_heap_advance(&merge->heap, source->key);
    return NULL;
}

struct at_error *at_merge_init(struct at_merge *merge, struct at_pass *pass)
{
    *merge = (struct at_merge){.pass = pass, .ahead = LEAST_AHEAD};
    AT_TRY(at_plan_init(&merge->plan, pass, false));
    const struct at_plan *plan = &merge->plan;
    merge->sources = calloc(plan->lanes.count + 1, sizeof(*merge->sources));
    merge->readers = calloc(plan->extents.count + 1, sizeof(struct at_etm_reader *));
    AT_TRY_ALLOC(merge->sources && merge->readers);
    at_vector_for_each (lane, &plan->lanes)
        merge->timed |= at_unit_has_timestamps(&lane->extents->unit->config);
    for (size_t i = 0; i < plan->lanes.count; i++) {
        merge->sources[i].rest = plan->lanes.items[i];
        struct at_heap_item item = {key_of(merge, &merge->sources[i], 0), i};
        AT_TRY_ALLOC(at_vector_push(&merge->heap, item));
    }
    at_heap_build(&merge->heap);
    return NULL;
}

struct at_error *at_merge_run(struct at_merge *merge, struct at_skim *skim,
                              struct at_error *(*pass)(void *context), void *context)
{
    merge->skim = skim;
    return skim ? at_skim_run(skim, &merge->plan, pass, context) : pass(context);
}

void at_merge_deinit(struct at_merge *merge)
{
    for (size_t i = 0; merge->readers && i < merge->plan.extents.count; i++)
        at_etm_reader_destroy(merge->readers[i]);
    at_vector_for_each (reader, &merge->spare)
        at_etm_reader_destroy(*reader);
    at_vector_deinit(&merge->spare);
    at_vector_deinit(&merge->filling);
    at_vector_deinit(&merge->heap);
    free(merge->readers);
    free(merge->sources);
    at_plan_deinit(&merge->plan);
}
