/*
 * Models of a branch predictor. ETM records no predictions, so its path is replayed through one.
 * They show which branches are hard to predict; they are not any real core's.
 */
#pragma once

#include "sample/branch.h"
#include "support/error.h"

enum at_predictor_type {
    AT_PREDICTOR_NONE,
    AT_PREDICTOR_GSHARE,
    AT_PREDICTOR_TAGE,
    AT_PREDICTOR_TYPES,
};

/* NULL, "gshare", "tage" */
extern const char *const at_predictor_names[AT_PREDICTOR_TYPES];

struct at_outcome {
    uint64_t address, next; /* of the branch, and of the instruction after it */
    uint64_t target;        /* 0 when unknown, and then only the direction is judged */
    enum at_kind kind;
    bool conditional; /* in AArch32, any kind may be */
    bool taken;
};

struct at_predictor;

AT_MUST_USE struct at_error *at_predictor_create(enum at_predictor_type type,
                                                 struct at_predictor **ret);
void at_predictor_destroy(struct at_predictor *predictor);
AT_DEFINE_AUTO(struct at_predictor, at_predictor_destroy)

/* Predicts a branch, then learns from it. Returns whether the prediction was wrong. */
bool at_predictor_step(struct at_predictor *predictor, const struct at_outcome *outcome);

/* Where it expects the next return to go, or 0 if it knows of no open call. */
uint64_t at_predictor_return_address(const struct at_predictor *predictor);

/*
 * Part of the path is unknown. The return stack is emptied, and a return that finds it empty is
 * not called a miss, since its call was never seen.
 */
void at_predictor_gap(struct at_predictor *predictor);
