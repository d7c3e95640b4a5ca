#include <float.h>

#include "report/divergence.h"
#include "rows.h"
#include "sides.h"
#include "terminal.h"

static const double usual_min_change = 0.5; /* percentage points */
static const double usual_min_growth = 5;   /* percent */

static void report_health(struct invocation *invocation, const struct at_health *health,
                          enum at_side side)
{
    AT_AUTO(at_health_deinit) struct at_health named = {.lossy = health->lossy};
    at_warnings_append(&named.warnings, &health->warnings, side == AT_OLD ? "old" : "new");
    invocation_report_health(invocation, &named);
}

struct tracing {
    struct at_divergence *divergence;
    const struct sides *sides;
    struct at_image_set *shared_images;
};

static struct at_error *trace_new(struct invocation *invocation, struct at_session *session,
                                  void *context)
{
    (void)invocation;
    const struct tracing *tracing = context;
    AT_TRY(at_divergence_add(tracing->divergence, AT_NEW, session));
    return at_divergence_locate(tracing->divergence, AT_NEW, session);
}

/* The old capture is needed again after the new one. It stays open, since it may be a pipe. */
static struct at_error *trace_both(struct invocation *invocation, struct at_session *session,
                                   void *context)
{
    struct tracing *tracing = context;
    AT_TRY(at_divergence_add(tracing->divergence, AT_OLD, session));
    const struct side *new = &tracing->sides->of[AT_NEW];
    invocation->images = tracing->shared_images;
    AT_TRY(sides_on_capture(invocation, new, new->paths.items[0], NULL, trace_new, tracing));
    AT_TRY(at_divergence_locate(tracing->divergence, AT_OLD, session));
    return at_divergence_conclude(tracing->divergence, session);
}

static struct at_error *find_divergence(struct invocation *invocation, const struct sides *sides)
{
    if (sides->of[AT_OLD].paths.count + sides->of[AT_NEW].paths.count > 2 ||
        option_value(invocation->options, OPTION_FAIL_ON_REGRESSION) ||
        !(invocation->output->format->holds & AT_HOLDS_FACTS))
        return at_error_with_hint(
            at_error_create("--first-divergence cannot be combined with these options"),
            "give one old and one new capture, use --format text or json, and leave out "
            "--fail-on-regression");
    AT_AUTO(at_divergence_deinit) struct at_divergence divergence;
    at_divergence_init(&divergence);
    const struct side *old = &sides->of[AT_OLD];
    struct tracing tracing = {&divergence, sides, invocation->images};
    AT_TRY(sides_on_capture(invocation, old, old->paths.items[0], NULL, trace_both, &tracing));
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "diff");
    struct at_error *error = at_divergence_write(&divergence, &writer) ?: at_writer_finish(&writer);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(invocation, &divergence.paths[side].health, side);
    return error;
}

/* Reads a percentage as a fraction. */
static struct at_error *read_percent(const struct options *options, enum option_id id, double usual,
                                     double *ret)
{
    const char *text = option_value(options, id);
    char *end = NULL;
    double percent = text ? strtod(text, &end) : usual;
    bool is_points = id == OPTION_MIN_CHANGE;
    if (text && !is_points && end > text && *end == '%')
        end++;
    if (text && (end == text || *end || !(percent >= 0 && percent <= (is_points ? 100 : DBL_MAX))))
        return at_error_with_hint(option_blame(id, at_error_create("cannot use '%s'", text)),
                                  is_points ? "give percentage points from 0 to 100, such as 0.5"
                                            : "give a percentage of 0 or more, such as 5");
    *ret = percent / 100;
    return NULL;
}

/* This needs the runs, since `same` means that each of them did the same work. */
static struct at_error *read_work(const struct options *options, struct at_diff *diff)
{
    const double widest_ratio = 1e6;
    const char *text = option_value(options, OPTION_WORK) ?: "auto";
    double *work = diff->given_work;
    if (strcmp(text, "auto") == 0)
        return NULL;
    if (strcmp(text, "same") == 0) {
        work[AT_OLD] = (double)diff->runs[AT_OLD].count;
        work[AT_NEW] = (double)diff->runs[AT_NEW].count;
        return NULL;
    }
    char *end;
    work[AT_OLD] = strtod(text, &end);
    work[AT_NEW] = *end == ',' ? strtod(end + 1, &end) : 0;
    double ratio = work[AT_NEW] / work[AT_OLD];
    if (!*end && work[AT_OLD] > 0 && ratio >= 1 / widest_ratio && ratio <= widest_ratio)
        return NULL;
    return at_error_with_hint(
        option_blame(OPTION_WORK, at_error_create("cannot use '%s'", text)),
        "give auto, same, or two numbers above 0 in one unit, such as 1200,3600");
}

static struct at_error *read_settings(const struct invocation *invocation, struct at_diff *diff)
{
    const struct options *options = invocation->options;
    AT_TRY(rows_read_request(invocation, &diff->request));
    const struct at_view *view = diff->request.view;
    if (!view->metrics)
        return at_error_with_hint(at_error_create("--view %s cannot be compared", view->name),
                                  "use --view branch or memory");
    struct at_choices metrics = {"metric", view->metrics, 0, sizeof(*view->metrics)};
    while (view->metrics[metrics.count].word)
        metrics.count++;
    if (metrics.count == 1 && option_value(options, OPTION_METRIC))
        return at_error_with_hint(
            at_error_create("--metric does not apply to --view %s", view->name),
            "add --view memory, or leave it out");
    size_t index = 0;
    AT_TRY(option_choice(options, OPTION_METRIC, metrics, &index));
    diff->metric = &view->metrics[index];
    diff->has_min_change = option_value(options, OPTION_MIN_CHANGE);
    diff->shows_finest = at_output_serves(invocation->output, AT_FOR_PEOPLE);
    AT_TRY(read_percent(options, OPTION_MIN_CHANGE, usual_min_change, &diff->min_change));
    return read_percent(options, OPTION_MIN_GROWTH, usual_min_growth, &diff->min_growth);
}

static void apply_gate(struct invocation *invocation, const struct at_diff_outcome *outcome)
{
    if (outcome->verdict == AT_VERDICT_REGRESSED) {
        invocation->status = EXIT_GATE;
    } else if (outcome->doubt) {
        struct at_error *error = at_error_with_hint(
            at_error_create("--fail-on-regression cannot rule out a regression: %s",
                            outcome->doubt),
            "%s", outcome->cure);
        terminal_print_error(error);
        at_error_destroy(error);
        invocation->status = EXIT_ERROR;
    }
}

struct at_error *diff_main(struct invocation *invocation)
{
    AT_AUTO(sides_deinit) struct sides sides = {0};
    AT_TRY(sides_init(&sides, invocation));
    if (option_value(invocation->options, OPTION_FIRST_DIVERGENCE))
        return find_divergence(invocation, &sides);

    AT_AUTO(at_diff_deinit) struct at_diff diff = {.threads = invocation->threads};
    AT_TRY(read_settings(invocation, &diff));
    AT_TRY(sides_read_runs(invocation, &sides, &diff));
    AT_TRY(read_work(invocation->options, &diff));
    rows_check_order(invocation, diff.runs[AT_NEW].items[0]);
    AT_TRY(at_diff_compare(&diff));
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "diff");
    struct at_error *error = at_diff_write(&diff, &writer) ?: at_writer_finish(&writer);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(invocation, &diff.health[side], side);
    /* Even if the reader has gone: a closed pipe must not open the gate. */
    if (option_value(invocation->options, OPTION_FAIL_ON_REGRESSION))
        apply_gate(invocation, &diff.outcome);
    return error;
}
