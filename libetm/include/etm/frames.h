/* Taking apart the frames in which a CoreSight sink interleaves its sources. */
#pragma once

#include "etm/unit.h"

enum at_framing {
    AT_FRAMING_MEMORY,  /* frames from the first byte on: ETB, ETF, ETR */
    AT_FRAMING_PORT,    /* frames with syncs between and in them: TPIU */
    AT_FRAMING_DSTREAM, /* the same, with a probe's 8 bytes at the end of every 512 */
    AT_FRAMING_RAW,     /* one source and no frames: TRBE */
    AT_FRAMINGS,
};

/* "frames", "tpiu", "dstream", "raw" */
extern const char *const at_framing_names[AT_FRAMINGS];

enum {
    AT_NO_TRACE_ID = 0xff, /* before a buffer's first id */
    AT_FRAME_SIZE = 16,
    AT_DEFRAME_ROOM = AT_FRAME_SIZE,
};

/* A position in a buffer. A copy can go on from there by itself, up to `end`. */
struct at_deframer {
    const uint8_t *data;
    size_t at, end;
    enum at_framing framing;
    uint8_t id;
    bool synced;
};

struct at_deframer at_deframer_start(enum at_framing framing, struct at_span bytes);

/* What some bytes of a buffer are. Together these add up to them. Raw trace is all source 0. */
struct at_survey {
    uint64_t source_bytes[AT_TRACE_IDS];
    uint64_t padding_bytes; /* ids, flags, syncs, and the data of the null and reserved ids */
    uint64_t lead_in_bytes; /* before the first sync or id */
    uint64_t damaged_bytes; /* of frames that are not whole */
    uint64_t gaps;
    uint64_t first_gap_offset;
};

/*
 * Adds about `limit` bytes to a survey. It stops early, and returns true, at a break that no
 * source's trace crosses: a driver's barrier, or a broken frame.
 */
bool at_deframer_survey(struct at_deframer *deframer, size_t limit, struct at_survey *survey);

/*
 * The next bytes of one source; empty at the end. They are in `room`, which holds at least
 * AT_DEFRAME_ROOM bytes, unless the trace is raw.
 */
struct at_span at_deframer_read(struct at_deframer *deframer, uint8_t id, uint8_t *room,
                                size_t size);

/* The data bytes of one frame, each with the id of its source. */
struct at_frame_data {
    uint8_t bytes[AT_FRAME_SIZE], ids[AT_FRAME_SIZE];
    size_t count;
};

/* Takes apart one frame in memory. `*id` is the source that is current, before and after. */
void at_frame_unpack(const uint8_t frame[AT_FRAME_SIZE], uint8_t *id, struct at_frame_data *ret);

/* Whether it is the frame with which a driver marks a break. */
bool at_frame_is_barrier(const uint8_t frame[AT_FRAME_SIZE]);
