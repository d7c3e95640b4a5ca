#include "etm/hindsight.h"

/* A chain's id is the index of its outermost link, plus one; 0 is the empty chain. */
struct link {
    struct link_key {
        uint64_t inner, address;
        const struct at_known_function *function;
        uint64_t by_exception;
    } key;
    struct at_revealed caller;
};

struct note {
    uint64_t point;
    uint32_t chain, group;
};

void at_hindsight_init(struct at_hindsight *hindsight)
{
    *hindsight = (struct at_hindsight){.notes = AT_MAP_INIT(uint64_t, struct note),
                                       .chains = AT_MAP_INIT(struct link_key, struct link)};
}

void at_hindsight_deinit(struct at_hindsight *hindsight)
{
    at_map_deinit(&hindsight->notes);
    at_map_deinit(&hindsight->chains);
    at_vector_deinit(&hindsight->groups);
}

struct at_error *at_hindsight_add_caller(struct at_hindsight *hindsight, uint64_t point,
                                         struct at_revealed caller)
{
    struct note *note = at_map_get(&hindsight->notes, &point);
    AT_TRY_ALLOC(note);
    struct link_key key = {note->chain, caller.resume.address, caller.resume.function,
                           caller.by_exception};
    struct link *link = at_map_get(&hindsight->chains, &key);
    AT_TRY_ALLOC(link);
    link->caller = caller;
    note->chain = (uint32_t)at_map_index(&hindsight->chains, link) + 1;
    return NULL;
}

struct at_error *at_hindsight_callers(const struct at_hindsight *hindsight, uint64_t point,
                                      at_revealed_list *list)
{
    const struct note *note = at_map_find(&hindsight->notes, &point);
    list->count = 0;
    for (uint64_t chain = note ? note->chain : 0; chain;) {
        const struct link *link = at_map_at(&hindsight->chains, chain - 1);
        AT_TRY_ALLOC(at_vector_push(list, link->caller));
        chain = link->key.inner;
    }
    return NULL;
}

struct at_error *at_hindsight_add_jump(struct at_hindsight *hindsight, uint64_t point,
                                       uint32_t *group)
{
    struct note *note = at_map_get(&hindsight->notes, &point);
    AT_TRY_ALLOC(note);
    if (!*group) {
        AT_TRY_ALLOC(at_vector_push(&hindsight->groups, (struct at_jump_group){0}));
        *group = (uint32_t)hindsight->groups.count;
    }
    note->group = *group;
    at_hindsight_group(hindsight, *group)->last = point;
    return NULL;
}

bool at_hindsight_excess(const struct at_hindsight *hindsight, uint64_t point, size_t *ret)
{
    const struct note *note = at_map_find(&hindsight->notes, &point);
    if (!note || !note->group)
        return false;
    const struct at_jump_group *group = at_hindsight_group(hindsight, note->group);
    while (group->merged_into)
        group = at_hindsight_group(hindsight, group->merged_into);
    *ret = group->excess;
    bool owns_excess = group->last == point && !group->is_shared;
    return group->is_proven && (!group->excess || owns_excess);
}
