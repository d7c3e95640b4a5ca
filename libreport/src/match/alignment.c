/*
 * An alignment is a chain of pairs of elements that rises on both sides. It earns the likeness of
 * each pair, and pays whenever the shift between the two sides' positions changes. One sweep in
 * each direction gives the best chain through every pair. All pairs on chains that are about as
 * good as the best are linked, so a tie becomes a group instead of a guess.
 *
 * A chain cannot hold elements that changed places. Those are found first, as pairs that are more
 * like each other than either is like anything else.
 */
#include "match/alignment.h"

#include <limits.h>

enum {
    SHIFT_COST = 60,
    TIE = AT_SCORE_COLUMNS,           /* scores this close are equally good */
    CLEAR_LEAD = AT_SCORE_SUCCESSORS, /* of a move over its rivals */
    LEAST_MOVE = AT_SCORE_OPCODE + AT_SCORE_ACTIONS + AT_SCORE_OPERANDS,
    MOST_FOR_ALL_PAIRS = 1 << 16,
    BAND = 16, /* beyond that, an element is tried against this many on each side of an anchor's */
    NO_CHAIN = INT_MIN / 2,
};

struct candidate {
    uint32_t index[AT_SIDES];
    uint32_t diagonal; /* a dense number for its shift */
    int score;
    int through; /* the score of the best chain that holds it */
    bool same_actions;
    enum {
        UNLINKED,
        IN_CHAIN,
        MOVED,
        PERHAPS_MOVED,
        EXCLUDED
    } state;
};

/* What is known of one element's candidates. */
struct rivals {
    int best, second;
    bool moved;
    unsigned links;
};

struct aligner {
    const struct at_sequence *sequences;
    enum at_alignment_basis basis;
    size_t counts[AT_SIDES];
    AT_VECTOR(struct candidate) candidates; /* in rising order of the old index */
    struct at_map diagonals;                /* of shifts; the first is 0 */
    struct rivals *rivals[AT_SIDES];
    bool has_end; /* the last elements are alike, so a chain should end at their shift */
    uint32_t end_diagonal;
};

static void aligner_deinit(struct aligner *aligner)
{
    at_vector_deinit(&aligner->candidates);
    at_map_deinit(&aligner->diagonals);
    free(aligner->rivals[AT_OLD]);
    free(aligner->rivals[AT_NEW]);
}

static struct at_likeness compare(const struct aligner *aligner, size_t old, size_t new)
{
    return at_compare_elements(&aligner->sequences[AT_OLD], old, &aligner->sequences[AT_NEW], new);
}

static struct at_error *find_diagonal(struct aligner *aligner, size_t old, size_t new,
                                      uint32_t *ret)
{
    int64_t shift = aligner->sequences[AT_NEW].elements.items[new].position -
                    aligner->sequences[AT_OLD].elements.items[old].position;
    const void *entry = at_map_get(&aligner->diagonals, &shift);
    AT_TRY_ALLOC(entry);
    *ret = (uint32_t)at_map_index(&aligner->diagonals, entry);
    return NULL;
}

/* Many unrelated instructions test for zero, so one thing in common is not enough. */
static bool is_same_instruction(struct at_likeness likeness)
{
    if (likeness.same_actions)
        return likeness.distinctive || likeness.shares_operands || likeness.shared_successors;
    return likeness.shares_operands && likeness.shared_successors;
}

static struct at_error *offer(struct aligner *aligner, size_t old, size_t new)
{
    struct at_likeness likeness = compare(aligner, old, new);
    if (!likeness.score ||
        (aligner->basis == AT_ALIGN_INSTRUCTIONS && !is_same_instruction(likeness)))
        return NULL;
    struct candidate candidate = {{(uint32_t)old, (uint32_t) new},
                                  .score = likeness.score,
                                  .same_actions = likeness.same_actions};
    AT_TRY(find_diagonal(aligner, old, new, &candidate.diagonal));
    AT_TRY_ALLOC(at_vector_push(&aligner->candidates, candidate));
    return NULL;
}

static struct at_error *offer_all_pairs(struct aligner *aligner)
{
    for (size_t old = 0; old < aligner->counts[AT_OLD]; old++) {
        for (size_t new = 0; new < aligner->counts[AT_NEW]; new ++)
            AT_TRY(offer(aligner, old, new));
    }
    return NULL;
}

