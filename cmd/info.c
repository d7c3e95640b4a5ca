#include "report/info.h"
#include "invocation.h"

struct result {
    struct at_writer writer;
    struct at_health health;
};

static void result_deinit(struct result *result)
{
    at_writer_deinit(&result->writer);
    at_health_deinit(&result->health);
}

static struct at_error *check_options(const struct invocation *invocation)
{
    bool host = option_value(invocation->options, OPTION_HOST);
    bool config = option_value(invocation->options, OPTION_EMIT_CONFIG);
    if (host && config)
        return at_error_with_hint(
            at_error_create(
                "--emit-config cannot be used with --host, because it describes a capture"),
            "give only one of the two");
    if (!host && option_value(invocation->options, OPTION_SYSROOT))
        return at_error_with_hint(at_error_create("--sysroot needs --host"),
                                  "to look for a capture's binaries under a folder, use --symfs");
    if (config && !(invocation->output->format->holds & AT_HOLDS_FOREIGN))
        return at_error_with_hint(at_error_create("--emit-config always writes YAML"),
                                  "leave out --format");
    return NULL;
}

static struct at_error *describe_host(const struct invocation *invocation, struct at_writer *writer)
{
    const char *root = option_value(invocation->options, OPTION_SYSROOT) ?: "/";
    AT_AUTO(at_host_deinit) struct at_host host = {0};
    AT_TRY(option_blame(OPTION_SYSROOT, at_host_init(&host, root, invocation->config)));
    at_info_write_host(writer, &host);
    return NULL;
}

static struct at_error *describe_capture(struct invocation *invocation, struct at_session *session,
                                         void *context)
{
    struct result *result = context;
    if (option_value(invocation->options, OPTION_EMIT_CONFIG))
        return at_info_append_config(&result->writer.out, session, &result->health);
    AT_TRY(at_info_write(&result->writer, session, &result->health));
    /* The text has listed them as its problems, and once is enough. */
    if (at_output_serves(invocation->output, AT_FOR_PEOPLE))
        result->health.warnings.list.count = 0;
    return NULL;
}

struct at_error *info_main(struct invocation *invocation)
{
    AT_TRY(check_options(invocation));
    AT_AUTO(result_deinit) struct result result = {0};
    at_writer_init(&result.writer, invocation->output, "info");
    if (option_value(invocation->options, OPTION_HOST))
        AT_TRY(describe_host(invocation, &result.writer));
    else
        AT_TRY(invocation_on_capture(invocation, option_value(invocation->options, OPTION_INPUT),
                                     describe_capture, &result));
    AT_TRY(at_writer_finish(&result.writer));
    invocation_report_health(invocation, &result.health);
    return NULL;
}
