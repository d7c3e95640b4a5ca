/*
 * The fast path. A core writes a few record layouts over and over: the same headers and padding at
 * the same offsets. A layout is learned from a record that the general parser took. From then on
 * one masked compare recognises it, and its fields are loaded from fixed offsets.
 */
#pragma once

#include "record/decoder.h"

enum {
    AT_LAYOUTS = 16,
    AT_LAYOUT_HALF = 64,
    AT_LAYOUT_BYTES = 2 * AT_LAYOUT_HALF,
    AT_LAYOUT_PROBES = 3,
    AT_LAYOUT_PADDING_SHIFT = 32,
};

/* Its size is a power of two, so that finding one by its index costs a shift. */
struct at_layout {
    _Alignas(4 *
             AT_LAYOUT_BYTES) uint8_t mask[AT_LAYOUT_BYTES]; /* all ones at headers and padding */
    uint8_t pattern[AT_LAYOUT_BYTES];
    uint64_t field_masks[AT_REC_FIELDS]; /* 0 for an absent field */
    uint8_t field_offsets[AT_REC_FIELDS];
    uint32_t present;
    uint32_t length;       /* with the padding that follows the record */
    uint64_t sums;         /* 1 record, and its padding from AT_LAYOUT_PADDING_SHIFT */
    uint64_t wanted;       /* 1 if the decoder gives such records, or else 0 */
    uint64_t retired_mask; /* for the events; 0 without them, and in a branch */
};

/* A zeroed set is empty. */
struct at_layouts {
    struct at_layout items[AT_LAYOUTS];
    unsigned count, oldest;
    size_t stride;  /* the length of every layout, if they have the same; else 0 */
    bool are_short; /* none is longer than AT_LAYOUT_HALF */
    /* A few bytes tell the layouts apart: for each one's value, the layouts that allow it. */
    uint8_t probes[AT_LAYOUT_PROBES];
    uint32_t candidates[AT_LAYOUT_PROBES][256];
    /* Often the first of those bytes is enough to give a record's length. */
    bool has_lengths;
    uint8_t lengths[256];
};

/* Learns the whole record of `length` bytes at the start of `bytes`, if a layout can hold it. */
void at_layouts_learn(struct at_layouts *layouts, const struct at_rec_options *options,
                      struct at_span bytes, size_t length);

/* Takes records off `*bytes` while they match, and returns how many it stored. */
size_t at_layouts_match(const struct at_layouts *layouts, const struct at_rec_options *options,
                        struct at_span *bytes, struct at_rec_totals *totals,
                        struct at_record *records, size_t capacity);
