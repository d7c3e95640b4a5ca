#include "predictor.h"

static bool misses_direction(struct at_sim_predictor *predictor, uint64_t address, bool taken)
{
    /* The history goes in the index's high bits, so that neighbouring branches share no counter. */
    uint64_t history = (uint64_t)predictor->history * (AT_SIM_COUNTERS >> AT_SIM_HISTORY_BITS);
    int8_t *counter = &predictor->counters[(address / 4 ^ history) % AT_SIM_COUNTERS];
    bool missed = (*counter >= 0) != taken;
    *counter = (int8_t)(taken ? AT_MIN(*counter + 1, 1) : AT_MAX(*counter - 1, -2));
    predictor->history = predictor->history << 1 | taken;
    return missed;
}

static bool misses_target(struct at_sim_predictor *predictor, uint64_t address, uint64_t next)
{
    uint64_t *target = &predictor->targets[address / 4 % AT_SIM_TARGETS];
    bool missed = *target != next;
    *target = next;
    return missed;
}

bool at_sim_mispredicts(struct at_sim_predictor *predictor, enum at_a64_class type,
                        uint64_t address, uint64_t next)
{
    if (type == AT_A64_CALL || type == AT_A64_INDIRECT_CALL)
        predictor->returns[predictor->depth++ % AT_SIM_RETURNS] = address + 4;
    switch (type) {
    case AT_A64_CONDITIONAL:
        return misses_direction(predictor, address, next != address + 4);
    case AT_A64_INDIRECT_JUMP:
    case AT_A64_INDIRECT_CALL:
        return misses_target(predictor, address, next);
    case AT_A64_RETURN:
        return predictor->returns[--predictor->depth % AT_SIM_RETURNS] != next;
    default:
        return false;
    }
}
