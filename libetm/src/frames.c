#include "etm/frames.h"

enum {
    FRAME = AT_FRAME_SIZE,
    FULL_SYNC = 0x7fffffff,
    HALF_SYNC = 0x7fff,
    PROBE_BLOCK = 512,
    PROBE_TRAILER = 8,
    PREFETCH = 2048,
};

const char *const at_framing_names[AT_FRAMINGS] = {"frames", "tpiu", "dstream", "raw"};

struct at_deframer at_deframer_start(enum at_framing framing, struct at_span bytes)
{
    return (struct at_deframer){bytes.data, 0, bytes.size, framing, AT_NO_TRACE_ID, false};
}

/* What lay between one frame and the next. */
struct filler {
    size_t lead_in, damaged;
    bool is_break;
};

/* Up to 4 bytes of a port's stream, without the probe's. Returns the position after them. */
static size_t peek(const struct at_deframer *deframer, size_t count, uint32_t *ret)
{
    size_t at = deframer->at;
    *ret = 0;
    for (size_t i = 0; i < count; i++, at++) {
        if (deframer->framing == AT_FRAMING_DSTREAM &&
            at % PROBE_BLOCK >= PROBE_BLOCK - PROBE_TRAILER)
            at += PROBE_BLOCK - at % PROBE_BLOCK;
        if (at >= deframer->end)
            return SIZE_MAX;
        *ret |= (uint32_t)deframer->data[at] << 8 * i;
    }
    return at;
}

/* A full sync belongs between frames. Anywhere else, bytes were lost before it. */
static bool next_port_frame(struct at_deframer *deframer, uint8_t frame[FRAME],
                            struct filler *filler)
{
    size_t filled = 0, after;
    for (uint32_t word; filled < FRAME && !filler->is_break; deframer->at = after) {
        if ((after = peek(deframer, 4, &word)) != SIZE_MAX && word == FULL_SYNC) {
            filler->damaged += filled;
            filler->is_break = filled > 0;
            deframer->synced = true;
            deframer->id = filled ? AT_NO_TRACE_ID : deframer->id;
        } else if ((after = peek(deframer, deframer->synced ? 2 : 1, &word)) == SIZE_MAX) {
            filler->lead_in += filled;
            deframer->at = deframer->end;
            return false;
        } else if (!deframer->synced) {
            filler->lead_in++;
        } else if (word != HALF_SYNC && (word & 0xff) == 0xff) {
            /* No id is 0x7f, so the stream has slipped by a byte. */
            filler->damaged += filled + 1;
            filler->is_break = true;
            deframer->synced = false;
            deframer->id = AT_NO_TRACE_ID;
            after = peek(deframer, 1, &word);
        } else if (word != HALF_SYNC) {
            memcpy(frame + filled, &word, 2);
            filled += 2;
        }
    }
    return !filler->is_break;
}

bool at_frame_is_barrier(const uint8_t frame[FRAME])
{
    const uint64_t two_syncs = (uint64_t)FULL_SYNC << 32 | FULL_SYNC;
    return at_load64(frame) == two_syncs && at_load64(frame + 8) == two_syncs;
}

/* NULL at a break or at the end. */
AT_INLINE const uint8_t *next_frame(struct at_deframer *deframer, uint8_t spare[FRAME],
                                    struct filler *filler)
{
    if (AT_UNLIKELY(deframer->framing != AT_FRAMING_MEMORY))
        return next_port_frame(deframer, spare, filler) ? spare : NULL;
    const uint8_t *frame = deframer->data + deframer->at;
    if (AT_UNLIKELY(deframer->end - deframer->at < FRAME)) {
        filler->damaged += deframer->end - deframer->at;
        deframer->at = deframer->end;
        return NULL;
    }
    deframer->at += FRAME;
    if (AT_LIKELY(!at_frame_is_barrier(frame)))
        return frame;
    filler->is_break = true;
    deframer->id = AT_NO_TRACE_ID;
    return NULL;
}

static const uint64_t id_bits = 0x0001000100010001;

AT_INLINE bool has_ids(const uint8_t *frame)
{
    return (at_load64(frame) | at_load64(frame + 8)) & id_bits;
}

/* Puts four of the frame's flags back as the low bits of its even bytes. */
AT_INLINE uint64_t restore(uint64_t half, unsigned flags)
{
    return half | ((flags & 15) * 0x0000200040008001 & id_bits);
}

/* Gives the frame's data bytes, each with its source, and returns their number. */
AT_INLINE size_t unpack(const uint8_t *frame, uint8_t *id, uint8_t data[FRAME], uint8_t ids[FRAME])
{
    size_t count = 0;
    for (size_t at = 0; at < FRAME; at += 2) {
        uint8_t flag = frame[FRAME - 1] >> at / 2 & 1, before = *id;
        bool is_id = frame[at] & 1;
        data[count] = frame[at] | flag;
        ids[count] = before;
        count += !is_id;
        *id = is_id ? frame[at] >> 1 : before;
        data[count] = frame[at + 1];
        ids[count] = flag ? before : *id;
        count += at + 2 < FRAME;
    }
    return count;
}

