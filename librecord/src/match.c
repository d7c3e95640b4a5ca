/* Decoding records by their layouts. This loop sees nearly every byte of a capture. */
#include "layout.h"

/* A field at a layout's last byte is still loaded as a whole word. */
static const size_t reach = AT_LAYOUT_BYTES + sizeof(uint64_t);

/* Far enough ahead to hide a miss to memory. */
static const size_t prefetch_distance = 2048;

AT_INLINE bool half_differs_portable(const struct at_layout *layout, const uint8_t *data,
                                     size_t start)
{
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (size_t at = start; at < start + AT_LAYOUT_HALF; at += sizeof(uint64_t))
        differences |=
            (at_load64(data + at) & at_load64(layout->mask + at)) ^ at_load64(layout->pattern + at);
    return differences;
}

/* SSE2 on x86-64 and NEON on AArch64; every CPU of either kind has them. AVX2 is no quicker. */
typedef uint64_t vector __attribute__((vector_size(16)));

AT_INLINE vector load_vector(const uint8_t *bytes)
{
    vector value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

AT_INLINE bool half_differs_vector(const struct at_layout *layout, const uint8_t *data,
                                   size_t start)
{
    vector differences = {0};
#pragma GCC unroll 4
    for (size_t at = start; at < start + AT_LAYOUT_HALF; at += sizeof(vector))
        differences |= (load_vector(data + at) & load_vector(layout->mask + at)) ^
                       load_vector(layout->pattern + at);
    return differences[0] | differences[1];
}

AT_INLINE bool half_differs(const struct at_layout *layout, const uint8_t *data, size_t start,
                            enum at_rec_matcher matcher)
{
    return matcher == AT_MATCH_PORTABLE ? half_differs_portable(layout, data, start)
                                        : half_differs_vector(layout, data, start);
}

/* The kinds of record come in no order, so a table picks the layout where a branch would miss. */
AT_INLINE const struct at_layout *find(const struct at_layouts *layouts, const uint8_t *data,
                                       enum at_rec_matcher matcher)
{
    unsigned set = UINT16_MAX;
    for (size_t probe = 0; probe < AT_LAYOUT_PROBES; probe++)
        set &= layouts->candidates[probe][data[layouts->probes[probe]]];
    for (; set; set &= set - 1) {
        const struct at_layout *layout = &layouts->items[__builtin_ctz(set)];
        if (AT_LIKELY(!half_differs(layout, data, 0, matcher) &&
                      (layout->length <= AT_LAYOUT_HALF ||
                       !half_differs(layout, data, AT_LAYOUT_HALF, matcher))))
            return layout;
    }
    return NULL;
}

struct hit {
    const uint8_t *data;
    const struct at_layout *layout;
};

/* With a `stride`, the next record's place does not wait for this one's layout to be known. */
AT_INLINE size_t recognise(const struct at_layouts *layouts, unsigned wanted_classes,
                           struct at_span *bytes, struct at_rec_totals *totals,
                           struct hit *restrict hits, size_t capacity, size_t stride,
                           enum at_rec_matcher matcher)
{
    const uint8_t *data = bytes->data, *last = data + bytes->size - reach;
    size_t count = 0, matched = 0, padding = 0, retired_bits = 0;
    while (data <= last && count < capacity) {
        /* A prefetch beyond the bytes is harmless, but such a pointer would be undefined. */
        __builtin_prefetch((const void *)((uintptr_t)data + prefetch_distance), 0, 0);
        const struct at_layout *layout = find(layouts, data, matcher);
        if (!layout)
            break;
        /* An unwanted record is stored too, and then overwritten, which needs no branch. */
        hits[count] = (struct hit){data, layout};
        count += wanted_classes >> layout->class & 1;
        matched++;
        retired_bits += data[layout->field_offsets[AT_REC_EVENTS]] & layout->retired_mask;
        padding += layout->padding;
        data += stride ? stride : layout->length;
    }
    size_t used = (size_t)(data - bytes->data);
    *bytes = (struct at_span){data, bytes->size - used};
    totals->decoded_bytes += used - padding;
    totals->padding_bytes += padding;
    totals->records += matched;
    totals->other_operations += retired_bits / AT_EV_RETIRED;
    totals->matched += matched;
    return count;
}

enum {
    ALL_FIELDS = (1 << AT_REC_FIELDS) - 1,
    BRIEF_FIELDS = (1 << AT_REC_BRIEF_FIELDS) - 1,
    LATENCY_FIELDS =
        1 << AT_REC_LATENCY | 1 << AT_REC_ISSUE_LATENCY | 1 << AT_REC_TRANSLATION_LATENCY,
};

/* `fields` is a constant, so the inner loop unrolls into one load for each of its bits. */
AT_INLINE void load_fields(const struct hit *hits, size_t count, struct at_record *restrict records,
                           unsigned fields)
{
    for (const struct hit *hit = hits; hit < hits + count; hit++, records++) {
        records->present = hit->layout->present;
#pragma GCC unroll 16
        for (size_t i = 0; i < AT_REC_FIELDS; i++) {
            if (fields >> i & 1)
                records->values[i] = at_load64(hit->data + hit->layout->field_offsets[i]) &
                                     hit->layout->field_masks[i];
        }
    }
}

AT_INLINE size_t match(const struct at_layouts *layouts, const struct at_rec_options *options,
                       struct at_span *bytes, struct at_rec_totals *totals,
                       struct at_record *records, size_t capacity, enum at_rec_matcher matcher)
{
    struct hit hits[64];
    unsigned wanted = at_rec_wanted_classes(options);
    size_t count = AT_MIN(capacity, AT_COUNT(hits));
    if (layouts->stride)
        count = recognise(layouts, wanted, bytes, totals, hits, count, layouts->stride, matcher);
    else
        count = recognise(layouts, wanted, bytes, totals, hits, count, 0, matcher);
    if (!options->brief)
        load_fields(hits, count, records, ALL_FIELDS);
    else if (options->with_latencies)
        load_fields(hits, count, records, BRIEF_FIELDS | LATENCY_FIELDS);
    else
        load_fields(hits, count, records, BRIEF_FIELDS);
    return count;
}

size_t at_layouts_match(const struct at_layouts *layouts, const struct at_rec_options *options,
                        struct at_span *bytes, struct at_rec_totals *totals,
                        struct at_record *records, size_t capacity)
{
    if (bytes->size < reach)
        return 0;
    if (options->matcher == AT_MATCH_PORTABLE)
        return match(layouts, options, bytes, totals, records, capacity, AT_MATCH_PORTABLE);
    return match(layouts, options, bytes, totals, records, capacity, AT_MATCH_BEST);
}
