/* Finding where two paths part, and saying so. */
#include "diff/path.h"
#include "report/escape.h"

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
    size_t step;               /* of the branch, which both paths have */
    AT_VECTOR(uint32_t) calls; /* the outermost first */
};

static void parting_deinit(struct parting *parting)
{
    at_vector_deinit(&parting->calls);
}

static const struct at_key *names_of(const struct at_divergence *divergence, uint32_t step)
{
    return &((const struct at_path_site *)at_map_at(&divergence->sites, step / 2))->names;
}

static struct at_error *find_parting(struct parting *parting)
{
    const struct at_path *paths = parting->divergence->paths;
    const uint32_t *old = paths[AT_OLD].steps.items, *new = paths[AT_NEW].steps.items;
    size_t shorter = AT_MIN(paths[AT_OLD].steps.count, paths[AT_NEW].steps.count), at = 0;
    while (at < shorter && old[at] == new[at])
        at++;
    /* Unless one branch went two ways, the one before led to two places. */
    bool same_branch = at < shorter && old[at] / 2 == new[at] / 2;
    parting->step = same_branch || !at ? at : at - 1;
    if (at == shorter)
        parting->how = paths[AT_OLD].steps.count == paths[AT_NEW].steps.count ? SAME : ONE_ENDS;
    else
        parting->how = same_branch || at ? AT_BRANCH : FROM_START;
    for (size_t i = 0; i < parting->step; i++) {
        enum at_kind kind = old[i] & 1 ? names_of(parting->divergence, old[i])->kind : AT_KIND_NONE;
        if (kind == AT_KIND_CALL || kind == AT_KIND_INDIRECT_CALL)
            AT_TRY_ALLOC(at_vector_push(&parting->calls, old[i]));
        parting->calls.count -= kind == AT_KIND_RETURN && parting->calls.count;
    }
    return NULL;
}

/* NULL at the end of the path. */
static const struct at_key *next_branch(const struct parting *parting, enum at_side side)
{
    const struct at_path *path = &parting->divergence->paths[side];
    size_t at = parting->step + (parting->how != FROM_START);
    return at < path->steps.count ? names_of(parting->divergence, path->steps.items[at]) : NULL;
}

static void append_json_site(struct at_json *json, const char *name, const struct at_key *key)
{
    struct at_keys keys = at_keys_of(AT_WORD_BRANCH);
    struct at_row row = {0};
    if (key) {
        at_key_add_to_row(&row, key, &keys);
        at_json_row(json, name, &row);
    } else {
        at_json_value(json, name, AT_UNKNOWN);
    }
}

static void append_json_parting(struct at_json *json, const struct parting *parting)
{
    const struct at_divergence *divergence = parting->divergence;
    bool shared = parting->how != FROM_START;
    at_json_open(json, "divergence", '{');
    at_json_value(json, "branches_before", at_count(parting->step));
    append_json_site(
        json, "branch",
        shared ? names_of(divergence, divergence->paths[AT_OLD].steps.items[parting->step]) : NULL);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const struct at_path *path = &divergence->paths[side];
        at_json_open(json, side == AT_OLD ? "old" : "new", '{');
        at_json_value(json, "tid", at_id(path->tid));
        at_json_value(json, "taken",
                      at_number_if(shared, AT_TYPE_BOOL, path->steps.items[parting->step] & 1));
        append_json_site(json, "next_branch", next_branch(parting, side));
        at_json_close(json, '}');
    }
    at_json_open(json, "calls", '[');
    for (size_t i = parting->calls.count; i--;)
        append_json_site(json, NULL, names_of(divergence, parting->calls.items[i]));
    at_json_close(json, ']');
    at_json_close(json, '}');
}

static void append_json(struct at_buffer *out, const struct parting *parting)
{
    struct at_json json = {.out = out};
    at_json_open(&json, NULL, '{');
    at_json_value(&json, "schema", at_count(AT_SCHEMA));
    if (parting->how == SAME)
        at_json_value(&json, "divergence", AT_UNKNOWN);
    else
        append_json_parting(&json, parting);
    at_json_open(&json, "health", '{');
    at_health_append_json(&json, "old", &parting->divergence->paths[AT_OLD].health);
    at_health_append_json(&json, "new", &parting->divergence->paths[AT_NEW].health);
    at_json_close(&json, '}');
    at_json_close(&json, '}');
}