void at_frame_unpack(const uint8_t frame[FRAME], uint8_t *id, struct at_frame_data *ret)
{
    ret->count = unpack(frame, id, ret->bytes, ret->ids);
}

AT_INLINE void count_data(struct at_survey *survey, uint8_t id, size_t count, uint64_t *counted)
{
    if (id == AT_NO_TRACE_ID)
        survey->lead_in_bytes += count;
    else if (id && id <= AT_LAST_TRACE_ID)
        survey->source_bytes[id] += count;
    else
        return;
    *counted += count;
}

/* Steps over the frames in memory that name no other source, and returns their bytes of data. */
static size_t skip_own_frames(struct at_deframer *deframer, size_t stop)
{
    if (deframer->framing != AT_FRAMING_MEMORY || !deframer->id || deframer->id > AT_LAST_TRACE_ID)
        return 0;
    uint64_t own = id_bits * (2U * deframer->id + 1);
    size_t at = deframer->at, count = 0;
    for (; at + FRAME <= stop; at += FRAME) {
        uint64_t low = at_load64(deframer->data + at), high = at_load64(deframer->data + at + 8);
        if (((low ^ own) & (low & id_bits) * 0xff) | ((high ^ own) & (high & id_bits) * 0xff))
            break;
        count += FRAME - 1 - (((low & id_bits) + (high & id_bits)) * id_bits >> 48);
        __builtin_prefetch((const void *)((uintptr_t)deframer->data + at + PREFETCH));
    }
    deframer->at = at;
    return count;
}

bool at_deframer_survey(struct at_deframer *deframer, size_t limit, struct at_survey *survey)
{
    size_t start = deframer->at, stop = start + AT_MIN(limit, deframer->end - start);
    if (deframer->framing == AT_FRAMING_RAW) {
        survey->source_bytes[0] += stop - start;
        deframer->at = stop;
        return false;
    }
    struct filler filler = {0};
    uint64_t counted = 0;
    uint8_t spare[FRAME], data[FRAME], ids[FRAME];
    for (const uint8_t *frame;
         deframer->at < stop && (frame = next_frame(deframer, spare, &filler));) {
        if (AT_LIKELY(!has_ids(frame))) {
            /* Zeros that no source owns are memory that was never written. */
            bool blank =
                deframer->id == AT_NO_TRACE_ID && !(at_load64(frame) | at_load64(frame + 8));
            size_t count = FRAME - 1 + skip_own_frames(deframer, stop);
            count_data(survey, blank ? 0 : deframer->id, count, &counted);
            continue;
        }
        for (size_t i = unpack(frame, &deframer->id, data, ids); i--;)
            count_data(survey, ids[i], 1, &counted);
    }
    if (filler.damaged && !survey->gaps++)
        survey->first_gap_offset = deframer->at - AT_MIN(filler.damaged, deframer->at);
    survey->lead_in_bytes += filler.lead_in;
    survey->damaged_bytes += filler.damaged;
    survey->padding_bytes += deframer->at - start - counted - filler.lead_in - filler.damaged;
    return filler.is_break;
}

struct at_span at_deframer_read(struct at_deframer *deframer, uint8_t id, uint8_t *room,
                                size_t size)
{
    if (deframer->framing == AT_FRAMING_RAW) {
        struct at_span bytes = {deframer->data + deframer->at,
                                AT_MIN(size, deframer->end - deframer->at)};
        deframer->at += bytes.size;
        return bytes;
    }
    /* A copy of its own stays in registers, although bytes are stored. */
    struct at_deframer cursor = *deframer;
    size_t count = 0;
    while (cursor.at < cursor.end && size - count >= FRAME) {
        struct filler filler = {0};
        uint8_t spare[FRAME], data[FRAME], ids[FRAME];
        const uint8_t *frame = next_frame(&cursor, spare, &filler);
        if (AT_LIKELY(frame && !has_ids(frame))) {
            uint64_t halves[2] = {restore(at_load64(frame), frame[FRAME - 1]),
                                  restore(at_load64(frame + 8), frame[FRAME - 1] >> 4U)};
            memcpy(room + count, halves, FRAME);
            count += cursor.id == id ? FRAME - 1 : 0;
        } else if (frame) {
            for (size_t i = 0, total = unpack(frame, &cursor.id, data, ids); i < total; i++) {
                room[count] = data[i];
                count += ids[i] == id;
            }
        }
    }
    *deframer = cursor;
    return (struct at_span){room, count};
}
