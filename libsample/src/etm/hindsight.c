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
    uint32_t chain, excess;
};

void at_hindsight_init(struct at_hindsight *hindsight)
{
    *hindsight = (struct at_hindsight){AT_MAP_INIT(uint64_t, struct note),
                                       AT_MAP_INIT(struct link_key, struct link)};
}

void at_hindsight_deinit(struct at_hindsight *hindsight)
{
    at_map_deinit(&hindsight->notes);
    at_map_deinit(&hindsight->chains);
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

struct at_error *at_hindsight_add_excess(struct at_hindsight *hindsight, uint64_t point,
                                         size_t frames)
{
    struct note *note = at_map_get(&hindsight->notes, &point);
    AT_TRY_ALLOC(note);
    note->excess = (uint32_t)frames;
    return NULL;
}

size_t at_hindsight_excess(const struct at_hindsight *hindsight, uint64_t point)
{
    const struct note *note = at_map_find(&hindsight->notes, &point);
    return note ? note->excess : 0;
}
