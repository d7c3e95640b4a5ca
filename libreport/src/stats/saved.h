/* Reading the members of a saved report. */
#pragma once

#include "report/sampling.h"
#include "support/error.h"
#include "support/strings.h"

struct json_t;

/* A whole number or a truth value; `otherwise` if the member is missing or anything else. */
uint64_t at_saved_count(const struct json_t *object, const char *name, uint64_t otherwise);

/* Of a row or a total, as if its samples had one interval. */
struct at_sampling at_saved_sampling(const struct json_t *row);

/* Interns a string. It is NULL if the member is missing or null. */
AT_MUST_USE struct at_error *at_saved_text(struct at_strings *strings, const struct json_t *object,
                                           const char *name, const char **ret);

/* The message of the report's first warning with this code, or NULL. */
const char *at_saved_warning(const struct json_t *report, const char *code);

/* Counts above this are refused, since many readers of JSON cannot hold them. */
#define AT_LARGEST_SAVED_COUNT (1ULL << 53)
