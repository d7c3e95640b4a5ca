#include "spe/convert.h"

/* Without a branch of its own, since the kinds of record come in no order. */
uint32_t at_spe_flags(const struct at_record *record)
{
    uint8_t operation = at_rec_operation(record);
    bool calls = at_pkt_linkage(operation) == AT_LINKAGE_CALL;
    bool indirect = operation & AT_BRANCH_INDIRECT;
    bool returns = (at_pkt_linkage(operation) == AT_LINKAGE_RETURN) | (indirect & !calls);
    int flags = AT_FLAG_BRANCH | calls * AT_FLAG_CALL | returns * AT_FLAG_RETURN |
                (operation & AT_BRANCH_CONDITIONAL) * AT_FLAG_CONDITIONAL |
                at_rec_saw(record, AT_EV_MISPREDICTED) * AT_FLAG_MISS |
                at_rec_saw(record, AT_EV_NOT_TAKEN) * AT_FLAG_NOT_TAKEN |
                at_rec_saw(record, AT_EV_IN_TRANSACTION) * AT_FLAG_IN_TRANSACTION;
    return (uint32_t)(flags & -(at_rec_class(record) == AT_CLASS_BRANCH));
}

/* perf counts vector arithmetic in this group too. */
static bool is_memory(const struct at_record *record)
{
    if (at_rec_class(record) != AT_CLASS_OTHER)
        return at_rec_class(record) == AT_CLASS_MEMORY;
    enum at_subclass subclass = at_rec_subclass(record);
    return subclass == AT_SUBCLASS_SVE || subclass == AT_SUBCLASS_SME ||
           (subclass == AT_SUBCLASS_PLAIN && at_rec_operation(record) & AT_OP_ADVANCED_SIMD);
}

unsigned at_spe_events(const struct at_record *record)
{
    static const uint64_t causes[AT_EVENT_NONE] = {
        [AT_EVENT_L1D_MISS] = AT_EV_L1D_REFILL,         [AT_EVENT_L1D_ACCESS] = AT_EV_L1D_ACCESS,
        [AT_EVENT_LLC_MISS] = AT_EV_LLC_MISS,           [AT_EVENT_LLC_ACCESS] = AT_EV_LLC_ACCESS,
        [AT_EVENT_TLB_MISS] = AT_EV_TLB_WALK,           [AT_EVENT_TLB_ACCESS] = AT_EV_TLB_ACCESS,
        [AT_EVENT_REMOTE_ACCESS] = AT_EV_REMOTE_ACCESS,
    };
    unsigned events = 1U << AT_EVENT_INSTRUCTIONS;
    for (unsigned event = 0; event < AT_EVENT_NONE; event++)
        events |= (unsigned)at_rec_saw(record, causes[event]) << event;
    events |= (unsigned)(at_rec_class(record) == AT_CLASS_BRANCH) << AT_EVENT_BRANCH;
    return events | (unsigned)is_memory(record) << AT_EVENT_MEMORY;
}

static const char *branch_type(uint32_t flags, enum at_linkage linkage)
{
    bool conditional = flags & AT_FLAG_CONDITIONAL;
    if (flags & AT_FLAG_CALL)
        return conditional ? "COND_CALL" : "CALL";
    if (flags & AT_FLAG_RETURN)
        return conditional ? "COND_RET" : "RET";
    if (conditional)
        return "COND";
    return linkage == AT_LINKAGE_NEITHER ? "UNCOND" : "";
}

size_t at_spe_branch_stack(const struct at_record *record, struct at_branch_entry ret[AT_SPE_STACK])
{
    size_t count = 0;
    uint32_t flags = at_spe_flags(record);
    if (flags)
        ret[count++] = (struct at_branch_entry){
            .from = at_rec_address(record, AT_REC_PC),
            .to = at_rec_address(record, AT_REC_TARGET),
            .flags = flags,
            .cycles = (uint32_t)record->values[AT_REC_LATENCY],
            .predicted = !(flags & AT_FLAG_MISS),
            .type = branch_type(flags, at_pkt_linkage(at_rec_operation(record))),
        };
    uint64_t previous = at_rec_address(record, AT_REC_PREVIOUS_TARGET);
    if (previous)
        ret[count++] = (struct at_branch_entry){.to = previous, .type = ""};
    return count;
}
