#include "sim/etm.h"
#include "support/random.h"

enum {
    MOST_HELD_ATOMS = 48
};

void at_sim_tracer_deinit(struct at_sim_tracer *tracer)
{
    at_sim_etm_deinit(&tracer->etm);
}

bool at_sim_is_waypoint(enum at_a64_class type)
{
    return at_a64_is_branch(type) || type == AT_A64_ISB || type == AT_A64_TSTART;
}

static bool one_in(struct at_sim_tracer *tracer, uint64_t count)
{
    return tracer->random && !at_random_below(tracer->random, count);
}

static enum at_sim_address_form choose_form(struct at_sim_tracer *tracer)
{
    if (!one_in(tracer, 4))
        return AT_SIM_EXACT_MATCH;
    return (enum at_sim_address_form)at_random_below(tracer->random, AT_SIM_ADDRESS_FORMS);
}

static void send_atoms(struct at_sim_tracer *tracer)
{
    at_sim_etm_atoms(&tracer->etm, tracer->atoms, tracer->atom_count);
    tracer->atoms = tracer->atom_count = 0;
}

static void send_position(struct at_sim_tracer *tracer)
{
    send_atoms(tracer);
    at_sim_etm_address(&tracer->etm, tracer->position, choose_form(tracer));
    tracer->owes_target = tracer->may_pop = false;
}

void at_sim_tracer_flush(struct at_sim_tracer *tracer)
{
    if (tracer->owes_target)
        send_position(tracer);
    send_atoms(tracer);
}

/* A decoder pops its return stack only if an atom or an exception comes before any address. */
static void settle_target(struct at_sim_tracer *tracer)
{
    if (tracer->may_pop) {
        tracer->depth--;
        tracer->owes_target = tracer->may_pop = false;
    } else if (tracer->owes_target) {
        send_position(tracer);
    }
}

static void send_position_and_context(struct at_sim_tracer *tracer)
{
    if (one_in(tracer, 2)) {
        at_sim_etm_context(&tracer->etm, &tracer->context);
        send_position(tracer);
    } else {
        at_sim_etm_address_context(&tracer->etm, tracer->position, choose_form(tracer),
                                   &tracer->context);
    }
}

static void send_sync(struct at_sim_tracer *tracer)
{
    at_sim_etm_async(&tracer->etm);
    at_sim_etm_trace_info(&tracer->etm);
    tracer->synced = true;
    tracer->depth = 0;
}

void at_sim_tracer_start(struct at_sim_tracer *tracer, uint64_t address,
                         const struct at_sim_etm_context *context)
{
    at_sim_tracer_flush(tracer);
    if (!tracer->synced)
        send_sync(tracer);
    at_sim_etm_trace_on(&tracer->etm);
    tracer->depth = 0;
    at_sim_tracer_enter(tracer, address, context);
}

void at_sim_tracer_enter(struct at_sim_tracer *tracer, uint64_t address,
                         const struct at_sim_etm_context *context)
{
    send_atoms(tracer);
    tracer->position = address;
    tracer->owes_target = tracer->may_pop = false;
    if (context) {
        tracer->context = *context;
        send_position_and_context(tracer);
    } else {
        send_position(tracer);
    }
}

static void push_return(struct at_sim_tracer *tracer, uint64_t address)
{
    if (tracer->depth == AT_COUNT(tracer->stack))
        memmove(tracer->stack, tracer->stack + 1, --tracer->depth * sizeof(*tracer->stack));
    tracer->stack[tracer->depth++] = address;
}

/* Replaces the untaken atoms that were held last, and this taken one. */
static bool send_source_address(struct at_sim_tracer *tracer, uint64_t address)
{
    unsigned kept = tracer->atoms ? 64 - (unsigned)__builtin_clzll(tracer->atoms) : 0;
    if (!tracer->source_addresses || kept == tracer->atom_count)
        return false;
    tracer->atom_count = kept;
    send_atoms(tracer);
    at_sim_etm_source_address(&tracer->etm, address, choose_form(tracer));
    return true;
}

void at_sim_tracer_waypoint(struct at_sim_tracer *tracer, enum at_a64_class type, uint64_t address,
                            bool taken, uint64_t next)
{
    const struct at_sim_etm_config *config = &tracer->etm.config;
    bool branched = taken && at_a64_is_branch(type);
    settle_target(tracer);
    if (!branched || !send_source_address(tracer, address))
        tracer->atoms |= (uint64_t)taken << tracer->atom_count++;
    if (tracer->atom_count == MOST_HELD_ATOMS || one_in(tracer, 16))
        send_atoms(tracer);
    tracer->position = next;
    if (!branched)
        return;

    tracer->owes_target = !at_a64_is_direct(type) || config->branch_broadcast;
    if (config->return_stack && (type == AT_A64_CALL || type == AT_A64_INDIRECT_CALL))
        push_return(tracer, address + 4);
    if (type == AT_A64_RETURN || type == AT_A64_INDIRECT_JUMP)
        tracer->may_pop = tracer->depth && tracer->stack[tracer->depth - 1] == next;
    if (type == AT_A64_EXCEPTION_RETURN && !config->ete) {
        send_atoms(tracer);
        at_sim_etm_exception_return(&tracer->etm);
    }
}

void at_sim_tracer_exception(struct at_sim_tracer *tracer, unsigned number,
                             uint64_t preferred_return)
{
    bool is_target = tracer->owes_target && preferred_return == tracer->position &&
                     !tracer->etm.config.return_stack;
    if (!is_target)
        settle_target(tracer);
    send_atoms(tracer);
    at_sim_etm_exception(&tracer->etm, number, is_target);
    tracer->position = preferred_return;
    send_position(tracer);
}

void at_sim_tracer_sync(struct at_sim_tracer *tracer)
{
    at_sim_tracer_flush(tracer);
    send_sync(tracer);
    send_position_and_context(tracer);
}

void at_sim_tracer_overflow(struct at_sim_tracer *tracer)
{
    at_sim_tracer_flush(tracer);
    at_sim_etm_overflow(&tracer->etm);
    tracer->synced = false;
}

void at_sim_tracer_cycles(struct at_sim_tracer *tracer, uint32_t cycles)
{
    send_atoms(tracer);
    at_sim_etm_cycle_count(&tracer->etm, cycles);
}

void at_sim_tracer_timestamp(struct at_sim_tracer *tracer, uint64_t ticks)
{
    send_atoms(tracer);
    at_sim_etm_timestamp(&tracer->etm, ticks, NULL);
}
