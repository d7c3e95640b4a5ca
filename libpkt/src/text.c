#include "pkt/text.h"

#include "appender.h"
#include "pkt/operation.h"

static const char *const architectural_events[64] = {
    "EXCEPTION-GEN", "RETIRED",          "L1D-ACCESS",
    "L1D-REFILL",    "TLB-ACCESS",       "TLB-REFILL",
    "NOT-TAKEN",     "MISPRED",          "LLC-ACCESS",
    "LLC-REFILL",    "REMOTE-ACCESS",    "ALIGNMENT",
    [16] = "TXN",    "SVE-PARTIAL-PRED", "SVE-EMPTY-PRED",
    "L2D-ACCESS",    "L2D-MISS",         "HITM",
    "LFB",           "SNOOPED",          "STREAMING-SVE",
    "SMCU",
};

const char *at_pkt_type_name(enum at_pkt_type type)
{
    static const char *const names[] = {
        [AT_PKT_BAD] = "bad",
        [AT_PKT_PADDING] = "padding",
        [AT_PKT_ALIGNMENT] = "alignment",
        [AT_PKT_END] = "end",
        [AT_PKT_TIMESTAMP] = "timestamp",
        [AT_PKT_EVENTS] = "events",
        [AT_PKT_SOURCE] = "data-source",
        [AT_PKT_CONTEXT] = "context",
        [AT_PKT_OPERATION] = "operation",
        [AT_PKT_ADDRESS] = "address",
        [AT_PKT_COUNTER] = "counter",
    };
    return names[type];
}

/* Returns the events that have no name. */
AT_INLINE uint64_t append_named_events(struct appender *out, uint64_t events,
                                       const char *const *names)
{
    for (uint64_t left = events; left; left &= left - 1) {
        int bit = __builtin_ctzll(left);
        if (names[bit]) {
            append_if(out, out->length, " ");
            append(out, names[bit]);
            events &= ~(1ULL << bit);
        }
    }
    return events;
}

AT_INLINE void append_events(struct appender *out, uint64_t events, const char *const *own_names)
{
    events = append_named_events(out, events, architectural_events);
    if (events && own_names)
        events = append_named_events(out, events, own_names);
    for (const char *label = out->length ? " IMPDEF:" : "IMPDEF:"; events; label = ",") {
        append_decimal(out, label, (uint64_t)__builtin_ctzll(events));
        events &= events - 1;
    }
}

/* For a packet with no defined text. */
AT_INLINE void append_raw(struct appender *out, const char *label, const struct at_packet *packet)
{
    append_hex(out, label, packet->payload);
    append_decimal(out, " (", packet->index);
    append(out, ")");
}

AT_INLINE void append_address(struct appender *out, const struct at_packet *packet)
{
    uint64_t payload = packet->payload, address = payload & at_low_bits(AT_PKT_ADDRESS_BITS);
    switch (packet->index) {
    case AT_ADDRESS_PC:
        append_hex(out, "PC 0x", address);
        break;
    case AT_ADDRESS_TARGET:
        append_hex(out, "TGT 0x", address);
        break;
    case AT_ADDRESS_PREVIOUS_TARGET:
        append_hex(out, "PBT 0x", address);
        break;
    case AT_ADDRESS_DATA:
        append_hex(out, "VA 0x", payload);
        return;
    case AT_ADDRESS_PHYSICAL:
        append_hex(out, "PA 0x", address);
        append_decimal(out, " ns=", payload >> 63);
        append_decimal(out, " ch=", payload >> 62 & 1);
        append_hex(out, " pat=", payload >> AT_PKT_ADDRESS_BITS & 15);
        return;
    default:
        append_raw(out, "ADDR 0x", packet);
        return;
    }
    char state[] = " el0 ns=0";
    state[3] = (char)('0' + (payload >> 61 & 3));
    state[8] = (char)('0' + (payload >> 63));
    append_bytes(out, state, sizeof(state) - 1);
}

AT_INLINE void append_branch(struct appender *out, uint8_t payload)
{
    append(out, "B");
    append_if(out, payload & AT_BRANCH_CONDITIONAL, " COND");
    append_if(out, payload & AT_BRANCH_INDIRECT, " IND");
    append_if(out, payload & AT_BRANCH_GCS, " GCS");
    append_if(out, at_pkt_linkage(payload) == AT_LINKAGE_CALL, " CR-BL");
    append_if(out, at_pkt_linkage(payload) == AT_LINKAGE_RETURN, " CR-RET");
    append_if(out, at_pkt_linkage(payload) == AT_LINKAGE_NEITHER, " CR-NON-BL-RET");
}

