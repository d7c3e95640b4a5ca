#include "report/export.h"

#include <unistd.h>

#include "invocation.h"

struct job {
    struct at_export_request request;
    struct at_filter code; /* its names stay in the invocation's filter */
    struct at_health health;
};

static void job_deinit(struct job *job)
{
    at_filter_deinit(&job->code);
    at_health_deinit(&job->health);
}

static struct at_error *read_request(const struct options *options, struct at_export_request *ret)
{
    static const char *const kinds[] = {
        [AT_EXPORT_BOLT] = "bolt",       [AT_EXPORT_LLVM] = "llvm",
        [AT_EXPORT_AUTOFDO] = "autofdo", [AT_EXPORT_PERFETTO] = "perfetto",
        [AT_EXPORT_FOLDED] = "folded",   [AT_EXPORT_ARCHIVE] = "archive",
        [AT_EXPORT_LCOV] = "lcov",       [AT_EXPORT_PPROF] = "pprof",
    };
    if (!option_value(options, OPTION_TO))
        return at_error_with_hint(
            at_error_create("export needs --to"),
            "choose from bolt, llvm, autofdo, perfetto, folded, pprof, lcov, archive");
    size_t kind = 0;
    AT_TRY(option_choice(options, OPTION_TO, AT_CHOICES("kind", kinds), &kind));
    ret->kind = (enum at_export_kind)kind;
    const char *interval = option_value(options, OPTION_INTERVAL);
    if (!interval)
        return NULL;
    if (ret->kind != AT_EXPORT_PERFETTO)
        return at_error_with_hint(
            at_error_create("--interval does not apply to --to %s", kinds[kind]),
            "leave out --interval; to export a part of the capture, use --time");
    return option_blame(OPTION_INTERVAL, at_parse_duration(interval, &ret->interval));
}

static void move_terms(struct at_filter *from, struct at_filter *to, enum at_dimension dimension)
{
    to->terms[dimension] = from->terms[dimension];
    memset(&from->terms[dimension], 0, sizeof(from->terms[dimension]));
}

static enum at_concern concern_of(enum at_export_kind kind)
{
    if (kind == AT_EXPORT_ARCHIVE)
        return AT_CONCERN_SAMPLES;
    return kind == AT_EXPORT_PPROF ? AT_CONCERN_OPERATIONS : AT_CONCERN_RATES;
}

/* The capture's health often explains an export that is empty, so it is reported then too. */
static struct at_error *export(struct invocation *invocation, struct at_session *session,
                               void *context)
{
    struct job *job = context;
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};

    struct at_error *error = at_export_write(session, &job->request, invocation->output,
                                             &job->health.warnings, &account);
    struct at_error *unchecked =
        at_health_add(&job->health, session, &account, concern_of(job->request.kind), false);
    if (error)
        at_error_destroy(unchecked);
    return error ?: unchecked;
}

struct at_error *export_main(struct invocation *invocation)
{
    AT_AUTO(job_deinit) struct job job = {.request.code = &job.code};
    AT_TRY(read_request(invocation->options, &job.request));
    if (job.request.kind == AT_EXPORT_ARCHIVE && isatty(invocation->output->fd))
        return at_error_with_hint(at_error_create("an archive is not written to a terminal"),
                                  "give -o FILE, or pipe it to another command");
    if (job.request.kind == AT_EXPORT_PPROF && isatty(invocation->output->fd))
        return at_error_with_hint(at_error_create("a pprof profile is not written to a terminal"),
                                  "give -o FILE, such as -o app.pb.gz");
    move_terms(&invocation->filter, &job.code, AT_DIM_DSO);
    move_terms(&invocation->filter, &job.code, AT_DIM_SYMBOL);
    invocation->writes_while_decoding = true;
    struct at_error *error = invocation_on_capture(
        invocation, option_value(invocation->options, OPTION_INPUT), export, &job);
    invocation_report_health(invocation, &job.health);
    return error;
}
