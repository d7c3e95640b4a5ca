#include "report/divergence.h"
#include "rows.h"
#include "support/file.h"
#include "terminal.h"

static const double default_min_change = 0.5; /* percentage points */

/* The captures of one side, and where its binaries are. */
struct side {
    option_values paths;
    struct at_image_search search;
    struct at_image_set *images; /* NULL to use the invocation's */
};

struct sides {
    struct side of[AT_SIDES];
};

static void sides_deinit(struct sides *sides)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_deinit(&sides->of[side].paths);
        at_image_set_destroy(sides->of[side].images);
    }
}

/* Operands go to the sides that --old and --new leave empty. */
static struct at_error *read_sides(const struct invocation *invocation, struct sides *sides)
{
    static const char *const defaults[AT_SIDES] = {"perf.data.old", "perf.data"};
    const option_values *operands = &invocation->options->values[OPTION_INPUT];
    size_t used = 0, named = 0;
    for (enum at_side which = 0; which < AT_SIDES; which++) {
        struct side *side = &sides->of[which];
        at_vector_for_each (path,
                            &invocation->options->values[which == AT_OLD ? OPTION_OLD : OPTION_NEW])
            AT_TRY_ALLOC(at_vector_push(&side->paths, *path));
        named += side->paths.count;
        if (!side->paths.count)
            AT_TRY_ALLOC(at_vector_push(
                &side->paths, used < operands->count ? operands->items[used++] : defaults[which]));
        side->search = invocation->search;
        side->search.symfs = option_value(invocation->options,
                                          which == AT_OLD ? OPTION_OLD_SYMFS : OPTION_NEW_SYMFS);
        if (side->search.symfs)
            AT_TRY(at_image_set_create(&side->search, &side->images));
    }
    if (named && used < operands->count)
        return at_error_with_hint(at_error_create("'%s' is on neither side", operands->items[used]),
                                  "put --old or --new ahead of each capture");
    return NULL;
}

static struct at_error *on_side(struct invocation *invocation, const struct side *side,
                                const char *path, struct at_file *opened, session_fn *work,
                                void *context)
{
    struct at_image_set *shared = invocation->images;
    invocation->images = side->images ?: shared;
    struct at_error *error = invocation_on_opened(invocation, path, opened, work, context);
    invocation->images = shared;
    return error;
}

static void report_health(struct invocation *invocation, const struct at_health *health,
                          enum at_side side)
{
    AT_AUTO(at_health_deinit) struct at_health named = {.lossy = health->lossy};
    at_warnings_append(&named.warnings, &health->warnings, side == AT_OLD ? "old" : "new");
    invocation_report_health(invocation, &named);
}

struct tracing {
    struct at_divergence *divergence;
    enum at_side side;
};

static struct at_error *add_path(struct invocation *invocation, struct at_session *session,
                                 void *context)
{
    (void)invocation;
    const struct tracing *tracing = context;
    return at_divergence_add(tracing->divergence, tracing->side, session);
}

static struct at_error *find_divergence(struct invocation *invocation, const struct sides *sides)
{
    if (sides->of[AT_OLD].paths.count + sides->of[AT_NEW].paths.count > 2 ||
        option_value(invocation->options, OPTION_FAIL_ON_REGRESSION) ||
        !(invocation->output->format->holds & AT_HOLDS_FACTS))
        return at_error_with_hint(
            at_error_create("--first-divergence compares two paths, not rates"),
            "give it one capture a side, text or json, and no gate");
    AT_AUTO(at_divergence_deinit) struct at_divergence divergence;
    at_divergence_init(&divergence);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        AT_TRY(on_side(invocation, &sides->of[side], sides->of[side].paths.items[0], NULL, add_path,
                       &(struct tracing){&divergence, side}));
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "diff");
    struct at_error *error = at_divergence_write(&divergence, &writer) ?: at_writer_finish(&writer);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(invocation, &divergence.paths[side].health, side);
    return error;
}

struct counting {
    struct at_stats *stats;
    bool named;
};

static struct at_error *add_capture(struct invocation *invocation, struct at_session *session,
                                    void *context)
{
    (void)invocation;
    const struct counting *counting = context;
    return at_stats_add(counting->stats, session, counting->named);
}

static struct at_error *read_run(struct invocation *invocation, const struct side *side,
                                 const char *path, struct at_stats *stats)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(at_input_open(path, &file));
    if (at_stats_is_saved(file.bytes))
        return at_stats_load(stats, at_input_name(path), file.bytes, &invocation->filter);
    return on_side(invocation, side, path, &file, add_capture,
                   &(struct counting){stats, side->paths.count > 1});
}

static struct at_error *read_min_change(const struct options *options, double *ret)
{
    const char *text = option_value(options, OPTION_MIN_CHANGE);
    char *end = NULL;
    double points = text ? strtod(text, &end) : default_min_change;
    if (text && (end == text || *end || !(points >= 0 && points <= 100)))
        return at_error_with_hint(
            option_blame(OPTION_MIN_CHANGE, at_error_create("cannot use '%s'", text)),
            "give percentage points from 0 to 100, such as 0.5");
    *ret = points / 100;
    return NULL;
}

static void apply_gate(struct invocation *invocation, const struct at_diff *diff)
{
    const char *blindness = at_diff_blindness(diff);
    if (at_diff_found(diff, AT_VERDICT_REGRESSED)) {
        invocation->status = EXIT_GATE;
    } else if (blindness) {
        struct at_error *error = at_error_with_hint(
            at_error_create("--fail-on-regression could not have seen a regression: %s", blindness),
            "%s",
            diff->runs[AT_OLD].items[0]->totals->basis == AT_BASIS_TRACED
                ? "give --predictor gshare or tage, or record with SPE"
                : "record for longer and without a biasing filter, or raise --min-change");
        terminal_print_error(error);
        at_error_destroy(error);
        invocation->status = EXIT_ERROR;
    }
}

struct at_error *diff_main(struct invocation *invocation)
{
    AT_AUTO(sides_deinit) struct sides sides = {0};
    AT_TRY(read_sides(invocation, &sides));
    if (option_value(invocation->options, OPTION_FIRST_DIVERGENCE))
        return find_divergence(invocation, &sides);

    AT_AUTO(at_diff_deinit) struct at_diff diff = {0};
    AT_TRY(rows_read_request(invocation, &diff.request));
    AT_TRY(read_min_change(invocation->options, &diff.min_change));
    bool gated = option_value(invocation->options, OPTION_FAIL_ON_REGRESSION);
    diff.needs_finest = gated || at_output_serves(invocation->output, AT_FOR_PEOPLE);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (path, &sides.of[side].paths) {
            struct at_stats *stats;
            AT_TRY(at_diff_add_run(&diff, side, &stats));
            AT_TRY(read_run(invocation, &sides.of[side], *path, stats));
        }
    }
    AT_TRY(at_diff_compare(&diff));
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "diff");
    struct at_error *error = at_diff_write(&diff, &writer) ?: at_writer_finish(&writer);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(invocation, &diff.health[side], side);
    /* Even if the reader has gone: a closed pipe must not open the gate. */
    if (gated)
        apply_gate(invocation, &diff);
    return error;
}
