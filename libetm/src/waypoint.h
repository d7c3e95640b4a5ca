/* The instructions for which a trace has an atom: branches, and a few that synchronise. */
#pragma once

#include "etm/engine.h"

struct at_waypoint {
    int32_t displacement;
    uint8_t ending; /* enum at_ending */
    bool conditional;
};

/* How a unit's configuration bears on the walk. */
enum at_walk_rule {
    AT_RULE_WAITS = 1 << 0, /* WFE and WFI are waypoints */
    AT_RULE_RETURN_STACK = 1 << 1,
    AT_RULE_CALL_EXCEPTIONS = 1 << 2, /* SVC, HVC and SMC make a Call exception at once */
    AT_RULE_RUNS = 1 << 3, /* not the unit's but the caller's: links say where runs end */
};

uint64_t at_walk_rules(const struct at_unit_config *config);

/* For A64. False for an instruction that takes no atom. */
bool at_decode_waypoint(uint32_t word, uint64_t rules, struct at_waypoint *ret);

/* Whether its atom may say "not taken". */
static inline bool at_waypoint_may_fall_through(struct at_waypoint waypoint)
{
    return waypoint.conditional || waypoint.ending == AT_ENDING_OTHER;
}

/* Whether an ETMv4 or ETE exception of that number can come straight after an SVC, HVC or SMC. */
bool at_exception_may_follow_call(uint64_t rules, uint32_t number);

/* Whether it can come after any other instruction. */
bool at_exception_needs_no_call(uint64_t rules, uint32_t number);
