/* The words for the types of operation. */
#include "sample/dimension.h"
#include "sample/operations.h"

/* The first word is the one that `decode` gives. */
static const struct {
    const char *op, *variant;
} names[AT_OPERATION_TYPES] = {
    [AT_OPERATION_BRANCH] = {"branch", NULL},
    [AT_OPERATION_LOAD] = {"load", NULL},
    [AT_OPERATION_STORE] = {"store", NULL},
    [AT_OPERATION_ATOMIC_LOAD] = {"load", "atomic"},
    [AT_OPERATION_ATOMIC_STORE] = {"store", "atomic"},
    [AT_OPERATION_SIMD_LOAD] = {"load", "simd"},
    [AT_OPERATION_SIMD_STORE] = {"store", "simd"},
    [AT_OPERATION_SVE_LOAD] = {"load", "sve"},
    [AT_OPERATION_SVE_STORE] = {"store", "sve"},
    [AT_OPERATION_SVE] = {"other", "sve"},
    [AT_OPERATION_SME] = {"other", "sme"},
    [AT_OPERATION_SIMD] = {"other", "simd"},
    [AT_OPERATION_FLOAT] = {"other", "float"},
    [AT_OPERATION_OTHER] = {"other", NULL},
};

void at_operation_fill_key(enum at_operation_type type, struct at_key *key)
{
    key->op = names[type].op;
    key->op_variant = names[type].variant;
}
