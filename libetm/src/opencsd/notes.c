#include "opencsd/notes.h"

#include "opencsd/screen.h"

enum {
    ADDRESS_IS_TARGET = 2
};

static struct at_note v4_note(const ocsd_etmv4_i_pkt *packet)
{
    if (at_v4_is_address(packet))
        return (struct at_note){.address = packet->v_addr.val, .has_address = true};
    switch ((int)packet->type) {
    case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
        return (struct at_note){.atoms = packet->atom.num};
    case ETM4_PKT_I_TRACE_INFO:
        return (struct at_note){.type = AT_NOTE_SYNC};
    case ETM4_PKT_I_TRACE_ON:
    case ETM4_PKT_I_OVERFLOW:
    case ETM4_PKT_I_DISCARD:
    case ETE_PKT_I_PE_RESET:
    case ETE_PKT_I_TRANS_FAIL:
        return (struct at_note){.type = AT_NOTE_BREAK};
    case ETM4_PKT_I_EXCEPT:
        return (struct at_note){AT_NOTE_EXCEPTION,
                                .is_target =
                                    packet->exception_info.addr_interp == ADDRESS_IS_TARGET};
    case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
        return (struct at_note){.type = AT_NOTE_SOURCE_ADDRESS};
    case ETM4_PKT_I_Q:
        return (struct at_note){AT_NOTE_Q, .address = packet->v_addr.val,
                                .has_address = packet->Q_pkt.addr_present};
    default:
        return (struct at_note){0};
    }
}

static struct at_note v3_branch_note(const ocsd_etmv3_pkt *packet)
{
    ocsd_armv7_exception type = packet->exception.type;
    return (struct at_note){
        .address = packet->addr.val,
        .has_address = true,
        .cancels = packet->exception.bits.present && packet->exception.bits.cancel,
        .is_made_by_instruction =
            type == Excp_SVC || type == Excp_SMC || type == Excp_Hyp || type == Excp_Undef,
    };
}

static struct at_note v3_note(const ocsd_etmv3_pkt *packet)
{
    switch (packet->type) {
    case ETM3_PKT_P_HDR:
        return (struct at_note){.atoms = packet->atom.num};
    case ETM3_PKT_BRANCH_ADDRESS:
        return v3_branch_note(packet);
    case ETM3_PKT_I_SYNC:
    case ETM3_PKT_I_SYNC_CYCLE:
        return (struct at_note){.address = packet->isync_info.has_LSipAddress
                                               ? packet->data.addr.val
                                               : packet->addr.val,
                                .has_address = !packet->isync_info.no_address};
    default:
        return (struct at_note){0};
    }
}

static struct at_note ptm_note(const ocsd_ptm_pkt *packet)
{
    switch (packet->type) {
    case PTM_PKT_ATOM:
        return (struct at_note){.atoms = packet->atom.num};
    case PTM_PKT_BRANCH_ADDRESS:
        /* It also stands for the branch's atom. */
        return (struct at_note){.atoms = !packet->exception.bits.present,
                                .address = packet->addr.val,
                                .has_address = true};
    case PTM_PKT_I_SYNC:
        return (struct at_note){AT_NOTE_SYNC, .address = packet->addr.val, .has_address = true};
    case PTM_PKT_WPOINT_UPDATE:
        return (struct at_note){.type = AT_NOTE_WAYPOINT_UPDATE};
    default:
        return (struct at_note){0};
    }
}

struct at_note at_note_of(enum at_protocol protocol, const void *packet)
{
    if (at_protocol_is_v4(protocol))
        return v4_note(packet);
    return protocol == AT_PROTOCOL_ETMV3 ? v3_note(packet) : ptm_note(packet);
}
