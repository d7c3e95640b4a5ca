/* Finding where two paths part, and saying so. */
#include "report/divergence.h"
#include "report/numbers.h"

enum {
    LISTED_CALLS = 32
};

struct parting {
    const struct at_divergence *divergence;
    enum {
        SAME,
        ONE_ENDS,
        FROM_START,
        AT_BRANCH
    } how;
    size_t step;         /* of the branch, which both paths have, in their excerpts */
    at_path_steps calls; /* the outermost first */
};

static void parting_deinit(struct parting *parting)
{
    at_vector_deinit(&parting->calls);
}

static struct at_error *find_parting(struct parting *parting)
{
    if (at_divergence_is_absent(parting->divergence)) {
        parting->how = SAME;
        return NULL;
    }
    const struct at_path *paths = parting->divergence->paths;
    const uint32_t *old = paths[AT_OLD].excerpt.items, *new = paths[AT_NEW].excerpt.items;
    size_t shorter = AT_MIN(paths[AT_OLD].excerpt.count, paths[AT_NEW].excerpt.count), at = 0;
    while (at < shorter && old[at] == new[at])
        at++;
    /* Unless one branch went two ways, the one before led to two places. */
    bool same_branch = at < shorter && old[at] / 2 == new[at] / 2;
    parting->step = same_branch || !at ? at : at - 1;
    if (at == shorter)
        parting->how = ONE_ENDS;
    else
        parting->how = same_branch || at ? AT_BRANCH : FROM_START;
    at_vector_for_each (call, &paths[AT_OLD].calls)
        AT_TRY_ALLOC(at_vector_push(&parting->calls, *call));
    for (size_t i = 0; i < parting->step; i++)
        AT_TRY(at_divergence_follow_calls(parting->divergence, old[i], &parting->calls));
    return NULL;
}

/* The number of branches that both paths have before the one at which they diverge. */
static uint64_t branches_before(const struct parting *parting)
{
    if (parting->how == SAME)
        return parting->divergence->paths[AT_OLD].digest.length - 1;
    return parting->divergence->first_step + parting->step;
}

/* NULL at the end of the path. */
static const struct at_key *next_branch(const struct parting *parting, enum at_side side)
{
    const struct at_path *path = &parting->divergence->paths[side];
    size_t at = parting->step + (parting->how != FROM_START);
    return at < path->excerpt.count
               ? at_divergence_names(parting->divergence, path->excerpt.items[at])
               : NULL;
}

/* A branch, and what it is to the parting. */
struct site_row {
    struct at_key key;
    const char *role;
};

static const struct at_key *parting_branch(const struct parting *parting)
{
    const struct at_divergence *divergence = parting->divergence;
    if (parting->how == FROM_START)
        return NULL;
    return at_divergence_names(divergence, divergence->paths[AT_OLD].excerpt.items[parting->step]);
}

static bool was_taken(const struct parting *parting, enum at_side side)
{
    return parting->divergence->paths[side].excerpt.items[parting->step] & 1;
}

static struct at_error *write_sites(struct at_writer *writer, const struct parting *parting)
{
    static const char *const roles[AT_SIDES][3] = {
        {"old: not taken, then", "old: taken, then", "old: starts at"},
        {"new: not taken, then", "new: taken, then", "new: starts at"},
    };
    const struct at_key *branch = parting_branch(parting);
    struct at_key end = AT_UNKNOWN_KEY;
    end.symbol = "(the trace ends)";
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct site_row) rows = {0};
    AT_TRY_ALLOC(!branch || at_vector_push(&rows, (struct site_row){*branch, "the branch"}));
    struct at_columns site = {0}, sides[AT_SIDES] = {0};
    at_keys_add_columns(&site, at_keys_of(AT_BY_BRANCH), 0);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const struct at_key *next = next_branch(parting, side);
        bool taken = was_taken(parting, side);
        AT_TRY_ALLOC(at_vector_push(
            &rows, (struct site_row){next ? *next : end, roles[side][branch ? taken : 2]}));
        at_columns_bind(
            &sides[side],
            AT_COLUMNS(AT_DATUM("tid", at_id(parting->divergence->paths[side].thread.tid)),
                       AT_DATUM("taken", at_number_if(branch, AT_TYPE_BOOL, taken)),
                       {"next_branch", .value = at_object(next), .members = site.items}),
            (struct at_binding){0});
    }
    size_t first_call = rows.count;
    for (size_t i = parting->calls.count; i--;)
        AT_TRY_ALLOC(at_vector_push(
            &rows,
            (struct site_row){*at_divergence_names(parting->divergence, parting->calls.items[i]),
                              "called from"}));
    const struct at_column *members =
        AT_COLUMNS(AT_DATUM("branches_before", at_count(branches_before(parting))),
                   {"branch", .value = at_object(branch), .members = site.items},
                   {"old", .value = at_object(parting), .members = sides[AT_OLD].items},
                   {"new", .value = at_object(parting), .members = sides[AT_NEW].items},
                   {"calls", .value = at_list(rows.items + first_call, parting->calls.count),
                    .members = site.items, .stride = sizeof(struct site_row)});
    at_write_row(writer, AT_SHAPE_FACTS, "divergence", members, NULL);
    at_columns_add(&site, (struct at_column){"role", "", AT_MEMBER(TEXT, struct site_row, role),
                                             .style = AT_STYLE_BOLD});
    rows.count = AT_MIN(rows.count, first_call + LISTED_CALLS);
    at_write(writer, &(struct at_section){.columns = site.items, AT_ROWS(&rows)});
    return NULL;
}

struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                     struct at_writer *writer)
{
    static const char *const verdicts[] = {
        [SAME] = "The paths are the same for all",
        [ONE_ENDS] = "The paths are the same until one ends, after",
        [AT_BRANCH] = "The paths diverge after",
    };
    AT_AUTO(parting_deinit) struct parting parting = {.divergence = divergence};
    AT_TRY(find_parting(&parting));
    if (parting.how == FROM_START)
        at_write_prose(
            writer, AT_ROLE_VERDICT,
            "The paths differ from the start. Trace the same build from the same starting point.");
    else
        at_write_prose(
            writer, AT_ROLE_VERDICT, "%s %s branches.", verdicts[parting.how],
            at_format_count(branches_before(&parting) + (parting.how != AT_BRANCH)).text);
    if (parting.how == SAME)
        at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(AT_DATUM("divergence", AT_UNKNOWN)),
                     NULL);
    else
        AT_TRY(write_sites(writer, &parting));
    const struct at_path *paths = divergence->paths;
    if (parting.how != SAME && (paths[AT_OLD].health.lossy || paths[AT_NEW].health.lossy))
        at_write_prose(writer, AT_ROLE_NOTE,
                       "Some trace was lost, so this may be a gap in the trace rather than a real "
                       "divergence.");
    for (const struct at_path *path = paths; path < paths + AT_SIDES; path++)
        at_write_prose(
            writer, AT_ROLE_NOTE, "%s  %s: %s branches%s%s", path == paths ? "Old" : "New",
            path->capture, at_format_count(path->digest.length).text,
            path->thread.tid == AT_NONE ? ""
                                        : at_format_short(" of thread %d ", path->thread.tid).text,
            path->comm ?: "");
    at_health_write_pair(writer, &paths[AT_OLD].health, &paths[AT_NEW].health);
    return NULL;
}
