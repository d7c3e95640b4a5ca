#include "report/annotate.h"
#include "report/diff.h"
#include "report/format.h"
#include "rows.h"

static struct at_error *add_capture(struct invocation *invocation, struct at_session *session,
                                    void *stats)
{
    return at_stats_add(stats, session, invocation->options->values[OPTION_INPUT].count > 1);
}

static struct at_error *write_report(const struct invocation *invocation, struct at_stats *stats)
{
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "stats");
    AT_TRY(at_stats_write(stats, &writer));
    AT_TRY(at_annotate_for_page(stats, &writer));
    return at_writer_finish(&writer);
}

/* A report can be read back if it is by the view's finest keys, and has room for more than rows. */
static void plan_baseline(const struct invocation *invocation, struct at_stats_request *request)
{
    const struct at_output *output = invocation->output;
    size_t captures = invocation->options->values[OPTION_INPUT].count;
    bool is_finest = request->view->metrics && !(request->view->finest_keys & ~request->keys.set);
    request->is_baseline = is_finest && at_output_serves(output, AT_FOR_SCRIPTS) &&
                           output->format->holds & AT_HOLDS_FACTS;
    request->with_reference = request->is_baseline;
    request->keeps_runs = request->is_baseline && captures > 1 && captures <= AT_MOST_RUNS;
}

struct at_error *stats_main(struct invocation *invocation)
{
    struct at_stats_request request;
    AT_TRY(rows_read_request(invocation, &request));
    AT_AUTO(at_buffer_deinit) struct at_buffer command = {0};
    options_append_command(invocation->options, &command);
    request.command = at_buffer_string(&command);
    AT_TRY(at_buffer_check(&command));
    request.with_charts = at_output_serves(invocation->output, AT_FOR_PAGES);
    plan_baseline(invocation, &request);
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
    AT_TRY(at_stats_create(&request, &stats));
    at_vector_for_each (path, &invocation->options->values[OPTION_INPUT])
        AT_TRY(invocation_on_capture(invocation, *path, add_capture, stats));
    rows_check_order(invocation, stats);
    invocation_check_names(invocation, &stats->health.warnings);
    struct at_error *error = write_report(invocation, stats);
    /* Last, so that a long table does not scroll them away. */
    invocation_report_health(invocation, &stats->health);
    return error;
}
