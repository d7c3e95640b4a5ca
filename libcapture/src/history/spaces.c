#include "history/spaces.h"

#include "history/timeline.h"

void at_spaces_deinit(struct at_spaces *spaces)
{
    at_vector_for_each (cover, &spaces->covers)
        at_cover_deinit(cover);
    at_vector_deinit(&spaces->covers);
    at_vector_deinit(&spaces->spaces);
    at_vector_deinit(&spaces->versions);
}

struct at_error *at_spaces_map(struct at_spaces *spaces, uint32_t space, struct at_version mapping)
{
    if (spaces->versions.count >= AT_NO_VERSION)
        return at_error_create("too many mappings");
    mapping.space = space;
    mapping.parent = spaces->spaces.items[space].last;
    spaces->spaces.items[space].last = (uint32_t)spaces->versions.count;
    AT_TRY_ALLOC(at_vector_push(&spaces->versions, mapping));
    return NULL;
}

struct at_error *at_spaces_add(struct at_spaces *spaces, uint32_t parent, uint32_t *ret_space)
{
    struct at_space space = {.first = (uint32_t)spaces->versions.count, .last = AT_NO_VERSION};
    if (parent == AT_NO_SPACE) {
        space.cover = (uint32_t)spaces->covers.count;
        AT_TRY_ALLOC(at_vector_push(&spaces->covers, (struct at_cover){0}));
    } else {
        space.cover = spaces->spaces.items[parent].cover;
        space.last = spaces->spaces.items[parent].last;
    }
    *ret_space = (uint32_t)spaces->spaces.count;
    AT_TRY_ALLOC(at_vector_push(&spaces->spaces, space));
    return at_spaces_map(spaces, *ret_space, (struct at_version){.module = AT_NO_MODULE});
}

struct at_error *at_spaces_repeat(struct at_spaces *spaces, uint32_t space, uint32_t source)
{
    struct at_space from = spaces->spaces.items[source];
    AT_AUTO(at_vector_deinit) AT_VECTOR(uint32_t) made = {0};
    for (uint32_t i = from.last; i != from.first; i = spaces->versions.items[i].parent)
        AT_TRY_ALLOC(at_vector_push(&made, i));
    while (made.count)
        AT_TRY(at_spaces_map(spaces, space, spaces->versions.items[made.items[--made.count]]));
    return NULL;
}

/* Where a version and its descendants go in depth-first order. */
struct subtree {
    uint32_t start, size;
    uint32_t unclaimed; /* forks take their room from here downwards */
};

/*
 * A version's successor in its own space comes straight after it, ahead of any fork, which keeps
 * each space's versions together. Parents are older than their children, so two passes need no
 * stack.
 */
static void place_subtrees(const struct at_version *versions, size_t count,
                           struct subtree *subtrees)
{
    for (size_t i = count; i-- > 0;) {
        subtrees[i].size++;
        if (versions[i].parent != AT_NO_VERSION)
            subtrees[versions[i].parent].size += subtrees[i].size;
    }
    uint32_t used = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = versions[i].parent;
        if (parent == AT_NO_VERSION) {
            subtrees[i].start = used;
            used += subtrees[i].size;
        } else if (versions[parent].space == versions[i].space) {
            subtrees[i].start = subtrees[parent].start + 1;
        } else {
            subtrees[parent].unclaimed -= subtrees[i].size;
            subtrees[i].start = subtrees[parent].unclaimed;
        }
        subtrees[i].unclaimed = subtrees[i].start + subtrees[i].size;
    }
}

static struct at_error *order_depth_first(struct at_spaces *spaces)
{
    struct at_version *versions = spaces->versions.items;
    size_t count = spaces->versions.count;
    AT_AUTO_FREE struct subtree *subtrees = calloc(count + 1, sizeof(*subtrees));
    AT_AUTO_FREE struct at_version *ordered = calloc(count + 1, sizeof(*ordered));
    AT_TRY_ALLOC(subtrees && ordered);
    place_subtrees(versions, count, subtrees);
    for (size_t i = 0; i < count; i++) {
        versions[i].subtree_end = subtrees[i].start + subtrees[i].size;
        ordered[subtrees[i].start] = versions[i];
    }
    at_vector_for_each (space, &spaces->spaces) {
        space->first = subtrees[space->first].start;
        space->last = subtrees[space->last].start;
    }
    free(versions);
    spaces->versions.items = AT_TAKE(ordered);
    spaces->versions.capacity = count;
    return NULL;
}

struct at_error *at_spaces_freeze(struct at_spaces *spaces)
{
    AT_TRY(order_depth_first(spaces));
    uint32_t root = 0;
    at_vector_for_each (cover, &spaces->covers) {
        AT_TRY(at_cover_init(cover, spaces->versions.items, root));
        root = spaces->versions.items[root].subtree_end;
    }
    return NULL;
}

struct at_mapping at_spaces_find(const struct at_spaces *spaces, uint32_t space, uint64_t address,
                                 uint64_t time)
{
    const struct at_space *own = &spaces->spaces.items[space];
    const struct at_version *versions = spaces->versions.items;
    size_t made =
        at_rank(versions + own->first + 1, own->last - own->first, sizeof(*versions), time);
    struct at_cover_answer answer =
        at_cover_find(&spaces->covers.items[own->cover], own->first + (uint32_t)made, address);

    bool has_next = answer.next <= own->last;
    const struct at_version *found = &versions[own->first];
    struct at_window times = {0, has_next ? versions[answer.next].time : UINT64_MAX};
    if (answer.current != AT_NO_VERSION) {
        found = &versions[answer.current];
        times.start = found->space == space ? found->time : 0;
    } else if (has_next) {
        const struct at_version *next = &versions[answer.next];
        uint64_t earliest = next->time - AT_MIN(next->time, AT_CLOCK_SKEW_NS);
        if (time >= earliest) {
            found = next;
            times.start = earliest;
        } else {
            times.end = earliest;
        }
    }
    return (struct at_mapping){found->module, found->origin, found->bias, answer.addresses, times};
}
