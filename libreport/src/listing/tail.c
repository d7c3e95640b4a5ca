#include "listing/tail.h"

enum {
    LEAST_TO_SHORTEN = 16 << 10 /* bytes, so that a short tail is not moved at every other row */
};

void at_tail_init(struct at_tail *tail, uint64_t length)
{
    *tail = (struct at_tail){length, AT_MAP_INIT(struct at_row_origin, struct at_tail_source)};
}

void at_tail_deinit(struct at_tail *tail)
{
    at_map_for_each (struct at_tail_source, source, &tail->sources)
        at_buffer_deinit(&source->samples);
    at_map_deinit(&tail->sources);
}

static void shorten(struct at_tail_source *source, uint64_t length)
{
    struct at_buffer *samples = &source->samples;
    size_t start = 0;
    for (;;) {
        const struct at_held *first = (const void *)(samples->data + start);
        if (source->rows < length || source->rows - first->rows < length)
            break;
        source->rows -= first->rows;
        source->follows_skip &= !first->rows;
        start += first->size;
    }
    samples->size -= start;
    memmove(samples->data, samples->data + start, samples->size);
}

struct at_error *at_tail_add(struct at_tail *tail, const struct at_held *held)
{
    struct at_row_origin origin = at_row_origin_of(&held->sample);
    struct at_tail_source *source = at_map_get(&tail->sources, &origin);
    AT_TRY_ALLOC(source);
    at_buffer_append(&source->samples, held, held->size);
    AT_TRY(at_buffer_check(&source->samples));
    source->rows += held->rows;
    if (source->rows / 2 > tail->length && source->samples.size >= LEAST_TO_SHORTEN)
        shorten(source, tail->length);
    return NULL;
}

struct at_error *at_tail_skip(struct at_tail *tail, const struct at_sample *skip)
{
    struct at_row_origin origin = at_row_origin_of(skip);
    struct at_tail_source *source = at_map_get(&tail->sources, &origin);
    AT_TRY_ALLOC(source);
    source->samples.size = 0;
    source->rows = 0;
    source->follows_skip = true;
    return NULL;
}

/* A row's cycles and remarks depend on the row before, so the first after a skip is of no use. */
static bool has_enough(const struct at_tail_source *source, uint64_t length)
{
    const struct at_held *held;
    for (size_t offset = 0; (held = at_held_next(&source->samples, &offset));) {
        if (held->rows)
            return source->rows - held->rows >= length;
    }
    return false;
}

bool at_tail_is_whole(const struct at_tail *tail)
{
    at_map_for_each (const struct at_tail_source, source, &tail->sources) {
        if (source->follows_skip && !has_enough(source, tail->length))
            return false;
    }
    return true;
}

static int compare_sources(const void *left, const void *right)
{
    const struct at_row_origin *a = left, *b = right;
    if (a->cpu != b->cpu)
        return AT_COMPARE(a->cpu, b->cpu);
    return a->stream != b->stream ? AT_COMPARE(a->stream, b->stream) : AT_COMPARE(a->unit, b->unit);
}

void at_tail_finish(struct at_tail *tail)
{
    /* Nothing is looked up from here on, so the entries may move. */
    if (tail->sources.count)
        qsort(tail->sources.entries, tail->sources.count, sizeof(struct at_tail_source),
              compare_sources);
    at_map_for_each (struct at_tail_source, source, &tail->sources)
        shorten(source, tail->length);
}
