#include "history/cover.h"

#include "history/timeline.h"
#include "support/vector.h"

enum {
    MOST_NODES = 2 * 64 /* that make up one range: two on each level */
};

/* From version `from` on, the node's topmost mapping is `top`. */
struct at_cover_change {
    uint32_t from, top;
};

struct version_walk {
    struct at_cover *cover;
    const struct at_version *versions;
    uint32_t root, end;
    size_t *filled; /* where each node's next change goes */
};

void at_cover_deinit(struct at_cover *cover)
{
    free(cover->cuts);
    free(cover->starts);
    free(cover->changes);
    *cover = (struct at_cover){0};
}

static int compare_cuts(const void *a, const void *b)
{
    return AT_COMPARE(at_load64(a), at_load64(b));
}

/* The pieces span all addresses, so that every question falls in one. */
static struct at_error *cut_pieces(const struct version_walk *walk)
{
    uint64_t *cuts = calloc(2 * (size_t)(walk->end - walk->root) + 2, sizeof(*cuts));
    AT_TRY_ALLOC(cuts);
    size_t count = 1;
    cuts[count++] = UINT64_MAX;
    for (uint32_t i = walk->root; i < walk->end; i++) {
        cuts[count++] = walk->versions[i].addresses.start;
        cuts[count++] = walk->versions[i].addresses.end;
    }
    qsort(cuts, count, sizeof(*cuts), compare_cuts);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (cuts[i] != cuts[last])
            cuts[++last] = cuts[i];
    }
    walk->cover->cuts = cuts;
    walk->cover->pieces = last;
    return NULL;
}

/* The piece that holds an address; for UINT64_MAX, the number of pieces. */
static size_t piece_at(const struct at_cover *cover, uint64_t address)
{
    return at_rank(cover->cuts + 1, cover->pieces, sizeof(*cover->cuts), address);
}

/* Node i has the children 2i and 2i + 1, and the leaves start at the number of pieces. */
static size_t nodes_of(const struct version_walk *walk, uint32_t version, size_t nodes[MOST_NODES])
{
    const struct at_cover *cover = walk->cover;
    struct at_window addresses = walk->versions[version].addresses;
    size_t low = cover->pieces + piece_at(cover, addresses.start);
    size_t high = cover->pieces + piece_at(cover, addresses.end);
    size_t count = 0;
    for (; low < high; low /= 2, high /= 2) {
        if (low & 1)
            nodes[count++] = low++;
        if (high & 1)
            nodes[count++] = --high;
    }
    return count;
}

/* The first change in [low, high) that comes after a version, or `high`. */
static size_t change_after(const struct at_cover *cover, size_t low, size_t high, uint32_t version)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cover->changes[middle].from <= version)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether the walk goes on after a version's descendants, and so has to undo its mapping. */
static bool is_left(const struct version_walk *walk, uint32_t version)
{
    return walk->versions[version].subtree_end < walk->end;
}

static struct at_error *make_room(const struct version_walk *walk)
{
    struct at_cover *cover = walk->cover;
    size_t node_count = 2 * cover->pieces;
    AT_TRY_ALLOC(cover->starts = calloc(node_count + 1, sizeof(*cover->starts)));
    for (uint32_t version = walk->root; version < walk->end; version++) {
        size_t nodes[MOST_NODES];
        for (size_t i = nodes_of(walk, version, nodes); i-- > 0;)
            cover->starts[nodes[i] + 1] += is_left(walk, version) ? 2 : 1;
    }
    for (size_t node = 0; node < node_count; node++)
        cover->starts[node + 1] += cover->starts[node];
    AT_TRY_ALLOC(cover->changes = calloc(cover->starts[node_count] + 1, sizeof(*cover->changes)));
    return NULL;
}

static void enter(const struct version_walk *walk, uint32_t version)
{
    size_t nodes[MOST_NODES];
    for (size_t i = nodes_of(walk, version, nodes); i-- > 0;)
        walk->cover->changes[walk->filled[nodes[i]]++] = (struct at_cover_change){version, version};
}

/* Each node gets back the mapping that it had before the version was entered. */
static void leave(const struct version_walk *walk, uint32_t version)
{
    struct at_cover *cover = walk->cover;
    size_t nodes[MOST_NODES];
    for (size_t i = nodes_of(walk, version, nodes); i-- > 0;) {
        size_t start = cover->starts[nodes[i]], end = walk->filled[nodes[i]]++;
        size_t entered = change_after(cover, start, end, version) - 1;
        cover->changes[end] = (struct at_cover_change){
            .from = walk->versions[version].subtree_end,
            .top = entered > start ? cover->changes[entered - 1].top : AT_NO_VERSION};
    }
}

static struct at_error *list_changes(const struct version_walk *walk)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(uint32_t) open = {0};
    for (uint32_t version = walk->root; version < walk->end; version++) {
        while (open.count && walk->versions[*at_vector_last(&open)].subtree_end == version)
            leave(walk, open.items[--open.count]);
        enter(walk, version);
        if (is_left(walk, version))
            AT_TRY_ALLOC(at_vector_push(&open, version));
    }
    return NULL;
}

struct at_error *at_cover_init(struct at_cover *cover, const struct at_version *versions,
                               uint32_t root)
{
    *cover = (struct at_cover){0};
    struct version_walk walk = {
        .cover = cover, .versions = versions, .root = root, .end = versions[root].subtree_end};
    AT_TRY(cut_pieces(&walk));
    AT_TRY(make_room(&walk));
    size_t size = (2 * cover->pieces + 1) * sizeof(*cover->starts);
    AT_AUTO_FREE size_t *filled = malloc(size);
    AT_TRY_ALLOC(filled);
    walk.filled = memcpy(filled, cover->starts, size);
    return list_changes(&walk);
}

struct at_cover_answer at_cover_find(const struct at_cover *cover, uint32_t version,
                                     uint64_t address)
{
    size_t piece = piece_at(cover, AT_MIN(address, UINT64_MAX - 1));
    struct at_cover_answer answer = {.current = AT_NO_VERSION,
                                     .next = AT_NO_VERSION,
                                     .addresses = {cover->cuts[piece], cover->cuts[piece + 1]}};
    for (size_t node = cover->pieces + piece; node > 0; node /= 2) {
        size_t start = cover->starts[node], end = cover->starts[node + 1];
        size_t after = change_after(cover, start, end, version);
        if (after < end)
            answer.next = AT_MIN(answer.next, cover->changes[after].from);
        uint32_t top = after > start ? cover->changes[after - 1].top : AT_NO_VERSION;
        if (top != AT_NO_VERSION && (answer.current == AT_NO_VERSION || top > answer.current))
            answer.current = top;
    }
    return answer;
}