struct anchor {
    uint64_t hash;
    size_t counts[AT_SIDES], index[AT_SIDES];
};

/* For each old element that is unique on both sides, how far it moved; INT64_MAX for the others. */
static struct at_error *find_anchors(const struct aligner *aligner, int64_t *offsets)
{
    AT_AUTO(at_map_deinit) struct at_map anchors = AT_MAP_INIT(uint64_t, struct anchor);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        for (size_t i = 0; i < aligner->counts[side]; i++) {
            uint64_t hash = at_element_anchor(&aligner->sequences[side], i);
            struct anchor *anchor = at_map_get(&anchors, &hash);
            AT_TRY_ALLOC(anchor);
            anchor->counts[side]++;
            anchor->index[side] = i;
        }
    }
    for (size_t i = 0; i < aligner->counts[AT_OLD]; i++)
        offsets[i] = INT64_MAX;
    at_map_for_each (const struct anchor, anchor, &anchors) {
        if (anchor->counts[AT_OLD] == 1 && anchor->counts[AT_NEW] == 1)
            offsets[anchor->index[AT_OLD]] =
                (int64_t)anchor->index[AT_NEW] - (int64_t)anchor->index[AT_OLD];
    }
    return NULL;
}

static struct at_error *offer_bands(struct aligner *aligner, size_t old, int64_t before,
                                    int64_t after)
{
    int64_t centres[] = {(int64_t)old + AT_MIN(before, after),
                         (int64_t)old + AT_MAX(before, after)};
    int64_t new = 0;
    for (size_t i = 0; i < AT_COUNT(centres); i++) {
        int64_t end = AT_MIN(centres[i] + BAND + 1, (int64_t)aligner->counts[AT_NEW]);
        for (new = AT_MAX(new, centres[i] - BAND); new < end; new ++)
            AT_TRY(offer(aligner, old, (size_t) new));
    }
    return NULL;
}

/* In long sequences, an element's partner lies about where the nearest anchors put it. */
static struct at_error *offer_near_anchors(struct aligner *aligner)
{
    size_t count = aligner->counts[AT_OLD];
    AT_AUTO_FREE int64_t *offsets = calloc(count, sizeof(*offsets));
    AT_TRY_ALLOC(offsets);
    AT_TRY(find_anchors(aligner, offsets));
    int64_t before = 0, at_end = (int64_t)aligner->counts[AT_NEW] - (int64_t)count;
    for (size_t old = 0, next = 0; old < count; old++) {
        while (next < count && (next < old || offsets[next] == INT64_MAX))
            next++;
        int64_t after = next < count ? offsets[next] : at_end;
        AT_TRY(offer_bands(aligner, old, before, after));
        if (next == old)
            before = after;
    }
    return NULL;
}

static struct rivals *rivals_of(const struct aligner *aligner, const struct candidate *candidate,
                                enum at_side side)
{
    return &aligner->rivals[side][candidate->index[side]];
}

static void rank_rivals(struct aligner *aligner)
{
    at_vector_for_each (candidate, &aligner->candidates) {
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            struct rivals *rivals = rivals_of(aligner, candidate, side);
            rivals->second = AT_MAX(rivals->second, AT_MIN(rivals->best, candidate->score));
            rivals->best = AT_MAX(rivals->best, candidate->score);
        }
    }
}

static void find_moves(struct aligner *aligner)
{
    rank_rivals(aligner);
    at_vector_for_each (candidate, &aligner->candidates) {
        struct rivals *old = rivals_of(aligner, candidate, AT_OLD),
                      *new = rivals_of(aligner, candidate, AT_NEW);
        int lead = candidate->score - AT_MAX(old->second, new->second);
        bool counts = candidate->same_actions || aligner->basis == AT_ALIGN_INSTRUCTIONS;
        if (!counts || lead <= TIE)
            continue;
        bool is_strong = candidate->score >= LEAST_MOVE || aligner->basis == AT_ALIGN_INSTRUCTIONS;
        candidate->state = is_strong && lead >= CLEAR_LEAD ? MOVED : PERHAPS_MOVED;
        old->moved = new->moved = candidate->state == MOVED;
    }
    at_vector_for_each (candidate, &aligner->candidates) {
        bool is_taken = rivals_of(aligner, candidate, AT_OLD)->moved ||
                        rivals_of(aligner, candidate, AT_NEW)->moved;
        if (is_taken && candidate->state != MOVED)
            candidate->state = EXCLUDED;
    }
}

