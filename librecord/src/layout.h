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
};

struct at_layout {
    _Alignas(AT_LAYOUT_HALF) uint8_t mask[AT_LAYOUT_BYTES]; /* all ones at headers and padding */
    uint8_t pattern[AT_LAYOUT_BYTES];
    uint64_t field_masks[AT_REC_FIELDS]; /* 0 for an absent field */
    uint8_t field_offsets[AT_REC_FIELDS];
    uint8_t class;
    uint8_t retired_mask; /* for the first byte of the events; 0 without them, and in a branch */
    uint32_t present;
    uint32_t length, padding; /* both include the padding that follows the record */
};

/* A zeroed set is empty. */
struct at_layouts {
    struct at_layout items[AT_LAYOUTS];
    unsigned count, oldest;
    size_t stride; /* the length of every layout, if they have the same; else 0 */
    /* A few bytes tell the layouts apart: for each one's value, the layouts that allow it. */
    uint8_t probes[AT_LAYOUT_PROBES];
    uint16_t candidates[AT_LAYOUT_PROBES][256];
};

/* Learns the whole record of `length` bytes at the start of `bytes`, if a layout can hold it. */
void at_layouts_learn(struct at_layouts *layouts, struct at_span bytes, size_t length);

/* Takes records off `*bytes` while they match, and returns how many it stored. */
size_t at_layouts_match(const struct at_layouts *layouts, const struct at_rec_options *options,
                        struct at_span *bytes, struct at_rec_totals *totals,
                        struct at_record *records, size_t capacity);
