/* Stacks of names with their weights, as folded stacks and flame graphs show them. */
#pragma once

#include "report/writer.h"
#include "sample/call_tree.h"

/* A stack is a name on top of a shorter stack. Its id is its index plus one; 0 is no stack. */
struct at_flame_node {
    struct at_flame_key {
        uint64_t below;
        const char *name;
    } key;
    uint64_t weight; /* its own records or instructions */
    uint64_t time;
    size_t depth;
};

struct at_flame {
    struct at_map nodes;
    struct at_strings names;
};

#define AT_FLAME_INIT                                                                              \
    ((struct at_flame){.nodes = AT_MAP_INIT(struct at_flame_key, struct at_flame_node)})

void at_flame_deinit(struct at_flame *flame);

static inline struct at_flame_node *at_flame_node(const struct at_flame *flame, uint64_t id)
{
    return at_map_at(&flame->nodes, id - 1);
}

/* Changes `*id` to that of the stack with one more name, which is "[unknown]" for NULL. */
AT_MUST_USE struct at_error *at_flame_push(struct at_flame *flame, const char *name, uint64_t *id);

/* Adds each stack under its command. Only the code that the filter keeps has weight. */
AT_MUST_USE struct at_error *at_flame_add_calls(struct at_flame *flame,
                                                const struct at_call_tree *tree,
                                                const struct at_filter *filter);

/* Writes the section that a page draws. `time` is the column of the times, or NULL. */
AT_MUST_USE struct at_error *at_flame_write(const struct at_flame *flame, struct at_writer *writer,
                                            const struct at_column *time);
