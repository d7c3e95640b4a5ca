/* Keeps from OpenCSD's ETMv4 and ETE decoder the packets on which it can crash. */
#pragma once

#include "opencsd/driver.h"

/* What the decoder holds uncommitted, as far as that matters. Only `most_depth` starts above 0. */
struct at_screen {
    uint32_t most_depth;
    bool overfull;       /* the last packet was a trace info that claimed more than that */
    bool awaits_address; /* of an exception or a Q element */
    uint64_t atoms_since_address;
};

/* Marks a packet as bad if it is unsafe. Returns an enum at_doubt if it may be valid too, else 0.
 */
unsigned at_screen_packet(struct at_screen *screen, ocsd_etmv4_i_pkt *packet);

/* Whether it gives the path an address, with or without a context. */
bool at_v4_is_address(const ocsd_etmv4_i_pkt *packet);
