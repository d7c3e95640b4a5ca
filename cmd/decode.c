#include "report/listing.h"
#include "run.h"

static struct at_error *decode(struct run *run, struct at_session *session, void *request,
                               struct at_pass_account *ret_account)
{
    return at_decode_write(session, request, run->output, ret_account);
}

struct at_error *decode_main(struct run *run)
{
    struct at_decode_request request = {.fields = option_value(run->options, OPTION_FIELDS)};
    AT_TRY(option_blame(OPTION_FIELDS, at_decode_check_fields(request.fields)));
    request.ranges = option_value(run->options, OPTION_RANGES);
    AT_TRY(option_number(run->options, OPTION_LAST, 1, UINT64_MAX, &request.last));
    const char *itrace = option_value(run->options, OPTION_ITRACE);
    if (itrace && request.ranges)
        return at_error_with_hint(at_error_create("--ranges and --itrace each say what a row is"),
                                  "give one of them");
    if (itrace)
        AT_TRY(option_blame(OPTION_ITRACE, at_itrace_parse(itrace, &request.itrace)));
    return run_listing(run, AT_CONCERN_SAMPLES, decode, &request);
}