static void add_site_row(struct at_table *table, const char *role, const struct at_key *key)
{
    struct at_keys keys = at_keys_of(AT_WORD_BRANCH);
    at_table_cell(table, AT_STYLE_BOLD, role);
    if (key)
        at_key_add_cells(table, key, &keys);
    else
        at_table_cell(table, AT_STYLE_DIM, "(the trace ends)");
    at_table_end_row(table);
}

static void append_sites(struct at_buffer *out, const struct at_output *output,
                         const struct parting *parting)
{
    static const char *const roles[AT_SIDES][3] = {
        {"old: not taken, then", "old: taken, then", "old: starts at"},
        {"new: not taken, then", "new: taken, then", "new: starts at"},
    };
    const struct at_divergence *divergence = parting->divergence;
    struct at_keys keys = at_keys_of(AT_WORD_BRANCH);
    AT_AUTO(at_table_deinit) struct at_table table = {0};
    at_table_column(&table, "", AT_ALIGN_LEFT);
    at_keys_add_columns(&table, &keys);
    if (parting->how != FROM_START)
        add_site_row(&table, "the branch",
                     names_of(divergence, divergence->paths[AT_OLD].steps.items[parting->step]));
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        uint32_t taken = divergence->paths[side].steps.items[parting->step] & 1;
        add_site_row(&table, roles[side][parting->how == FROM_START ? 2 : taken],
                     next_branch(parting, side));
    }
    for (size_t i = 1; i <= AT_MIN(parting->calls.count, LISTED_CALLS); i++)
        add_site_row(&table, "called from",
                     names_of(divergence, parting->calls.items[parting->calls.count - i]));
    at_buffer_char(out, '\n');
    at_table_append(out, output, &table);
}

static void append_text(struct at_buffer *out, const struct at_output *output,
                        const struct parting *parting)
{
    static const char *const verdicts[] = {
        [SAME] = "The paths are the same, for all",
        [ONE_ENDS] = "The paths are the same until one ends, after",
        [AT_BRANCH] = "The paths part after",
    };
    at_style_append(out, output, AT_STYLE_BOLD);
    if (parting->how == FROM_START)
        at_buffer_text(out, "The paths differ from the start: trace one build from one point.");
    else
        at_buffer_printf(out, "%s %s branches.", verdicts[parting->how],
                         at_format_count(parting->step + (parting->how != AT_BRANCH)).text);
    at_style_append(out, output, AT_STYLE_PLAIN);
    at_buffer_char(out, '\n');
    if (parting->how != SAME)
        append_sites(out, output, parting);
    const struct at_path *paths = parting->divergence->paths;
    if (parting->how != SAME && (paths[AT_OLD].health.lossy || paths[AT_NEW].health.lossy))
        at_buffer_text(out, "\nTrace was lost, so this may be a gap and not a parting.\n");
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const struct at_path *path = &parting->divergence->paths[side];
        at_buffer_text(out, side == AT_OLD ? "\nOld  " : "New  ");
        at_value_append(out, AT_FORMAT_TEXT, at_text(path->capture));
        at_buffer_printf(out, ": %s branches", at_format_count(path->steps.count).text);
        if (path->tid != AT_NONE)
            at_buffer_printf(out, " of thread %d ", path->tid);
        if (path->comm)
            at_escape_terminal(out, path->comm, strlen(path->comm));
        at_buffer_char(out, '\n');
    }
}

struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                     const struct at_output *output)
{
    AT_AUTO(parting_deinit) struct parting parting = {.divergence = divergence};
    AT_TRY(find_parting(&parting));
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    if (output->format == AT_FORMAT_JSON)
        append_json(&out, &parting);
    else
        append_text(&out, output, &parting);
    return at_output_write(output, &out);
}
