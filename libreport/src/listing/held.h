/* Copies of samples, one after another in a buffer, for rows that are formatted later. */
#pragma once

#include "sample/stream.h"
#include "support/buffer.h"

/* The sample's record and stacks follow it. */
struct at_held {
    size_t size;
    uint64_t rows; /* that it stands for */
    struct at_sample sample;
};

void at_held_append(struct at_buffer *list, const struct at_sample *sample);

/* Steps through a list: start at 0. The sample can be used until the list changes. */
struct at_held *at_held_next(const struct at_buffer *list, size_t *offset);

/* A CPU, or where that is unknown a source of a stream. It has no padding. */
struct at_row_origin {
    int64_t cpu;
    const struct at_stream *stream;
    const struct at_unit *unit;
};

/* The buffers of a snapshot are separate traces, even of one CPU. */
static inline struct at_row_origin at_row_origin_of(const struct at_sample *sample)
{
    return (struct at_row_origin){sample->who.cpu,
                                  sample->who.cpu == AT_NONE ? sample->stream : NULL, sample->unit};
}
