#include "opencsd/screen.h"

#include "etm/engine.h"
#include "opencsd/version.h"

static bool is_among(const ocsd_etmv4_i_pkt *packet, int first, int last)
{
    return (int)packet->type >= first && (int)packet->type <= last;
}

static bool needs_address(const ocsd_etmv4_i_pkt *packet)
{
    return packet->type == ETM4_PKT_I_EXCEPT ||
           (packet->type == ETM4_PKT_I_Q && !packet->Q_pkt.addr_present);
}

bool at_v4_is_address(const ocsd_etmv4_i_pkt *packet)
{
    return is_among(packet, ETM4_PKT_I_ADDR_CTXT_L_32IS0, ETM4_PKT_I_ADDR_CTXT_L_64IS1) ||
           is_among(packet, ETM4_PKT_I_ADDR_MATCH, ETM4_PKT_I_ADDR_L_64IS1);
}

/* In other packets these fields hold earlier packets' values. */
static uint32_t atoms_of(const ocsd_etmv4_i_pkt *packet)
{
    return is_among(packet, ETM4_PKT_I_ATOM_F6, ETM4_PKT_I_ATOM_F3) ||
                   is_among(packet, ETM4_PKT_I_MISPREDICT, ETM4_PKT_I_CANCEL_F3)
               ? packet->atom.num
               : 0;
}

static uint32_t cancels_of(const ocsd_etmv4_i_pkt *packet)
{
    return is_among(packet, ETM4_PKT_I_CANCEL_F1, ETM4_PKT_I_CANCEL_F3) ? packet->cancel_elements
                                                                        : 0;
}

/* No unit resolves an element whose address is still to come, or speculates past its depth. */
static bool is_impossible(const struct at_screen *screen, const ocsd_etmv4_i_pkt *packet)
{
    if (is_among(packet, ETM4_PKT_I_COMMIT, ETM4_PKT_I_CANCEL_F3))
        return !screen->most_depth || screen->awaits_address;
    if (is_among(packet, ETM4_PKT_I_CCNT_F2, ETM4_PKT_I_CCNT_F3))
        return screen->awaits_address && packet->commit_elements;
    return screen->overfull && needs_address(packet);
}

/* Searching back for the atom, OpenCSD 1.3 erases each address and goes on with a stale iterator.
 */
static bool corrects_past_address(const struct at_screen *screen, const ocsd_etmv4_i_pkt *packet)
{
    return is_among(packet, ETM4_PKT_I_CANCEL_F1_MISPRED, ETM4_PKT_I_CANCEL_F3) &&
           screen->atoms_since_address + atoms_of(packet) <= cancels_of(packet) &&
           at_opencsd_before(1, 6, 1);
}

static void follow(struct at_screen *screen, const ocsd_etmv4_i_pkt *packet)
{
    screen->overfull =
        packet->type == ETM4_PKT_I_TRACE_INFO && packet->curr_spec_depth > screen->most_depth;
    screen->awaits_address |= needs_address(packet);
    screen->atoms_since_address += atoms_of(packet);
    screen->atoms_since_address -= AT_MIN(screen->atoms_since_address, cancels_of(packet));
    if (at_v4_is_address(packet) || is_among(packet, ETM4_PKT_I_DISCARD, ETM4_PKT_I_OVERFLOW) ||
        is_among(packet, ETM4_PKT_I_BAD_SEQUENCE, ETM4_PKT_I_RESERVED_CFG)) {
        screen->awaits_address = false;
        screen->atoms_since_address = 0;
    }
}

unsigned at_screen_packet(struct at_screen *screen, ocsd_etmv4_i_pkt *packet)
{
    bool impossible = is_impossible(screen, packet);
    bool doubtful = !impossible && corrects_past_address(screen, packet);
    if (impossible || doubtful)
        packet->type = ETM4_PKT_I_BAD_SEQUENCE;
    follow(screen, packet);
    return doubtful ? AT_DOUBT_SPECULATION : 0;
}
