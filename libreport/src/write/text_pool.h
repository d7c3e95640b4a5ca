/* Distinct texts, numbered in the order in which they first came. A zeroed one is empty. */
#pragma once

#include "support/strings.h"

struct at_pooled_text {
    const char *text;
};

struct at_text_pool {
    struct at_strings strings;
    struct at_map texts; /* of struct at_pooled_text */
};

static inline void at_text_pool_deinit(struct at_text_pool *pool)
{
    at_map_deinit(&pool->texts);
    at_strings_deinit(&pool->strings);
}

/* False without memory. */
static inline bool at_text_pool_add(struct at_text_pool *pool, const char *text, size_t *ret_number)
{
    if (!pool->texts.key_size)
        pool->texts = AT_MAP_INIT(const char *, struct at_pooled_text);
    const char *interned = at_strings_intern(&pool->strings, text, strlen(text));
    const struct at_pooled_text *entry = interned ? at_map_get(&pool->texts, &interned) : NULL;
    *ret_number = entry ? at_map_index(&pool->texts, entry) : 0;
    return entry;
}
