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

/* SSE2 on x86-64 and NEON on AArch64; every CPU of either kind has them. */
typedef uint64_t vector __attribute__((vector_size(16)));

AT_INLINE vector load_vector(const uint8_t *bytes)
{
    vector value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

/* SSE2 can take an operand straight from memory only if it is known to be aligned. */
AT_INLINE vector load_aligned(const uint8_t *bytes)
{
    return load_vector(__builtin_assume_aligned(bytes, sizeof(vector)));
}

AT_INLINE bool half_differs_vector(const struct at_layout *layout, const uint8_t *data,
                                   size_t start)
{
    vector differences = {0};
#pragma GCC unroll 4
    for (size_t at = start; at < start + AT_LAYOUT_HALF; at += sizeof(vector))
        differences |= (load_vector(data + at) & load_aligned(layout->mask + at)) ^
                       load_aligned(layout->pattern + at);
    return differences[0] | differences[1];
}

AT_INLINE bool half_differs(const struct at_layout *layout, const uint8_t *data, size_t start,
                            enum at_rec_matcher matcher)
{
    return matcher == AT_MATCH_PORTABLE ? half_differs_portable(layout, data, start)
                                        : half_differs_vector(layout, data, start);
}

/* How the next record's place is found. All but the last need not wait for this one's layout. */
enum pace {
    BY_STRIDE,
    BY_PROBE,
    BY_LAYOUT,
};

/* Constants in each copy of the loop. */
struct variant {
    enum at_rec_matcher matcher;
    enum pace pace;
    bool are_short;
};

AT_INLINE bool matches(const struct at_layout *layout, const uint8_t *data, struct variant variant)
{
    if (half_differs(layout, data, 0, variant.matcher))
        return false;
    return variant.are_short || layout->length <= AT_LAYOUT_HALF ||
           !half_differs(layout, data, AT_LAYOUT_HALF, variant.matcher);
}

/* Out of line, so that the loop does not keep the record in registers for a second try. */
__attribute__((noinline, cold)) static const struct at_layout *find_among(
    const struct at_layouts *layouts, uint32_t set, const uint8_t *data)
{
    for (; set; set &= set - 1) {
        const struct at_layout *layout = &layouts->items[__builtin_ctz(set)];
        if (matches(layout, data, (struct variant){.matcher = AT_MATCH_PORTABLE}))
            return layout;
    }
    return NULL;
}

/* The kinds of record come in no order, so a table picks the layout where a branch would miss. */
AT_INLINE const struct at_layout *find(const struct at_layouts *layouts, const size_t *probes,
                                       const uint8_t *data, struct variant variant)
{
    uint32_t set = UINT32_MAX;
    for (size_t probe = 0; probe < AT_LAYOUT_PROBES; probe++)
        set &= layouts->candidates[probe][data[probes[probe]]];
    if (AT_UNLIKELY(!set))
        return NULL;
    const struct at_layout *layout = &layouts->items[(unsigned)__builtin_ctz(set)];
    return AT_LIKELY(matches(layout, data, variant)) ? layout : find_among(layouts, set, data);
}

enum {
    MOST_HITS = 64,
    MOST_BYTES = 1 << 20, /* in one call, so that neither half of the sums overflows */
};

struct hits {
    const uint8_t *data[MOST_HITS];
    const struct at_layout *layouts[MOST_HITS];
};

AT_INLINE size_t recognise(const struct at_layouts *layouts, struct at_span *bytes,
                           struct at_rec_totals *totals, struct hits *restrict hits,
                           size_t capacity, struct variant variant)
{
    const uint8_t *data = bytes->data;
    const uint8_t *last = data + AT_MIN(bytes->size - reach, (size_t)MOST_BYTES);
    size_t probes[AT_LAYOUT_PROBES];
    for (size_t probe = 0; probe < AT_LAYOUT_PROBES; probe++)
        probes[probe] = layouts->probes[probe];
    size_t count = 0;
    uint64_t sums = 0, retired_bits = 0;
    while (data <= last && count < capacity) {
        /* A prefetch beyond the bytes is harmless, but such a pointer would be undefined. */
        __builtin_prefetch((const void *)((uintptr_t)data + prefetch_distance));
        const struct at_layout *layout = find(layouts, probes, data, variant);
        if (!layout)
            break;
        /* An unwanted record is stored too, and then overwritten, which needs no branch. */
        hits->data[count] = data;
        hits->layouts[count] = layout;
        count += layout->wanted;
        sums += layout->sums;
        retired_bits += data[layout->field_offsets[AT_REC_EVENTS]] & layout->retired_mask;
        if (variant.pace == BY_STRIDE)
            data += layouts->stride;
        else
            data += variant.pace == BY_PROBE ? layouts->lengths[data[probes[0]]] : layout->length;
    }
    size_t used = (size_t)(data - bytes->data);
    uint64_t matched = (uint32_t)sums, padding = sums >> AT_LAYOUT_PADDING_SHIFT;
    *bytes = (struct at_span){data, bytes->size - used};
    totals->decoded_bytes += used - padding;
    totals->padding_bytes += padding;
    totals->records += matched;
    totals->other_operations += retired_bits / AT_EV_RETIRED;
    totals->matched += matched;
    return count;
}

/* Each is a function of its own, so that its loop has all the registers. */
#define DEFINE_RECOGNISER(name, ...)                                                               \
    __attribute__((noinline)) static size_t name(                                                  \
        const struct at_layouts *layouts, struct at_span *bytes, struct at_rec_totals *totals,     \
        struct hits *hits, size_t capacity)                                                        \
    {                                                                                              \
        return recognise(layouts, bytes, totals, hits, capacity, (struct variant){__VA_ARGS__});   \
    }

DEFINE_RECOGNISER(recognise_short_by_stride, AT_MATCH_BEST, BY_STRIDE, true)
DEFINE_RECOGNISER(recognise_short_by_probe, AT_MATCH_BEST, BY_PROBE, true)
DEFINE_RECOGNISER(recognise_by_stride, AT_MATCH_BEST, BY_STRIDE, false)
DEFINE_RECOGNISER(recognise_by_layout, AT_MATCH_BEST, BY_LAYOUT, false)
DEFINE_RECOGNISER(recognise_portably, AT_MATCH_PORTABLE, BY_LAYOUT, false)

typedef __typeof__(recognise_portably) recogniser;

static recogniser *choose_recogniser(const struct at_layouts *layouts, enum at_rec_matcher matcher)
{
    if (matcher == AT_MATCH_PORTABLE)
        return recognise_portably;
    if (layouts->stride)
        return layouts->are_short ? recognise_short_by_stride : recognise_by_stride;
    if (layouts->has_lengths && layouts->are_short)
        return recognise_short_by_probe;
    return recognise_by_layout;
}

enum {
    ALL_FIELDS = (1 << AT_REC_FIELDS) - 1,
    BRIEF_FIELDS = (1 << AT_REC_BRIEF_FIELDS) - 1,
    LATENCY_FIELDS =
        1 << AT_REC_LATENCY | 1 << AT_REC_ISSUE_LATENCY | 1 << AT_REC_TRANSLATION_LATENCY,
};

/* `fields` is a constant, so the inner loop unrolls into one load for each of its bits. */
AT_INLINE void load_fields(const struct hits *hits, size_t count,
                           struct at_record *restrict records, unsigned fields)
{
    for (size_t hit = 0; hit < count; hit++) {
        const struct at_layout *layout = hits->layouts[hit];
        const uint8_t *data = hits->data[hit];
        records[hit].present = layout->present;
#pragma GCC unroll 16
        for (size_t i = 0; i < AT_REC_FIELDS; i++) {
            if (fields >> i & 1)
                records[hit].values[i] =
                    at_load64(data + layout->field_offsets[i]) & layout->field_masks[i];
        }
    }
}

size_t at_layouts_match(const struct at_layouts *layouts, const struct at_rec_options *options,
                        struct at_span *bytes, struct at_rec_totals *totals,
                        struct at_record *records, size_t capacity)
{
    if (bytes->size < reach)
        return 0;
    struct hits hits;
    recogniser *chosen = choose_recogniser(layouts, options->matcher);
    size_t count = chosen(layouts, bytes, totals, &hits, AT_MIN(capacity, (size_t)MOST_HITS));
    if (!options->brief)
        load_fields(&hits, count, records, ALL_FIELDS);
    else if (options->with_latencies)
        load_fields(&hits, count, records, BRIEF_FIELDS | LATENCY_FIELDS);
    else
        load_fields(&hits, count, records, BRIEF_FIELDS);
    return count;
}
