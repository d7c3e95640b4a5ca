#include "sim/etm.h"

enum {
    FLAGS = 15, /* the last byte of a frame */
    FRAMES_PER_ID = 8,
    FRAMES_PER_SYNC = 5,
    FRAMES_PER_HALF_SYNC = 3,
    PROBE_PAYLOAD = 504,
    PROBE_TRAILER = 8,
};

static const uint8_t full_sync[] = {0xff, 0xff, 0xff, 0x7f}, half_sync[] = {0xff, 0x7f};

void at_sim_formatter_deinit(struct at_sim_formatter *formatter)
{
    at_buffer_deinit(&formatter->bytes);
}

static void emit(struct at_sim_formatter *formatter, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        at_buffer_char(&formatter->bytes, (char)bytes[i]);
        if (formatter->framing == AT_SIM_FRAMES_DSTREAM &&
            ++formatter->written % PROBE_PAYLOAD == 0)
            at_buffer_fill(&formatter->bytes, 0x55, PROBE_TRAILER);
    }
}

static void end_frame(struct at_sim_formatter *formatter)
{
    uint64_t number = formatter->frames++;
    if (formatter->framing != AT_SIM_FRAMES_MEMORY && number % FRAMES_PER_SYNC == 0)
        emit(formatter, full_sync, sizeof(full_sync));
    size_t cut = number % 7 * 2 + 2;
    emit(formatter, formatter->frame, cut);
    if (formatter->framing == AT_SIM_FRAMES_TPIU_HALF && number % FRAMES_PER_HALF_SYNC == 0)
        emit(formatter, half_sync, sizeof(half_sync));
    emit(formatter, formatter->frame + cut, sizeof(formatter->frame) - cut);
    formatter->used = formatter->frame[FLAGS] = 0;
}

static void put_slot(struct at_sim_formatter *formatter, unsigned byte, unsigned flag)
{
    formatter->frame[FLAGS] |= (uint8_t)(flag << formatter->used / 2);
    formatter->frame[formatter->used++] = (uint8_t)byte;
    if (formatter->used == FLAGS)
        end_frame(formatter);
}

static void put_data(struct at_sim_formatter *formatter, unsigned byte)
{
    unsigned flag = formatter->used % 2 ? 0 : byte & 1;
    put_slot(formatter, byte ^ flag, flag);
}

/* An id needs an even slot. At an odd one it swaps with the byte before, and applies late. */
static void put_id(struct at_sim_formatter *formatter, uint8_t id)
{
    formatter->id = id;
    if (formatter->used % 2 == 0) {
        put_slot(formatter, 2U * id + 1, 0);
        return;
    }
    unsigned slot = --formatter->used;
    unsigned displaced =
        formatter->frame[slot] | ((unsigned)formatter->frame[FLAGS] >> slot / 2 & 1);
    put_slot(formatter, 2U * id + 1, 1);
    put_data(formatter, displaced);
}

void at_sim_formatter_put(struct at_sim_formatter *formatter, uint8_t id, struct at_span data)
{
    if (formatter->framing == AT_SIM_FRAMES_RAW) {
        at_buffer_append(&formatter->bytes, data.data, data.size);
        return;
    }
    for (size_t i = 0; i < data.size; i++) {
        /* The id is repeated, so that a buffer that has wrapped can be read. */
        if (id != formatter->id || (!formatter->used && formatter->frames % FRAMES_PER_ID == 0))
            put_id(formatter, id);
        put_data(formatter, data.data[i]);
    }
}

void at_sim_formatter_flush(struct at_sim_formatter *formatter)
{
    if (formatter->used)
        put_id(formatter, 0);
    while (formatter->used)
        put_data(formatter, 0);
    while (formatter->written % PROBE_PAYLOAD)
        emit(formatter, full_sync, sizeof(full_sync));
    formatter->frames = formatter->id = 0;
}

void at_sim_formatter_barrier(struct at_sim_formatter *formatter)
{
    at_sim_formatter_flush(formatter);
    for (size_t i = 0; i < sizeof(formatter->frame); i += sizeof(full_sync))
        emit(formatter, full_sync, sizeof(full_sync));
}
