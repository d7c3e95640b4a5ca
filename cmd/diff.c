#include "report/divergence.h"
#include "rows.h"
#include "sides.h"
#include "terminal.h"

static const double default_min_change = 0.5; /* percentage points */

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
        AT_TRY(sides_on_capture(invocation, &sides->of[side], sides->of[side].paths.items[0], NULL,
                                add_path, &(struct tracing){&divergence, side}));
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "diff");
    struct at_error *error = at_divergence_write(&divergence, &writer) ?: at_writer_finish(&writer);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        report_health(invocation, &divergence.paths[side].health, side);
    return error;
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
    AT_TRY(sides_init(&sides, invocation));
    if (option_value(invocation->options, OPTION_FIRST_DIVERGENCE))
        return find_divergence(invocation, &sides);

    AT_AUTO(at_diff_deinit) struct at_diff diff = {0};
    AT_TRY(rows_read_request(invocation, &diff.request));
    diff.metric = diff.request.view->metrics;
    AT_TRY(read_min_change(invocation->options, &diff.min_change));
    bool gated = option_value(invocation->options, OPTION_FAIL_ON_REGRESSION);
    diff.needs_finest = gated || at_output_serves(invocation->output, AT_FOR_PEOPLE);
    AT_TRY(sides_read_runs(invocation, &sides, &diff));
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
