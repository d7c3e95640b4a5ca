/* What a saved report says of its captures. */
#pragma once

#include "report/stats.h"

struct json_t;

/* The bytes and the warnings, which a report has only for all of its runs together. */
AT_MUST_USE struct at_error *at_saved_health_read(struct at_stats *stats,
                                                  const struct json_t *report);

/* Sets `cut_off` and `lost_share` from one of the report's runs, or if that is NULL, from all. */
void at_saved_loss_read(struct at_stats *stats, const struct json_t *report,
                        const struct json_t *run);