/* The best chains among the candidates that a sweep has passed. */
struct sweep {
    const struct aligner *aligner;
    bool backwards;
    int *on_diagonal; /* that ends on each diagonal */
    int *tree;        /* a Fenwick tree of those that end before each new index */
    int *scores;      /* that ends with each candidate of the current old index */
    int fresh;        /* the score of a chain that starts on any diagonal */
};

static void sweep_deinit(struct sweep *sweep)
{
    free(sweep->on_diagonal);
    free(sweep->tree);
    free(sweep->scores);
}

static struct candidate *candidate_at(const struct sweep *sweep, size_t step)
{
    const struct aligner *aligner = sweep->aligner;
    return &aligner->candidates
                .items[sweep->backwards ? aligner->candidates.count - 1 - step : step];
}

/* How many new elements the sweep meets before the candidate's. */
static size_t rank_of(const struct sweep *sweep, const struct candidate *candidate)
{
    size_t index = candidate->index[AT_NEW];
    return sweep->backwards ? sweep->aligner->counts[AT_NEW] - 1 - index : index;
}

static int best_before(const struct sweep *sweep, const struct candidate *candidate)
{
    int best = AT_MAX(sweep->fresh, sweep->on_diagonal[candidate->diagonal]);
    for (size_t i = rank_of(sweep, candidate); i; i &= i - 1)
        best = AT_MAX(best, sweep->tree[i] - SHIFT_COST);
    return best;
}

static void record(struct sweep *sweep, const struct candidate *candidate, int score)
{
    int *on_diagonal = &sweep->on_diagonal[candidate->diagonal];
    *on_diagonal = AT_MAX(*on_diagonal, score);
    for (size_t i = rank_of(sweep, candidate) + 1; i <= sweep->aligner->counts[AT_NEW]; i += i & -i)
        sweep->tree[i] = AT_MAX(sweep->tree[i], score);
}

/* No chain holds two candidates of one old element, so they are recorded only after all are scored.
 */
static size_t sweep_element(struct sweep *sweep, size_t first)
{
    size_t count = sweep->aligner->candidates.count, end = first;
    uint32_t old = candidate_at(sweep, first)->index[AT_OLD];
    for (; end < count && candidate_at(sweep, end)->index[AT_OLD] == old; end++) {
        struct candidate *candidate = candidate_at(sweep, end);
        int before = best_before(sweep, candidate);
        sweep->scores[end - first] = before + candidate->score;
        candidate->through += sweep->backwards ? before : before + candidate->score;
    }
    for (size_t step = first; step < end; step++) {
        if (candidate_at(sweep, step)->state != EXCLUDED)
            record(sweep, candidate_at(sweep, step), sweep->scores[step - first]);
    }
    return end;
}

static int *new_scores(size_t count)
{
    int *scores = calloc(count, sizeof(*scores));
    for (size_t i = 0; scores && i < count; i++)
        scores[i] = NO_CHAIN;
    return scores;
}

static struct at_error *run_sweep(const struct aligner *aligner, bool backwards)
{
    AT_AUTO(sweep_deinit)
    struct sweep sweep = {
        .aligner = aligner,
        .backwards = backwards,
        .on_diagonal = new_scores(aligner->diagonals.count),
        .tree = new_scores(aligner->counts[AT_NEW] + 1),
        .scores = new_scores(aligner->counts[AT_NEW]),
        .fresh = backwards && !aligner->has_end ? 0 : -SHIFT_COST,
    };
    AT_TRY_ALLOC(sweep.on_diagonal && sweep.tree && sweep.scores);
    sweep.on_diagonal[backwards ? aligner->end_diagonal : 0] = 0;
    for (size_t step = 0; step < aligner->candidates.count;)
        step = sweep_element(&sweep, step);
    return NULL;
}