AT_INLINE void append_memory(struct appender *out, enum at_subclass subclass, uint8_t payload)
{
    static const char *const names[AT_SUBCLASS_GCS + 1] = {
        [AT_SUBCLASS_GENERAL_REGISTER] = " GP-REG",
        [AT_SUBCLASS_SIMD_REGISTER] = " SIMD-FP",
        [AT_SUBCLASS_UNSPECIFIED_REGISTER] = " UNSPEC-REG",
        [AT_SUBCLASS_VECTOR_REGISTER] = " SVE-SME-REG",
        [AT_SUBCLASS_SYSTEM_REGISTER] = " NV-SYSREG",
        [AT_SUBCLASS_ALLOCATION_TAG] = " MTE-TAG",
        [AT_SUBCLASS_COPY] = " MEMCPY",
        [AT_SUBCLASS_SET] = " MEMSET",
        [AT_SUBCLASS_GCS] = " GCS",
    };
    append_bytes(out, payload & AT_OP_STORE ? "ST" : "LD", 2);
    if (names[subclass])
        append(out, names[subclass]);
    if (subclass == AT_SUBCLASS_EXTENDED) {
        append_if(out, payload & AT_OP_ATOMIC, " AT");
        append_if(out, payload & AT_OP_EXCLUSIVE, " EXCL");
        append_if(out, payload & AT_OP_ORDERED, " AR");
    } else if (subclass == AT_SUBCLASS_VECTOR_REGISTER) {
        append_decimal(out, " EVLEN ", at_pkt_vector_length(payload));
        append_if(out, payload & AT_OP_PREDICATED, " PRED");
        append_if(out, payload & AT_OP_GATHER_SCATTER, " SG");
    } else if (subclass == AT_SUBCLASS_GCS) {
        append_if(out, payload & AT_OP_COMMON, " COMM");
    }
}

AT_INLINE void append_operation(struct appender *out, const struct at_packet *packet)
{
    uint8_t payload = (uint8_t)packet->payload;
    enum at_subclass subclass = at_pkt_subclass(packet->index, payload);
    if (packet->index == AT_CLASS_MEMORY) {
        append_memory(out, subclass, payload);
    } else if (subclass == AT_SUBCLASS_BRANCH) {
        append_branch(out, payload);
    } else if (subclass == AT_SUBCLASS_PLAIN) {
        append(out, "OTHER");
        append_if(out, payload & AT_OP_ADVANCED_SIMD, " ASE");
        append_if(out, payload & AT_OP_FLOAT, " FP");
        append(out, payload & AT_OP_SELECT ? " COND-SELECT" : " INSN-OTHER");
    } else if (subclass == AT_SUBCLASS_SVE) {
        append_decimal(out, "SVE-OTHER EVLEN ", at_pkt_vector_length(payload));
        append_if(out, payload & AT_OP_FLOAT, " FP");
        append_if(out, payload & AT_OP_PREDICATED, " PRED");
    } else if (subclass == AT_SUBCLASS_SME) {
        append_decimal(out, "SME-OTHER ETS ", at_pkt_tile_size(payload));
        append_if(out, payload & AT_OP_FLOAT, " FP");
    } else {
        append_raw(out, "OP-TYPE 0x", packet);
    }
}

AT_INLINE void append_counter(struct appender *out, const struct at_packet *packet)
{
    append_decimal(out, "LAT ", packet->payload);
    append(out, " ");
    append_if(out, packet->index == AT_COUNTER_TOTAL, "TOT");
    append_if(out, packet->index == AT_COUNTER_ISSUE, "ISSUE");
    append_if(out, packet->index == AT_COUNTER_TRANSLATION, "XLAT");
}

ptrdiff_t at_pkt_format(const struct at_packet *packet, const char *const *event_names, char *text,
                        size_t room)
{
    struct appender out = appender_start(text, room);
    switch (packet->type) {
    case AT_PKT_BAD:
        append(&out, "Bad packet!");
        break;
    case AT_PKT_PADDING:
    case AT_PKT_ALIGNMENT:
        append(&out, "PAD");
        break;
    case AT_PKT_END:
        append(&out, "END");
        break;
    case AT_PKT_TIMESTAMP:
        append_decimal(&out, "TS ", packet->payload);
        break;
    case AT_PKT_EVENTS:
        append(&out, "EV");
        append_events(&out, packet->payload, event_names);
        break;
    case AT_PKT_SOURCE:
        append_decimal(&out, "DATA-SOURCE ", packet->payload);
        break;
    case AT_PKT_CONTEXT:
        append_hex(&out, "CONTEXT 0x", packet->payload);
        append_decimal(&out, " el", packet->index + 1U);
        break;
    case AT_PKT_OPERATION:
        append_operation(&out, packet);
        break;
    case AT_PKT_ADDRESS:
        append_address(&out, packet);
        break;
    case AT_PKT_COUNTER:
        append_counter(&out, packet);
        break;
    }
    return appender_finish(&out);
}

ptrdiff_t at_pkt_format_events(uint64_t events, const char *const *event_names, char *text,
                               size_t room)
{
    struct appender out = appender_start(text, room);
    append_events(&out, events, event_names);
    return appender_finish(&out);
}
