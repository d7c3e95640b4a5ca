/* What a decoder must know of the hardware that wrote a trace. */
#pragma once

#include "support/base.h"

enum at_protocol {
    AT_PROTOCOL_UNKNOWN,
    AT_PROTOCOL_ETMV4,
    AT_PROTOCOL_ETE,
    AT_PROTOCOL_ETMV3,
    AT_PROTOCOL_PTM,
    AT_PROTOCOL_STM,
    AT_PROTOCOL_ITM,
    AT_PROTOCOLS,
};

/* It decides which instructions are branches. */
enum at_architecture {
    AT_ARCH_LATEST, /* Armv8.4-A and on */
    AT_ARCH_V8_3_A,
    AT_ARCH_V8_A,
    AT_ARCH_V7_A,
    AT_ARCH_V8_R,
    AT_ARCH_V7_R,
    AT_ARCH_V8_1_M,
    AT_ARCH_V8_M,
    AT_ARCH_V7_M,
    AT_ARCHITECTURES,
};

enum at_register {
    AT_TRCCONFIGR,
    AT_TRCIDR0,
    AT_TRCIDR1,
    AT_TRCIDR2,
    AT_TRCIDR8,
    AT_TRCDEVARCH,
    AT_ETMCR,
    AT_ETMIDR,
    AT_ETMCCER,
    AT_STMTCSR,
    AT_REGISTERS,
};

enum {
    AT_TRACE_IDS = 128,
    AT_LAST_TRACE_ID = 0x6f, /* 0 is padding, and those above are reserved */
};

/* Options of ETMv4 and ETE that change how their trace is read. */
#define AT_TRCCONFIGR_RETURN_STACK (1U << 12)
#define AT_TRCIDR0_CYCLES_LACK_COMMITS (1U << 29)
#define AT_TRCIDR2_WAITS_ARE_BRANCHES (1U << 31)

struct at_unit_config {
    enum at_protocol protocol;
    enum at_architecture architecture;
    uint32_t registers[AT_REGISTERS];
};

/* In lower case, as YAML has them: "etmv4", "armv8.3-a", "trcidr0". NULL for UNKNOWN. */
extern const char *const at_protocol_names[AT_PROTOCOLS];
extern const char *const at_architecture_names[AT_ARCHITECTURES];
extern const char *const at_register_names[AT_REGISTERS];

/* As Arm spells it: "ETMv4". */
const char *at_protocol_title(enum at_protocol protocol);

/* The most common hardware of a protocol, tracing instructions with thread ids and timestamps. */
struct at_unit_config at_unit_common(enum at_protocol protocol);

bool at_unit_has_register(enum at_protocol protocol, enum at_register which);

static inline bool at_protocol_is_v4(enum at_protocol protocol)
{
    return protocol == AT_PROTOCOL_ETMV4 || protocol == AT_PROTOCOL_ETE;
}

static inline bool at_protocol_has_instructions(enum at_protocol protocol)
{
    return protocol >= AT_PROTOCOL_ETMV4 && protocol <= AT_PROTOCOL_PTM;
}

/* Of ETMv4 or ETE: 0x43 is ETMv4.3, and ETE counts from 0x50. */
unsigned at_unit_version(const struct at_unit_config *config);

bool at_unit_has_timestamps(const struct at_unit_config *config);
/* Early PTMs, such as the Cortex-A9's, send their timestamps in Gray code. */
bool at_unit_has_gray_timestamps(const struct at_unit_config *config);
bool at_unit_counts_cycles(const struct at_unit_config *config);

/* Where Linux puts the running thread's id, with this configuration. */
enum at_thread_field {
    AT_THREAD_NOWHERE,
    AT_THREAD_IN_CONTEXT_ID,
    AT_THREAD_IN_VMID,
};

enum at_thread_field at_unit_thread_field(const struct at_unit_config *config);
