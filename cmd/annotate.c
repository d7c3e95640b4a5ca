#include "report/annotate.h"
#include "invocation.h"

static struct at_error *annotate(struct invocation *invocation, struct at_session *session,
                                 void *health)
{
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, invocation->output, "annotate");
    bool whole = option_value(invocation->options, OPTION_ALL);
    AT_TRY(at_annotate(session, invocation->predictor, whole, &writer, health));
    return at_writer_finish(&writer);
}

struct at_error *annotate_main(struct invocation *invocation)
{
    const struct options *options = invocation->options;
    if (option_value(options, OPTION_SYMBOL) && option_value(options, OPTION_ADDR_RANGE))
        return at_error_with_hint(
            at_error_create("--symbol and --addr-range cannot be used together, because each "
                            "selects the code to show"),
            "give one of them");
    AT_AUTO(at_health_deinit) struct at_health health = {0};
    struct at_error *error =
        invocation_on_capture(invocation, option_value(options, OPTION_INPUT), annotate, &health);
    invocation_report_health(invocation, &health);
    return error;
}
