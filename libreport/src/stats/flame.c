#include "stats/flame.h"

#include "sample/stream.h"

enum {
    FINEST_SHARE = 5000, /* a page leaves out the stacks that cost less than one part in so many */
};

void at_flame_deinit(struct at_flame *flame)
{
    at_map_deinit(&flame->nodes);
    at_strings_deinit(&flame->names);
}

struct at_error *at_flame_push(struct at_flame *flame, const char *name, uint64_t *id)
{
    name = name && *name ? name : "[unknown]";
    struct at_flame_key key = {*id, at_strings_intern(&flame->names, name, strlen(name))};
    struct at_flame_node *node = key.name ? at_map_get(&flame->nodes, &key) : NULL;
    AT_TRY_ALLOC(node);
    node->depth = *id ? at_flame_node(flame, *id)->depth + 1 : 1;
    *id = at_map_index(&flame->nodes, node) + 1;
    return NULL;
}

static struct at_error *push_root(struct at_flame *flame, const struct at_call_root *root,
                                  uint64_t *id)
{
    AT_TRY(at_flame_push(flame, root->who.comm, id));
    return root->is_cut ? at_flame_push(flame, AT_CUT_LABEL, id) : NULL;
}

/* Each folded line spells out its whole stack, so the frames beyond a depth become one. */
static struct at_error *push_call(struct at_flame *flame, const char *label, uint64_t *id)
{
    size_t depth = at_flame_node(flame, *id)->depth;
    if (depth > AT_LARGEST_STACK)
        return NULL;
    return at_flame_push(flame, depth < AT_LARGEST_STACK ? label : "[deeper]", id);
}

struct at_error *at_flame_add_calls(struct at_flame *flame, const struct at_call_tree *tree,
                                    const struct at_filter *filter)
{
    AT_AUTO_FREE uint64_t *ids = calloc(tree->nodes.count + 1, sizeof(*ids));
    AT_TRY_ALLOC(ids);
    for (uint64_t i = 1; i <= tree->nodes.count; i++) {
        const struct at_call_node *call = at_call_tree_node(tree, i);
        ids[i] = ids[call->key.caller];
        if (!call->key.caller)
            AT_TRY(push_root(flame, at_call_tree_root(tree, call), &ids[i]));
        AT_TRY(push_call(flame, call->key.function->label, &ids[i]));
        if (!at_filter_keeps_function(filter, call->key.function))
            continue;
        struct at_flame_node *node = at_flame_node(flame, ids[i]);
        node->weight += call->self.instructions;
        node->time += call->self.time;
    }
    return NULL;
}

/* A stack with all those on top of it. Row 0 is the root, which holds everything. */
struct frame_row {
    uint64_t id, caller;
    const char *name;
    uint64_t weight, time;
};

static void add_up(const struct at_flame *flame, struct frame_row *rows)
{
    rows[0] = (struct frame_row){.caller = UINT32_MAX, .name = "all"};
    for (uint64_t id = flame->nodes.count; id; id--) {
        const struct at_flame_node *node = at_flame_node(flame, id);
        struct frame_row *row = &rows[id];
        *row = (struct frame_row){id, node->key.below, node->key.name, row->weight + node->weight,
                                  row->time + node->time};
        rows[row->caller].weight += row->weight;
        rows[row->caller].time += row->time;
    }
}

struct at_error *at_flame_write(const struct at_flame *flame, struct at_writer *writer,
                                const struct at_column *time)
{
    AT_AUTO_FREE struct frame_row *rows = calloc(flame->nodes.count + 1, sizeof(*rows));
    AT_TRY_ALLOC(rows);
    add_up(flame, rows);
    size_t kept = 0, narrow = 0;
    for (size_t i = 0; i <= flame->nodes.count; i++) {
        if (rows[i].weight > rows->weight / FINEST_SHARE ||
            rows[i].time > rows->time / FINEST_SHARE)
            rows[kept++] = rows[i];
        else
            narrow += rows[i].weight || rows[i].time;
    }
    struct at_columns columns = {0};
    at_columns_bind(
        &columns,
        AT_COLUMNS({"id", "id", AT_MEMBER(COUNT, struct frame_row, id), .is_key = true},
                   {"caller", "caller", AT_MEMBER(COUNT, struct frame_row, caller), .is_key = true},
                   {"name", "name", AT_MEMBER(TEXT, struct frame_row, name), .is_key = true},
                   {"instructions", "instructions", AT_LOOK_COUNT,
                    AT_MEMBER(COUNT, struct frame_row, weight)}),
        (struct at_binding){0});
    if (time)
        at_columns_add(&columns, (struct at_column){time->name, time->title, time->look,
                                                    AT_MEMBER(COUNT, struct frame_row, time)});
    at_write(writer,
             &(struct at_section){AT_SHAPE_FLAME, .title = "Flame graph", .only = AT_FOR_PAGES,
                                  .columns = columns.items, .rows = rows, .count = kept,
                                  .stride = sizeof(*rows), .folded = narrow});
    return NULL;
}
