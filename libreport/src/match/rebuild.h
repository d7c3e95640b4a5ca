/* Matches an old and a new build of one binary by their outlines. */
#pragma once

#include "match/model.h"

struct at_rebuild;

/* The builds must outlive it. */
AT_MUST_USE struct at_error *at_rebuild_create(const struct at_model_build *old,
                                               const struct at_model_build *new,
                                               struct at_rebuild **ret);
void at_rebuild_destroy(struct at_rebuild *rebuild);
AT_DEFINE_AUTO(struct at_rebuild, at_rebuild_destroy)

struct at_code_placement at_rebuild_place(const struct at_rebuild *rebuild, enum at_side side,
                                          uint64_t address);
