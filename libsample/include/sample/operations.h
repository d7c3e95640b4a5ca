/* What a profile counts of every retired operation that was sampled. */
#pragma once

#include "support/base.h"

/* Those that nearly every operation adds to come first, so that they share cache lines. */
enum at_operation_measure {
    AT_OPERATIONS,
    AT_BRANCHES,
    AT_BRANCH_MISSES,
    /* Each latency is in cycles, and is followed by the number of operations that had one. */
    AT_LATENCY,
    AT_LATENCY_SAMPLES,
    AT_ISSUE_LATENCY,
    AT_ISSUE_SAMPLES,
    AT_TRANSLATION_LATENCY,
    AT_TRANSLATION_SAMPLES,
    AT_SATURATED, /* operations whose total latency was at least what the counter holds */

    AT_L1_MISSES,
    AT_LLC_MISSES,
    AT_TLB_MISSES,
    AT_MISSED_ACCESSES, /* operations with any of those three */
    AT_MISS_LATENCY,    /* of those, from issue to completion */

    AT_SCALABLE_OPERATIONS, /* SVE and SME, which alone have predicates */
    AT_PARTIAL_PREDICATES,
    AT_EMPTY_PREDICATES,
    AT_OPERATION_MEASURES,
};

struct at_operation_measures {
    uint64_t of[AT_OPERATION_MEASURES];
};

static inline void at_operation_measures_add(struct at_operation_measures *sum,
                                             const struct at_operation_measures *part)
{
    for (enum at_operation_measure measure = 0; measure < AT_OPERATION_MEASURES; measure++)
        sum->of[measure] += part->of[measure];
}

/* Each kind of store comes directly after its load. */
enum at_operation_type {
    AT_OPERATION_UNKNOWN,
    AT_OPERATION_BRANCH,
    AT_OPERATION_LOAD,
    AT_OPERATION_STORE,
    AT_OPERATION_ATOMIC_LOAD, /* or exclusive */
    AT_OPERATION_ATOMIC_STORE,
    AT_OPERATION_SIMD_LOAD, /* of a SIMD or floating-point register */
    AT_OPERATION_SIMD_STORE,
    AT_OPERATION_SVE_LOAD, /* or SME, which a record does not tell apart */
    AT_OPERATION_SVE_STORE,
    AT_OPERATION_SVE,
    AT_OPERATION_SME,
    AT_OPERATION_SIMD,
    AT_OPERATION_FLOAT,
    AT_OPERATION_OTHER,
    AT_OPERATION_TYPES,
};

struct at_key;

/* Sets the dimensions of an operation, and leaves the others alone. */
void at_operation_fill_key(enum at_operation_type type, struct at_key *key);
