/* Passing over ranges that come before the tail of a listing, without making their samples. */
#pragma once

#include "core/locator.h"
#include "etm/synthesis.h"

/*
 * Takes some runs that follow one another, all but the last range, which the cursor must take next.
 * The account and the stacks end up as if each range had given its samples. `locator` is the
 * calling thread's.
 */
AT_MUST_USE struct at_error *at_lane_cursor_skip(struct at_lane_cursor *cursor,
                                                 struct at_synthesis *synthesis,
                                                 struct at_locator *locator,
                                                 const struct at_etm_event *runs, size_t count);
