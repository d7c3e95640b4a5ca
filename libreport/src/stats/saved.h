/* Reading the members of a saved report. */
#pragma once

#include <stdint.h>

struct json_t;

/* A whole number or a truth value; `otherwise` if the member is missing or anything else. */
uint64_t at_saved_count(const struct json_t *object, const char *name, uint64_t otherwise);

/* Counts above this are refused, since many readers of JSON cannot hold them. */
#define AT_LARGEST_SAVED_COUNT (1ULL << 53)
