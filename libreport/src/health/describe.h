/* Parts of a capture in plain words. The text is not yet escaped. */
#pragma once

#include "capture/capture.h"
#include "support/buffer.h"

/* "perf.data: SPE from 4 CPUs (Arm Neoverse N1), 1 in 4,096 operations" */
void at_describe_capture(struct at_buffer *out, const struct at_capture *capture,
                         size_t traced_cpus);

/* "Arm Neoverse N1", or a MIDR that no model has; nothing when unknown. */
void at_describe_models(struct at_buffer *out, const struct at_capture *capture);

/* "branch_filter=1,event_filter=0x2" or "none"; nothing when unknown. */
void at_describe_filters(struct at_buffer *out, const struct at_capture *capture);

/* "CPU 3", "thread 1200" or "the buffer" */
void at_describe_stream(struct at_buffer *out, const struct at_stream *stream);

/* "ETMv4 ETM_0 with trace id 0x10" */
void at_describe_unit(struct at_buffer *out, const struct at_unit *unit);

/* A list for a message, which names the first few items and counts the rest. */
struct at_phrase {
    struct at_buffer text;
    size_t items;
};

void at_phrase_deinit(struct at_phrase *phrase);

/* Starts an item, and gives the buffer to write it to; NULL when it is only counted. */
struct at_buffer *at_phrase_next(struct at_phrase *phrase);

/* "a, b, c and 7 more". Call it once. */
const char *at_phrase_finish(struct at_phrase *phrase);
