#include <sys/stat.h>

#include "report/divergence.h"
#include "rows.h"
#include "support/file.h"
#include "terminal.h"

static const double default_min_change = 0.5; /* percentage points */

/* The captures of one side, and where its binaries are. */
struct side {
    option_values paths;
    struct at_image_search search;
    struct at_image_set *images; /* NULL to use the run's */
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
static struct at_error *read_sides(const struct run *run, struct sides *sides)
{
    static const char *const defaults[AT_SIDES] = {"perf.data.old", "perf.data"};
    const option_values *operands = &run->options->values[OPTION_INPUT];
    size_t used = 0, named = 0;
    for (enum at_side which = 0; which < AT_SIDES; which++) {
        struct side *side = &sides->of[which];
        at_vector_for_each (path, &run->options->values[which == AT_OLD ? OPTION_OLD : OPTION_NEW])
            AT_TRY_ALLOC(at_vector_push(&side->paths, *path));
        named += side->paths.count;
        if (!side->paths.count)
            AT_TRY_ALLOC(at_vector_push(
                &side->paths, used < operands->count ? operands->items[used++] : defaults[which]));
        side->search = run->search;
        side->search.symfs =
            option_value(run->options, which == AT_OLD ? OPTION_OLD_SYMFS : OPTION_NEW_SYMFS);
        if (side->search.symfs)
            AT_TRY(at_image_set_create(&side->search, &side->images));
    }
    if (named && used < operands->count)
        return at_error_with_hint(at_error_create("'%s' is on neither side", operands->items[used]),
                                  "put --old or --new ahead of each capture");
    return NULL;
}

static struct at_error *on_side(struct run *run, const struct side *side, const char *path,
                                session_fn *work, void *context)
{
    struct at_image_set *shared = run->images;
    run->images = side->images ?: shared;
    struct at_error *error = run_on_capture(run, path, work, context);
    run->images = shared;
    return error;
}

static void report_health(struct run *run, const struct at_health *health, enum at_side side)
{
    AT_AUTO(at_health_deinit) struct at_health named = {.lossy = health->lossy};
    at_warnings_append(&named.warnings, &health->warnings, side == AT_OLD ? "old" : "new");
    run_report_health(run, &named);
}

struct tracing {
    struct at_divergence *divergence;
    enum at_side side;
};

static struct at_error *add_path(struct run *run, struct at_session *session, void *context)
{
    (void)run;
    const struct tracing *tracing = context;
    return at_divergence_add(tracing->divergence, tracing->side, session);
}

static struct at_error *find_divergence(struct run *run, const struct sides *sides)
{
    enum at_format format = run->output->format;
    if (sides->of[AT_OLD].paths.count + sides->of[AT_NEW].paths.count > 2 ||
        option_value(run->options, OPTION_FAIL_ON_REGRESSION) ||
        (format != AT_FORMAT_TEXT && format != AT_FORMAT_JSON))
        return at_error_with_hint(
            at_error_create("--first-divergence compares two paths, not rates"),
            "give it one capture a side, text or json, and no gate");
    AT_AUTO(at_divergence_destroyp) struct at_divergence *divergence = NULL;
    AT_TRY(at_divergence_create(&divergence));
    for (enum at_side side = 0; side < AT_SIDES; side++)
        AT_TRY(on_side(run, &sides->of[side], sides->of[side].paths.items[0], add_path,
                       &(struct tracing){divergence, side}));
    struct at_error *error = at_divergence_write(divergence, run->output);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(run, at_divergence_health(divergence, side), side);
    return error;
}

struct counting {
    struct at_stats *stats;
    bool named;
};

static struct at_error *add_capture(struct run *run, struct at_session *session, void *context)
{
    (void)run;
    const struct counting *counting = context;
    return at_stats_add(counting->stats, session, counting->named);
}

static struct at_error *read_run(struct run *run, const struct side *side, const char *path,
                                 struct at_stats *stats)
{
    struct stat status;
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        AT_TRY(at_file_init(&file, path));
    if (at_stats_is_saved(file.bytes))
        return at_stats_load(stats, path, file.bytes, &run->filter);
    return on_side(run, side, path, add_capture, &(struct counting){stats, side->paths.count > 1});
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

static void apply_gate(struct run *run, const struct at_diff_report *report)
{
    bool regressed = report->tables->total.verdict == AT_VERDICT_REGRESSED;
    for (size_t i = 0; i < report->table_count; i++)
        regressed |= report->tables[i].verdicts[AT_VERDICT_REGRESSED] > 0;
    const char *blindness = at_diff_blindness(report->diff, report->tables);
    if (regressed) {
        run->status = EXIT_GATE;
    } else if (blindness) {
        struct at_error *error = at_error_with_hint(
            at_error_create("--fail-on-regression could not have seen a regression: %s", blindness),
            "%s",
            report->tables->total.sides[AT_OLD].basis == AT_BASIS_TRACED
                ? "give --predictor gshare or tage, or record with SPE"
                : "record for longer and without a biasing filter, or raise --min-change");
        terminal_print_error(error);
        at_error_destroy(error);
        run->status = EXIT_ERROR;
    }
}

struct tables {
    struct at_diff_table of[2];
};

static void tables_deinit(struct tables *tables)
{
    at_diff_table_deinit(&tables->of[0]);
    at_diff_table_deinit(&tables->of[1]);
}

static struct at_keys usual_keys(const struct row_settings *settings, enum at_by by)
{
    struct at_keys keys = at_keys_of(by);
    if (settings->interval)
        at_keys_add(&keys, AT_WORD_TIME);
    return keys;
}

static struct at_error *report_rates(struct run *run, const struct at_diff *diff,
                                     const struct row_settings *settings)
{
    const struct at_selection *selection = &settings->selection;
    bool gated = option_value(run->options, OPTION_FAIL_ON_REGRESSION);
    AT_AUTO(tables_deinit) struct tables tables = {0};
    struct at_diff_report report = {diff, tables.of, 1, selection};
    struct at_keys keys =
        settings->by_default ? usual_keys(settings, AT_WORD_FUNCTION) : selection->keys;
    AT_TRY(at_diff_table_init(&tables.of[0], diff, &keys));
    if (settings->by_default && (gated || settings->summary)) {
        keys = usual_keys(settings, AT_WORD_BRANCH);
        AT_TRY(at_diff_table_init(&tables.of[report.table_count++], diff, &keys));
    }
    struct at_error *error = at_diff_write(&report, run->output);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(run, &diff->health[side], side);
    /* Even if the reader has gone: a closed pipe must not open the gate. */
    if (gated)
        apply_gate(run, &report);
    return error;
}

struct at_error *diff_main(struct run *run)
{
    AT_AUTO(sides_deinit) struct sides sides = {0};
    AT_TRY(read_sides(run, &sides));
    if (option_value(run->options, OPTION_FIRST_DIVERGENCE))
        return find_divergence(run, &sides);

    struct row_settings settings;
    AT_TRY(rows_read_settings(run, &settings));
    AT_AUTO(at_diff_deinit) struct at_diff diff = {0};
    AT_TRY(read_min_change(run->options, &diff.min_change));
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (path, &sides.of[side].paths) {
            struct at_stats *stats;
            AT_TRY(at_diff_add_run(&diff, side, &settings.selection.keys, settings.interval,
                                   run->predictor, &stats));
            AT_TRY(read_run(run, &sides.of[side], *path, stats));
        }
    }
    AT_TRY(at_diff_match(&diff));
    return report_rates(run, &diff, &settings);
}
