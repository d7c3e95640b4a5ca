/* Saying where two paths part, or why that is unknown. */
#include "report/divergence.h"
#include "report/numbers.h"

enum {
    LISTED_CALLS = 32
};

/* JSON's word for why the paths cannot be compared to their ends, or NULL if they can. */
static const char *obstacle(const struct at_divergence *divergence)
{
    if (divergence->parting == AT_PARTING_UNORDERED)
        return "unordered";
    return divergence->parting == AT_PARTING_BROKEN ? "discontinuous" : NULL;
}

/* The number of branches that both paths have before the one at which they diverge. */
static uint64_t branches_before(const struct at_divergence *divergence)
{
    if (divergence->parting == AT_PARTING_NONE)
        return divergence->paths[AT_OLD].digest.length - 1;
    return divergence->first_step + divergence->step;
}

/* NULL at the end of the path. */
static const struct at_key *next_branch(const struct at_divergence *divergence, enum at_side side)
{
    const struct at_path *path = &divergence->paths[side];
    if (obstacle(divergence))
        return NULL;
    size_t at = divergence->step + (divergence->parting != AT_PARTING_FROM_START);
    return at < path->excerpt.count ? at_divergence_names(divergence, path->excerpt.items[at])
                                    : NULL;
}

/* A branch, and what it is to the parting. */
struct site_row {
    struct at_key key;
    const char *role;
};

static const struct at_key *parting_branch(const struct at_divergence *divergence)
{
    if (divergence->parting == AT_PARTING_FROM_START || obstacle(divergence))
        return NULL;
    return at_divergence_names(divergence,
                               divergence->paths[AT_OLD].excerpt.items[divergence->step]);
}

static bool was_taken(const struct at_divergence *divergence, enum at_side side)
{
    return divergence->paths[side].excerpt.items[divergence->step] & AT_STEP_TAKEN;
}

static struct at_error *write_sites(struct at_writer *writer,
                                    const struct at_divergence *divergence)
{
    static const char *const roles[AT_SIDES][3] = {
        {"old: not taken, then", "old: taken, then", "old: starts at"},
        {"new: not taken, then", "new: taken, then", "new: starts at"},
    };
    const struct at_key *branch = parting_branch(divergence);
    struct at_key end = AT_UNKNOWN_KEY;
    end.symbol = "(the trace ends)";
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct site_row) rows = {0};
    AT_TRY_ALLOC(!branch || at_vector_push(&rows, (struct site_row){*branch, "the branch"}));
    struct at_columns site = {0}, sides[AT_SIDES] = {0};
    at_keys_add_columns(&site, at_keys_of(AT_BY_BRANCH), 0);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const struct at_key *next = next_branch(divergence, side);
        bool taken = branch && was_taken(divergence, side);
        AT_TRY_ALLOC(at_vector_push(
            &rows, (struct site_row){next ? *next : end, roles[side][branch ? taken : 2]}));
        at_columns_bind(
            &sides[side],
            AT_COLUMNS(AT_DATUM("tid", at_id(divergence->paths[side].thread.tid)),
                       AT_DATUM("taken", at_number_if(branch, AT_TYPE_BOOL, taken)),
                       {"next_branch", .value = at_object(next), .members = site.items}),
            (struct at_binding){0});
    }
    size_t first_call = rows.count;
    at_vector_for_each (call, &divergence->calls)
        AT_TRY_ALLOC(at_vector_push(&rows, (struct site_row){*call, "called from"}));
    const struct at_column *members = AT_COLUMNS(
        AT_DATUM("branches_before", at_count(branches_before(divergence))),
        {"branch", .value = at_object(branch), .members = site.items},
        {"old", .value = at_object(divergence), .members = sides[AT_OLD].items},
        {"new", .value = at_object(divergence), .members = sides[AT_NEW].items},
        {"calls", .value = at_list(rows.items + first_call, divergence->calls.count),
         .members = site.items, .stride = sizeof(struct site_row)},
        AT_DATUM("calls_cut", at_number_if(branch, AT_TYPE_BOOL, divergence->has_more_calls)),
        AT_DATUM("obstacle", at_text(obstacle(divergence))));
    at_write_row(writer, AT_SHAPE_FACTS, "divergence", members, NULL);
    if (obstacle(divergence))
        return NULL;
    at_columns_add(&site, (struct at_column){"role", "", AT_MEMBER(TEXT, struct site_row, role),
                                             .style = AT_STYLE_BOLD});
    rows.count = AT_MIN(rows.count, first_call + LISTED_CALLS);
    at_write(writer, &(struct at_section){.columns = site.items, AT_ROWS(&rows)});
    if (divergence->has_more_calls || divergence->calls.count > LISTED_CALLS)
        at_write_prose(writer, AT_ROLE_NOTE, "%s",
                       divergence->calls.count > LISTED_CALLS
                           ? "Further callers are not listed."
                           : "The trace does not show the other callers.");
    return NULL;
}

static void write_obstacle(struct at_writer *writer, const struct at_divergence *divergence)
{
    uint64_t equal = branches_before(divergence);
    if (equal)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "The paths agree for %s branch%s, and cannot be compared further.",
                       at_format_count(equal).text, equal == 1 ? "" : "es");
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "The paths cannot be compared.");
    for (const struct at_path *path = divergence->paths; path < divergence->paths + AT_SIDES;
         path++) {
        if (divergence->parting == AT_PARTING_UNORDERED && path->is_unordered)
            at_write_prose(writer, AT_ROLE_NOTE,
                           "In %s, the thread ran on several CPUs without timestamps, so the order "
                           "of its pieces is unknown.",
                           path->capture);
        else if (divergence->parting == AT_PARTING_BROKEN && !equal && path->health.lossy)
            at_write_prose(writer, AT_ROLE_NOTE,
                           "Some trace was lost, so the start of the path may be missing from %s.",
                           path->capture);
        else if (divergence->parting == AT_PARTING_BROKEN &&
                 path->excerpt.items[divergence->step] & AT_STEP_AFTER_BREAK)
            at_write_prose(writer, AT_ROLE_NOTE,
                           "In %s, the trace does not show how the path went on from there. %s",
                           path->capture,
                           path->health.lossy ? "Some trace was lost."
                                              : "A signal, a gap or missing code can cause that.");
    }
}

struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                     struct at_writer *writer)
{
    static const char *const verdicts[] = {
        [AT_PARTING_NONE] = "The paths are the same for all",
        [AT_PARTING_ONE_ENDS] = "The paths are the same until one ends, after",
        [AT_PARTING_AT_BRANCH] = "The paths diverge after",
    };
    if (obstacle(divergence))
        write_obstacle(writer, divergence);
    else if (divergence->parting == AT_PARTING_FROM_START)
        at_write_prose(
            writer, AT_ROLE_VERDICT,
            "The paths differ from the start. Trace the same build from the same starting point.");
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "%s %s branches.", verdicts[divergence->parting],
                       at_format_count(branches_before(divergence) +
                                       (divergence->parting != AT_PARTING_AT_BRANCH))
                           .text);
    if (divergence->parting == AT_PARTING_NONE)
        at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(AT_DATUM("divergence", AT_UNKNOWN)),
                     NULL);
    else
        AT_TRY(write_sites(writer, divergence));
    const struct at_path *paths = divergence->paths;
    if (divergence->parting != AT_PARTING_NONE && !obstacle(divergence) &&
        (paths[AT_OLD].health.lossy || paths[AT_NEW].health.lossy))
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
