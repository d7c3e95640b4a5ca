/*
 * A simulated ETMv4 or ETE trace unit, in three layers: single packets, which are written as told;
 * a tracer, which chooses packets for a path; and a formatter, which interleaves sources.
 * Each appends to its own `bytes`, which the caller may empty, and checks with at_buffer_check.
 */
#pragma once

#include "support/a64.h"
#include "support/buffer.h"

struct at_sim_etm_config {
    bool ete;
    bool context_ids, vmids; /* both 4 bytes wide; the VMID holds CONTEXTIDR_EL2 */
    bool timestamps, return_stack, branch_broadcast;
    uint32_t cycle_threshold; /* 0 turns cycle counts off */
};

struct at_sim_etm_registers {
    uint32_t trcconfigr, trcidr0, trcidr1, trcidr2, trcidr8, trcdevarch;
};

/* Of a unit that never speculates, and whose cycle counts commit nothing. */
struct at_sim_etm_registers at_sim_etm_registers(const struct at_sim_etm_config *config);

/* Packets. */

struct at_sim_etm_context {
    uint32_t context_id, vmid;
    uint8_t el;
    bool aarch32, secure;
};

/* The least that an address packet may send. It sends more when the address needs that. */
enum at_sim_address_form {
    AT_SIM_EXACT_MATCH,
    AT_SIM_ADDRESS_SHORT,
    AT_SIM_ADDRESS_MEDIUM, /* the short form, with its second byte */
    AT_SIM_ADDRESS_32,
    AT_SIM_ADDRESS_64,
    AT_SIM_ADDRESS_FORMS,
};

enum {
    AT_SIM_EXCEPTION_CALL = 2,
    AT_SIM_EXCEPTION_TRAP = 3,
    AT_SIM_EXCEPTION_BREAKPOINT = 6,
    AT_SIM_EXCEPTION_DATA_FAULT = 12,
    AT_SIM_EXCEPTION_IRQ = 14,
    AT_SIM_MOST_PACKET_ATOMS = 24,
};

/* Zero it and set `config`. Bit 0 of an address is set for T32. */
struct at_sim_etm {
    struct at_sim_etm_config config;
    struct at_buffer bytes;
    uint64_t history[3], timestamp;
    bool has_timestamp, aarch64;
};

void at_sim_etm_deinit(struct at_sim_etm *etm);

void at_sim_etm_async(struct at_sim_etm *etm);
void at_sim_etm_trace_info(struct at_sim_etm *etm);
void at_sim_etm_trace_on(struct at_sim_etm *etm);
void at_sim_etm_overflow(struct at_sim_etm *etm);
void at_sim_etm_exception_return(struct at_sim_etm *etm); /* ETMv4 only */

/* NULL says that the context is unchanged. */
void at_sim_etm_context(struct at_sim_etm *etm, const struct at_sim_etm_context *context);

void at_sim_etm_address(struct at_sim_etm *etm, uint64_t address, enum at_sim_address_form form);
void at_sim_etm_address_context(struct at_sim_etm *etm, uint64_t address,
                                enum at_sim_address_form form,
                                const struct at_sim_etm_context *context);
void at_sim_etm_source_address(struct at_sim_etm *etm, uint64_t address,
                               enum at_sim_address_form form); /* ETE only */

/* An address packet must follow: the preferred return, and with `is_target` a branch's target. */
void at_sim_etm_exception(struct at_sim_etm *etm, unsigned number, bool is_target);

/* Bit 0 is the oldest atom, and set for E. False when no one format holds these atoms. */
bool at_sim_etm_atom_packet(struct at_sim_etm *etm, uint64_t atoms, unsigned count);

/* Up to 64 atoms, in as many packets as they need. */
void at_sim_etm_atoms(struct at_sim_etm *etm, uint64_t atoms, unsigned count);

/* `cycles` may be NULL. */
void at_sim_etm_timestamp(struct at_sim_etm *etm, uint64_t ticks, const uint32_t *cycles);

/* `cycles` is at least the threshold, and less than 2^20 above it. */
void at_sim_etm_cycle_count(struct at_sim_etm *etm, uint32_t cycles);

/* The tracer. */

enum {
    AT_SIM_RETURN_STACK_DEPTH = 15
};

/* Zero it and set `etm.config`. It traces A64, and holds packets back until it is flushed. */
struct at_sim_tracer {
    struct at_sim_etm etm;
    bool source_addresses; /* ETE without the return stack: one stands for atoms N...NE */
    uint64_t *random;      /* if set, it varies the forms of packets */

    struct at_sim_etm_context context;
    uint64_t position; /* where the current range starts */
    bool synced;       /* clear it to make the next start open with a sync */
    bool owes_target;  /* of an indirect branch */
    bool may_pop;      /* and the return stack has that target */
    uint64_t atoms;
    unsigned atom_count, depth;
    uint64_t stack[AT_SIM_RETURN_STACK_DEPTH];
};

void at_sim_tracer_deinit(struct at_sim_tracer *tracer);

/* Whether an instruction takes an atom, with the registers of at_sim_etm_registers. */
bool at_sim_is_waypoint(enum at_a64_class type);

/* Trace comes on, at first or after anything untraced. */
void at_sim_tracer_start(struct at_sim_tracer *tracer, uint64_t address,
                         const struct at_sim_etm_context *context);

/* Everything up to a waypoint has run, and `next` runs next. Only a condition can be untaken. */
void at_sim_tracer_waypoint(struct at_sim_tracer *tracer, enum at_a64_class type, uint64_t address,
                            bool taken, uint64_t next);

/* Everything before `preferred_return` has run. Follow it with a start or with an entry. */
void at_sim_tracer_exception(struct at_sim_tracer *tracer, unsigned number,
                             uint64_t preferred_return);

/* Goes on at a vector, or after an ERET's waypoint, with no gap. NULL keeps the context. */
void at_sim_tracer_enter(struct at_sim_tracer *tracer, uint64_t address,
                         const struct at_sim_etm_context *context);

/* These belong between ranges: after a start, an entry or a waypoint. */
void at_sim_tracer_sync(struct at_sim_tracer *tracer);
void at_sim_tracer_overflow(struct at_sim_tracer *tracer); /* a start must follow */
void at_sim_tracer_cycles(struct at_sim_tracer *tracer, uint32_t cycles);

/* It dates what came before it. */
void at_sim_tracer_timestamp(struct at_sim_tracer *tracer, uint64_t ticks);

void at_sim_tracer_flush(struct at_sim_tracer *tracer);

/* The formatter. */

enum at_sim_framing {
    AT_SIM_FRAMES_MEMORY,
    AT_SIM_FRAMES_TPIU,      /* with full syncs */
    AT_SIM_FRAMES_TPIU_HALF, /* and half syncs too */
    AT_SIM_FRAMES_DSTREAM,
    AT_SIM_FRAMES_RAW, /* one source, as it is */
    AT_SIM_FRAMINGS,
};

/* Zero it and set `framing`. */
struct at_sim_formatter {
    enum at_sim_framing framing;
    struct at_buffer bytes;
    uint8_t frame[16], used, id;
    uint64_t frames, written;
};

void at_sim_formatter_deinit(struct at_sim_formatter *formatter);

void at_sim_formatter_put(struct at_sim_formatter *formatter, uint8_t id, struct at_span data);

/* Pads the last frame. What follows can be read by itself. */
void at_sim_formatter_flush(struct at_sim_formatter *formatter);

/* The frame of syncs that a driver writes where trace was lost. */
void at_sim_formatter_barrier(struct at_sim_formatter *formatter);
