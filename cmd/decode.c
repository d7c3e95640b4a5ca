#include "invocation.h"
#include "report/listing.h"

static struct at_error *decode(struct invocation *invocation, struct at_session *session,
                               void *request, struct at_pass_account *ret_account)
{
    return at_decode_write(session, request, invocation->output, ret_account);
}

struct at_error *decode_main(struct invocation *invocation)
{
    struct at_decode_request request = {.fields = option_value(invocation->options, OPTION_FIELDS)};
    AT_TRY(option_blame(OPTION_FIELDS, at_decode_check_fields(request.fields)));
    request.ranges = option_value(invocation->options, OPTION_RANGES);
    AT_TRY(option_number(invocation->options, OPTION_LAST, 1, UINT64_MAX, &request.last));
    const char *itrace = option_value(invocation->options, OPTION_ITRACE);
    if (itrace && request.ranges)
        return at_error_with_hint(at_error_create("--ranges and --itrace each say what a row is"),
                                  "give one of them");
    if (itrace)
        AT_TRY(option_blame(OPTION_ITRACE, at_itrace_parse(itrace, &request.itrace)));
    return invocation_listing(invocation, AT_CONCERN_SAMPLES, decode, &request);
}
