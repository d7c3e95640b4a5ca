#include "sample/call_tree.h"

#include <inttypes.h>

/*
 * A frame's mark holds the id of its node, and above that the id of the node that was called. They
 * differ after a jump into the middle of another function.
 */
enum {
    CALLED_SHIFT = 32
};

static struct at_error *find_root(struct at_call_tree *tree, const struct at_call_event *event,
                                  uint32_t *ret)
{
    const struct at_who *who = &event->thread->who;
    struct at_call_root key = {{.comm = tree->dimensions & AT_DIM(COMM) ? who->comm : NULL,
                                .cpu = AT_NONE,
                                .pid = tree->dimensions & AT_DIM(PID) ? who->pid : AT_NONE,
                                .tid = tree->dimensions & AT_DIM(TID) ? who->tid : AT_NONE,
                                .el = AT_NONE},
                               event->is_cut};
    const struct at_call_root *root = at_map_get(&tree->roots, &key);
    AT_TRY_ALLOC(root);
    *ret = (uint32_t)at_map_index(&tree->roots, root);
    return NULL;
}

/* Stands for the part of some code without a name that calls of one address run. */
struct entered_code {
    struct at_callee callee;
    const struct at_callee *code;
};

struct entry {
    struct entry_key {
        const struct at_callee *code;
        uint64_t address;
    } key;
    const struct entered_code *entered;
};

static struct at_error *find_entry(struct at_call_tree *tree, struct entry_key key,
                                   const struct at_callee **ret)
{
    struct entry *entry = at_map_get(&tree->entries, &key);
    AT_TRY_ALLOC(entry);
    if (!entry->entered) {
        struct entered_code *entered = at_arena_alloc(&tree->arena, sizeof(*entered));
        const char *address = at_arena_printf(&tree->arena, "0x%" PRIx64, key.address);
        AT_TRY_ALLOC(entered && address);
        *entered = (struct entered_code){*key.code, key.code};
        entered->callee.entry = address;
        entered->callee.label = at_arena_printf(&tree->arena, "%s %s", key.code->label, address);
        AT_TRY_ALLOC(entered->callee.label);
        entry->entered = entered;
    }
    *ret = &entry->entered->callee;
    return NULL;
}

/*
 * Code without a name goes by its entry. Unwind information gives that, as an address in the file.
 * Without any, only a call does, so frames that were open already stay together.
 */
static struct at_error *identify(struct at_call_tree *tree, const struct at_call_event *event,
                                 const struct at_callee **ret)
{
    const struct at_callee *code = *ret = event->function;
    if (AT_LIKELY(code->site.function) || code->is_exception)
        return NULL;
    if (code->site.address != AT_NO_ADDRESS)
        return find_entry(tree, (struct entry_key){code, code->site.address}, ret);
    if (event->is_call)
        return find_entry(tree, (struct entry_key){code, event->address}, ret);
    uint32_t earlier = (uint32_t)*event->mark;
    const struct at_callee *resumed =
        earlier ? at_call_tree_node(tree, earlier)->key.function : NULL;
    if (resumed && resumed->entry && ((const struct entered_code *)resumed)->code == code)
        *ret = resumed;
    return NULL;
}

static struct at_error *enter(struct at_call_tree *tree, const struct at_call_event *event)
{
    struct at_call_node_key key = {.caller = (uint32_t)event->caller_mark};
    AT_TRY(identify(tree, event, &key.function));
    if (event->depth)
        key.root = at_call_tree_node(tree, key.caller)->key.root;
    else
        AT_TRY(find_root(tree, event, &key.root));
    struct at_call_node *node = at_map_get(&tree->nodes, &key);
    AT_TRY_ALLOC(node);
    node->calls += event->is_call;
    uint64_t id = (uint64_t)(node - (struct at_call_node *)tree->nodes.entries) + 1;
    *event->mark = (*event->mark >> CALLED_SHIFT ?: id) << CALLED_SHIFT | id;
    return NULL;
}

static void leave(const struct at_call_tree *tree, const struct at_call_event *event)
{
    at_cost_add(&at_call_tree_node(tree, (uint32_t)*event->mark)->self, event->self);
    struct at_call_node *node = at_call_tree_node(tree, *event->mark >> CALLED_SHIFT);
    struct at_longest_call call = {event->whole, event->measures, event->start,
                                   event->thread->next_timestamp};
    if (at_call_is_longer(&call, &node->longest))
        node->longest = call;
}

static struct at_error *listen(void *tree, const struct at_call_event *event)
{
    if (event->type == AT_CALL_ENTER)
        return enter(tree, event);
    if (event->type == AT_CALL_LEAVE)
        leave(tree, event);
    return NULL;
}

struct at_error *at_call_tree_init(struct at_call_tree *tree, struct at_session *session,
                                   unsigned dimensions, struct at_pass_account *ret_account)
{
    *tree = (struct at_call_tree){AT_MAP_INIT(struct at_call_node_key, struct at_call_node),
                                  AT_MAP_INIT(struct at_call_root, struct at_call_root),
                                  .entries = AT_MAP_INIT(struct entry_key, struct entry),
                                  .dimensions = dimensions};
    AT_TRY(at_call_survey_create(session, &tree->survey));
    return at_calls_follow(tree->survey, (struct at_call_listener){listen, tree}, &tree->totals,
                           ret_account);
}

void at_call_tree_deinit(struct at_call_tree *tree)
{
    at_map_deinit(&tree->nodes);
    at_map_deinit(&tree->roots);
    at_map_deinit(&tree->entries);
    at_arena_deinit(&tree->arena);
    at_call_survey_destroy(AT_TAKE(tree->survey));
}
