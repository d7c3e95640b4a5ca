/* Making layouts from records, and choosing the bytes that tell them apart. */
#include "layout.h"
#include "parse.h"

enum {
    TRAILING_PADDING = 63 /* at most; more than that is the end of a buffer, not part of a layout */
};

static void fix_bytes(struct at_layout *layout, const uint8_t *data, size_t at, size_t count)
{
    memset(layout->mask + at, 0xff, count);
    memcpy(layout->pattern + at, data + at, count);
}

static void add_packet(struct at_layout *layout, const struct at_packet *packet, size_t at)
{
    if (packet->type == AT_PKT_PADDING)
        layout->sums += 1ULL << AT_LAYOUT_PADDING_SHIFT;
    enum at_field_id field = at_rec_field_of(packet);
    if (field == AT_REC_FIELDS)
        return;
    bool operation = field == AT_REC_OPERATION;
    layout->present |= 1U << field;
    layout->field_offsets[field] = (uint8_t)(operation ? at : at + packet->header_size);
    layout->field_masks[field] =
        operation ? AT_PARSE_OPERATION_MASK : at_low_bits(8U * packet->payload_size);
}

static void add_class(struct at_layout *layout, const struct at_rec_options *options)
{
    uint8_t header = layout->pattern[layout->field_offsets[AT_REC_OPERATION]];
    bool has_operation = layout->present & 1 << AT_REC_OPERATION;
    unsigned class = has_operation ? at_pkt_describe(header).index : AT_CLASS_OTHER;
    layout->wanted = at_rec_wanted_classes(options) >> class & 1;
    if (class != AT_CLASS_BRANCH)
        layout->retired_mask = layout->field_masks[AT_REC_EVENTS] & AT_EV_RETIRED;
}

static bool describe(struct at_layout *layout, struct at_span record)
{
    *layout = (struct at_layout){.length = (uint32_t)record.size, .sums = 1};
    for (size_t at = 0; at < record.size;) {
        struct at_packet packet;
        size_t length =
            at_pkt_decode((struct at_span){record.data + at, record.size - at}, 0, &packet);
        /* How long an alignment packet is depends on where it lies. */
        if (!length || packet.type == AT_PKT_ALIGNMENT)
            return false;
        fix_bytes(layout, record.data, at, packet.header_size);
        add_packet(layout, &packet, at);
        at += length;
    }
    return true;
}

/* The layouts that allow `value` at an offset. */
static uint16_t allowing(const struct at_layouts *layouts, size_t at, uint8_t value)
{
    unsigned set = 0;
    for (unsigned i = 0; i < layouts->count; i++)
        set |= (unsigned)((value & layouts->items[i].mask[at]) == layouts->items[i].pattern[at])
               << i;
    return (uint16_t)set;
}

/* Which rivals of layout `i` are left after a look at an offset. */
static uint16_t rivals_after(const struct at_layouts *layouts, unsigned i, uint16_t rivals,
                             size_t at)
{
    const struct at_layout *layout = &layouts->items[i];
    return rivals && layout->mask[at] ? rivals & allowing(layouts, at, layout->pattern[at])
                                      : rivals;
}

static size_t best_probe(const struct at_layouts *layouts, const uint16_t *rivals)
{
    size_t best = 0;
    int fewest = INT32_MAX;
    for (size_t at = 0; at < AT_LAYOUT_BYTES && fewest; at++) {
        int left = 0;
        for (unsigned i = 0; i < layouts->count; i++)
            left += __builtin_popcount(rivals_after(layouts, i, rivals[i], at));
        if (left < fewest) {
            fewest = left;
            best = at;
        }
    }
    return best;
}

static void choose_probes(struct at_layouts *layouts)
{
    /* Candidates are tried from the lowest, so only lower ones get in a layout's way. */
    uint16_t rivals[AT_LAYOUTS] = {0};
    for (unsigned i = 0; i < layouts->count; i++)
        rivals[i] = (uint16_t)at_low_bits(i);
    for (size_t probe = 0; probe < AT_LAYOUT_PROBES; probe++) {
        size_t at = best_probe(layouts, rivals);
        layouts->probes[probe] = (uint8_t)at;
        for (unsigned value = 0; value < 256; value++)
            layouts->candidates[probe][value] = allowing(layouts, at, (uint8_t)value);
        for (unsigned i = 0; i < layouts->count; i++)
            rivals[i] = rivals_after(layouts, i, rivals[i], at);
    }
}

static void note_lengths(struct at_layouts *layouts)
{
    layouts->stride = layouts->items[0].length;
    layouts->are_short = true;
    layouts->has_lengths = true;
    memset(layouts->lengths, 0, sizeof(layouts->lengths));
    for (unsigned i = 0; i < layouts->count; i++) {
        uint8_t length = (uint8_t)layouts->items[i].length;
        if (length != layouts->stride)
            layouts->stride = 0;
        layouts->are_short &= length <= AT_LAYOUT_HALF;
        for (unsigned value = 0; value < AT_COUNT(layouts->lengths); value++) {
            if (!(layouts->candidates[0][value] >> i & 1))
                continue;
            layouts->has_lengths &= !layouts->lengths[value] || layouts->lengths[value] == length;
            layouts->lengths[value] = length;
        }
    }
}

void at_layouts_learn(struct at_layouts *layouts, const struct at_rec_options *options,
                      struct at_span bytes, size_t length)
{
    struct at_span after = {bytes.data + length, AT_MIN(bytes.size - length, TRAILING_PADDING + 1)};
    size_t zeros = at_count_zeros(after);
    length += zeros <= TRAILING_PADDING ? zeros : 0;
    struct at_layout layout;
    if (length > AT_LAYOUT_BYTES || !describe(&layout, (struct at_span){bytes.data, length}))
        return;
    add_class(&layout, options);
    unsigned slot = layouts->count < AT_LAYOUTS ? layouts->count++ : layouts->oldest++ % AT_LAYOUTS;
    layouts->items[slot] = layout;
    choose_probes(layouts);
    note_lengths(layouts);
}
