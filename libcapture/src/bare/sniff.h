/* What the bytes of an ETMv4 or ETE buffer tell of how it was written. */
#pragma once

#include "etm/frames.h"

struct at_frame_layout {
    enum at_framing framing;
    size_t start; /* of the first whole frame */
};

/*
 * Finds the layout in which the most sync points can be read; false if there are none. Only one
 * framing is tried, unless `framing` is AT_FRAMINGS.
 */
bool at_sniff_layout(struct at_span bytes, enum at_framing framing, struct at_frame_layout *ret);

/* Guesses a source's configuration from what follows its sync points; false if it has none. */
bool at_sniff_source(struct at_span bytes, enum at_framing framing, uint8_t id,
                     struct at_unit_config *ret);

/* Likewise, for a ring buffer whose only sync of that source lies where its end meets its start. */
bool at_sniff_source_at_base(struct at_span ring, enum at_framing framing, uint8_t id,
                             struct at_unit_config *ret);

/* Leaves out most of what follows the last sync point, as old memory has every trace id. */
struct at_span at_sniff_up_to_last_sync(struct at_span bytes);

/*
 * Whether bytes of unknown origin are trace. A sync point alone is too little: it is also the
 * number 384 after some zeros, which many files have.
 */
bool at_sniff_is_trace(struct at_span bytes);