static struct at_error *find_end(struct aligner *aligner)
{
    size_t old = aligner->counts[AT_OLD] - 1, new = aligner->counts[AT_NEW] - 1;
    struct at_likeness likeness = compare(aligner, old, new);
    aligner->has_end = likeness.same_actions || likeness.overlap == 1;
    return aligner->has_end ? find_diagonal(aligner, old, new, &aligner->end_diagonal) : NULL;
}

static bool is_linked(const struct candidate *candidate)
{
    return candidate->state != UNLINKED && candidate->state != EXCLUDED;
}

static void choose_chains(struct aligner *aligner)
{
    int best = aligner->end_diagonal ? -SHIFT_COST : 0; /* of the empty chain */
    at_vector_for_each (candidate, &aligner->candidates) {
        if (candidate->state != EXCLUDED)
            best = AT_MAX(best, candidate->through);
    }
    at_vector_for_each (candidate, &aligner->candidates) {
        bool is_open = candidate->state == UNLINKED || candidate->state == PERHAPS_MOVED;
        if (is_open && candidate->through >= best - TIE)
            candidate->state = IN_CHAIN;
        for (enum at_side side = 0; side < AT_SIDES; side++)
            rivals_of(aligner, candidate, side)->links += is_linked(candidate);
    }
}

static struct at_error *list_links(const struct aligner *aligner, at_aligned_pairs *links)
{
    at_vector_for_each (candidate, &aligner->candidates) {
        if (!is_linked(candidate))
            continue;
        struct at_aligned_pair link = {{candidate->index[AT_OLD], candidate->index[AT_NEW]},
                                       candidate->state != PERHAPS_MOVED};
        for (enum at_side side = 0; side < AT_SIDES; side++)
            link.certain &= rivals_of(aligner, candidate, side)->links == 1;
        AT_TRY_ALLOC(at_vector_push(links, link));
    }
    return NULL;
}

static bool is_unchanged(const struct at_sequence sequences[AT_SIDES])
{
    if (sequences[AT_OLD].elements.count != sequences[AT_NEW].elements.count)
        return false;
    for (size_t i = 0; i < sequences[AT_OLD].elements.count; i++) {
        if (sequences[AT_OLD].elements.items[i].signature !=
            sequences[AT_NEW].elements.items[i].signature)
            return false;
    }
    return true;
}

static struct at_error *align_changed(struct aligner *aligner, at_aligned_pairs *links)
{
    AT_TRY_ALLOC(at_map_add(&aligner->diagonals, &(int64_t){0}));
    for (enum at_side side = 0; side < AT_SIDES; side++)
        AT_TRY_ALLOC(aligner->rivals[side] = calloc(aligner->counts[side], sizeof(struct rivals)));
    bool is_short = aligner->counts[AT_OLD] * aligner->counts[AT_NEW] <= MOST_FOR_ALL_PAIRS;
    AT_TRY(is_short ? offer_all_pairs(aligner) : offer_near_anchors(aligner));
    find_moves(aligner);
    AT_TRY(find_end(aligner));
    AT_TRY(run_sweep(aligner, false));
    AT_TRY(run_sweep(aligner, true));
    choose_chains(aligner);
    return list_links(aligner, links);
}

struct at_error *at_align(const struct at_sequence sequences[AT_SIDES],
                          enum at_alignment_basis basis, at_aligned_pairs *ret)
{
    AT_TRY_ALLOC(!sequences[AT_OLD].failed && !sequences[AT_NEW].failed);
    AT_AUTO(aligner_deinit)
    struct aligner aligner = {
        .sequences = sequences,
        .basis = basis,
        .counts = {sequences[AT_OLD].elements.count, sequences[AT_NEW].elements.count},
        .diagonals = AT_MAP_INIT(int64_t, int64_t),
    };
    if (!aligner.counts[AT_OLD] || !aligner.counts[AT_NEW])
        return NULL;
    if (!is_unchanged(sequences))
        return align_changed(&aligner, ret);
    for (uint32_t i = 0; i < aligner.counts[AT_OLD]; i++)
        AT_TRY_ALLOC(at_vector_push(ret, (struct at_aligned_pair){{i, i}, true}));
    return NULL;
}
