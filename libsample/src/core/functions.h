/*
 * One worker's way from a place to another that stands for its whole function. A report that shows
 * nothing finer counts there, and so has far fewer cells, which stay in the processor's cache.
 */
#pragma once

#include "sample/session.h"

enum {
    AT_FUNCTION_SHIFT = 7,
    AT_FUNCTION_SLOTS = 16384,
};

/* Places of one binary that are all in the same function, or all in none. */
struct at_function_span {
    uint64_t start;
    uint32_t size;
    uint32_t binary;
};

/* A zeroed one is empty. */
struct at_function_cache {
    struct at_function_span spans[AT_FUNCTION_SLOTS];
};

/* The span is the same whichever of its places is asked for. */
struct at_function_span at_function_span_of(const struct at_session *session,
                                            struct at_place place);

/* The first place of the span that holds `place`. */
AT_INLINE struct at_place at_function_cache_start(struct at_function_cache *cache,
                                                  const struct at_session *session,
                                                  struct at_place place)
{
    /* Neighbouring code has neighbouring slots, and each binary starts somewhere else. */
    const uint64_t binary_stride = 6151;
    uint64_t slot = (place.offset >> AT_FUNCTION_SHIFT) + place.binary * binary_stride;
    struct at_function_span *span = &cache->spans[slot % AT_FUNCTION_SLOTS];
    if (AT_UNLIKELY(span->binary != place.binary || place.offset - span->start >= span->size))
        *span = at_function_span_of(session, place);
    return (struct at_place){span->start, place.binary};
}
