/*
 * As for counts, a large extent is tried in slices. Each starts early, to pass a sync point, and is
 * tried again if the slice before it ends in another state.
 */
#include "etm/chunks.h"

#include "etm/slices.h"

enum {
    USUAL_CHUNK = 64 << 10,  /* bytes whose runs fit in a core's cache */
    LARGEST_CHUNK = 1 << 20, /* an extent that cannot be cut so finely is left whole */
};

struct trial {
    struct at_slice slice;
    AT_VECTOR(struct at_chunk) chunks;
    struct at_checkpoint exit;
    bool is_clean;
};

struct cutter {
    const struct at_plan *plan;
    struct at_run_decoder *const *decoders;
    AT_VECTOR(struct trial) trials;
};

static void cutter_deinit(struct cutter *cutter)
{
    at_vector_for_each (trial, &cutter->trials)
        at_vector_deinit(&trial->chunks);
    at_vector_deinit(&cutter->trials);
}

/* Decodes from the start of a chunk, where the engine stands, to the end of the slice. */
static struct at_error *cut_from(struct at_run_decoder *decoder, struct trial *trial,
                                 struct at_chunk first)
{
    struct at_engine *engine = decoder->engine;
    struct at_deframer frames = first.frames;
    frames.end = at_slice_frames(&trial->slice).end;
    uint64_t mismatches = at_engine_totals(engine)->mismatches.count;
    first.bytes = 0;
    trial->chunks.count = 0;
    AT_TRY_ALLOC(at_vector_push(&trial->chunks, first));
    do {
        struct at_chunk *chunk = at_vector_last(&trial->chunks);
        struct at_span bytes = at_run_decoder_read(decoder, &frames);
        AT_TRY(at_run_decoder_feed(decoder, bytes, NULL));
        chunk->bytes += bytes.size;
        trial->is_clean = !at_engine_refusal(engine) && chunk->bytes < LARGEST_CHUNK &&
                          at_engine_totals(engine)->mismatches.count == mismatches;
        at_engine_pause(engine, &trial->exit);
        if (chunk->bytes < USUAL_CHUNK || trial->exit.waiting_events || frames.at == frames.end)
            continue;
        struct at_chunk next = {.frames = frames, .state = trial->exit};
        AT_TRY_ALLOC(at_vector_push(&trial->chunks, next));
    } while (trial->is_clean && frames.at < frames.end);
    return NULL;
}

static struct at_error *try_slice(void *context, unsigned worker, size_t index)
{
    struct cutter *cutter = context;
    struct trial *trial = &cutter->trials.items[index];
    struct at_run_decoder *decoder = cutter->decoders[worker];
    struct at_chunk first = {.frames = at_slice_frames(&trial->slice),
                             .is_first = !trial->slice.first};
    AT_TRY(at_run_decoder_start(decoder, trial->slice.extent, NULL));
    if (!first.is_first) {
        for (struct at_deframer frames = at_slice_run_up(&trial->slice); frames.at < frames.end;)
            AT_TRY(at_run_decoder_feed(decoder, at_run_decoder_read(decoder, &frames), NULL));
        at_engine_pause(decoder->engine, &first.state);
    }
    return cut_from(decoder, trial, first);
}

/* Adds a slice's chunks to those of the slices before it, which are right and clean. */
static struct at_error *append(struct at_chunks *chunks, struct at_run_decoder *decoder,
                               struct trial *trial)
{
    const struct at_chunk *first = trial->chunks.items;
    if (!first->is_first && memcmp(&first->state, &trial[-1].exit, sizeof(first->state)) != 0) {
        /* Events may be waiting at the seam, so this goes back to a state that has none. */
        struct at_chunk last = chunks->list.items[--chunks->list.count];
        AT_TRY(
            at_run_decoder_start(decoder, trial->slice.extent, last.is_first ? NULL : &last.state));
        AT_TRY(cut_from(decoder, trial, last));
    }
    at_vector_for_each (chunk, &trial->chunks) {
        if (chunk->state.waiting_events) {
            at_vector_last(&chunks->list)->bytes += chunk->bytes;
            trial->is_clean &= at_vector_last(&chunks->list)->bytes < LARGEST_CHUNK;
        } else {
            AT_TRY_ALLOC(at_vector_push(&chunks->list, *chunk));
        }
    }
    at_vector_deinit(&trial->chunks);
    return NULL;
}

/* Tells the chunks from `first` on, which are one extent's, where they lie and end. */
static void place_chunks(struct at_chunks *chunks, size_t first, const struct at_plan *plan,
                         const struct at_extent *extent)
{
    uint64_t offset = 0;
    for (size_t i = first; i < chunks->list.count; i++) {
        struct at_chunk *chunk = &chunks->list.items[i];
        chunk->extent = (size_t)(extent - plan->extents.items);
        chunk->offset = offset;
        chunk->is_last = i + 1 == chunks->list.count;
        chunk->frames.end = chunk->is_last ? extent->frames.end : chunk[1].frames.at;
        offset += chunk->bytes;
    }
}

static struct at_error *join_extent(struct at_chunks *chunks, const struct cutter *cutter,
                                    struct trial *trials)
{
    size_t first = chunks->list.count;
    bool is_clean = true;
    for (size_t i = 0; i < trials->slice.count && is_clean; i++) {
        AT_TRY(append(chunks, cutter->decoders[0], &trials[i]));
        is_clean = trials[i].is_clean;
    }
    if (!is_clean)
        chunks->list.count = first;
    place_chunks(chunks, first, cutter->plan, trials->slice.extent);
    AT_TRY_ALLOC(at_vector_push(&chunks->firsts, chunks->list.count));
    return NULL;
}

struct at_error *at_chunks_init(struct at_chunks *chunks, const struct at_plan *plan,
                                struct at_run_decoder *const *decoders)
{
    *chunks = (struct at_chunks){0};
    unsigned threads = decoders[0]->session->options.threads;
    AT_AUTO(at_vector_deinit) at_slice_list slices = {0};
    AT_TRY(at_plan_slice(plan, threads, &slices));
    AT_AUTO(cutter_deinit) struct cutter cutter = {plan, decoders, {0}};
    at_vector_for_each (slice, &slices)
        AT_TRY_ALLOC(at_vector_push(&cutter.trials, (struct trial){.slice = *slice}));
    AT_TRY(at_parallel_for(threads, cutter.trials.count, try_slice, &cutter));
    AT_TRY_ALLOC(at_vector_push(&chunks->firsts, 0));
    for (size_t i = 0; i < slices.count; i += slices.items[i].count)
        AT_TRY(join_extent(chunks, &cutter, &cutter.trials.items[i]));
    return NULL;
}

void at_chunks_deinit(struct at_chunks *chunks)
{
    at_vector_deinit(&chunks->list);
    at_vector_deinit(&chunks->firsts);
}
