#include "etm/unit.h"

const char *const at_protocol_names[AT_PROTOCOLS] = {
    NULL, "etmv4", "ete", "etmv3", "ptm", "stm", "itm",
};

const char *const at_architecture_names[AT_ARCHITECTURES] = {
    "armv9-a", "armv8.3-a", "armv8-a", "armv7-a", "armv8-r",
    "armv7-r", "armv8.1-m", "armv8-m", "armv7-m",
};

const char *const at_register_names[AT_REGISTERS] = {
    "trcconfigr", "trcidr0", "trcidr1", "trcidr2", "trcidr8",
    "trcdevarch", "etmcr",   "etmidr",  "etmccer", "stmtcsr",
};

const char *at_protocol_title(enum at_protocol protocol)
{
    static const char *const titles[AT_PROTOCOLS] = {
        "unknown", "ETMv4", "ETE", "ETMv3", "PTM", "STM", "ITM",
    };
    return titles[protocol];
}

struct at_unit_config at_unit_common(enum at_protocol protocol)
{
    /* TRCIDR2 gives the sizes of a context: 4 bytes of context id, and 1 or 4 of VMID. */
    static const struct at_unit_config configs[AT_PROTOCOLS] = {
        [AT_PROTOCOL_ETMV4].registers = {0x841, 0x28000ea1, 0x4100f403, 0x488},
        [AT_PROTOCOL_ETE].registers = {0x841, 0x28000ea1, 0x4100fff0, 0x1088, 0, 0x47705a13},
        [AT_PROTOCOL_ETMV3] = {.architecture = AT_ARCH_V7_A,
                               .registers = {[AT_ETMCR] = 0x1000c000, 0x410cf250, 0x344008f2}},
        [AT_PROTOCOL_PTM] = {.architecture = AT_ARCH_V7_A,
                             .registers = {[AT_ETMCR] = 0x1000c000, 0x411cf312, 0x34c01ac2}},
    };
    struct at_unit_config config = configs[protocol];
    config.protocol = protocol;
    return config;
}

bool at_unit_has_register(enum at_protocol protocol, enum at_register which)
{
    if (at_protocol_is_v4(protocol))
        return which <= (protocol == AT_PROTOCOL_ETE ? AT_TRCDEVARCH : AT_TRCIDR8);
    if (at_protocol_has_instructions(protocol))
        return which >= AT_ETMCR && which <= AT_ETMCCER;
    return protocol == AT_PROTOCOL_STM && which == AT_STMTCSR;
}

unsigned at_unit_version(const struct at_unit_config *config)
{
    if (config->protocol == AT_PROTOCOL_ETE)
        return 0x50 | (config->registers[AT_TRCDEVARCH] >> 16 & 15);
    return 0x40 | (config->registers[AT_TRCIDR1] >> 4 & 15);
}

bool at_unit_has_timestamps(const struct at_unit_config *config)
{
    return at_protocol_is_v4(config->protocol) ? config->registers[AT_TRCCONFIGR] >> 11 & 1
                                               : config->registers[AT_ETMCR] >> 28 & 1;
}

bool at_unit_has_gray_timestamps(const struct at_unit_config *config)
{
    const uint32_t natural_binary = 1U << 28;
    /* No unit that has timestamps reads 0 here, so that is a register which was not recorded. */
    uint32_t features = config->registers[AT_ETMCCER];
    return at_unit_has_register(config->protocol, AT_ETMCCER) && features &&
           !(features & natural_binary);
}

bool at_unit_counts_cycles(const struct at_unit_config *config)
{
    return at_protocol_is_v4(config->protocol) ? config->registers[AT_TRCCONFIGR] >> 4 & 1
                                               : config->registers[AT_ETMCR] >> 12 & 1;
}

enum at_thread_field at_unit_thread_field(const struct at_unit_config *config)
{
    if (!at_protocol_is_v4(config->protocol))
        return config->registers[AT_ETMCR] >> 14 & 3 ? AT_THREAD_IN_CONTEXT_ID : AT_THREAD_NOWHERE;
    uint32_t options = config->registers[AT_TRCCONFIGR];
    bool context_id = options >> 6 & 1, vmid = options >> 7 & 1, vmid_is_el2 = options >> 15 & 1;
    /* A VMID of one or two bytes is a real one: it cannot hold CONTEXTIDR_EL2. */
    bool wide_vmid = (config->registers[AT_TRCIDR2] >> 10 & 31) == 4;
    if (vmid_is_el2 || (vmid && (wide_vmid || !context_id)))
        return AT_THREAD_IN_VMID;
    return context_id ? AT_THREAD_IN_CONTEXT_ID : AT_THREAD_NOWHERE;
}
