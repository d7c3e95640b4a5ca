#include "invocation.h"
#include "report/call_trace.h"
#include "report/listing.h"

static void check_letters(struct invocation *invocation, const struct at_session *session,
                          const struct at_itrace *itrace)
{
    const unsigned of_paths = 1U << AT_EVENT_BRANCH | 1U << AT_EVENT_INSTRUCTIONS;
    bool has_path = at_session_gives(session, AT_GIVES_PATH);
    if (has_path && itrace->events & ~of_paths)
        at_warn(&invocation->effects.warnings, "unused-option", "leave them out",
                "--itrace letters f, m, t, a and M have no effect: CoreSight records no memory "
                "accesses");
    if (!has_path && itrace->call_chain)
        at_warn(&invocation->effects.warnings, "unused-option", "leave it out",
                "--itrace letter g has no effect: SPE records no call chain");
}

static struct at_error *decode(struct invocation *invocation, struct at_session *session,
                               void *context, struct at_pass_account *ret_account)
{
    const struct at_decode_request *request = context;
    if (request->last)
        AT_TRY(at_health_require_end(session));
    if (option_value(invocation->options, OPTION_CALL_TRACE)) {
        AT_TRY(at_call_trace_write(session, request->fields, request->last, invocation->output,
                                   ret_account));
        if (request->last)
            at_decode_check_end(session, ret_account, request->warnings);
        return NULL;
    }
    check_letters(invocation, session, &request->itrace);
    return at_decode_write(session, request, invocation->output, ret_account);
}

static struct at_error *check_one_kind_of_row(const struct options *options)
{
    static const enum option_id kinds[] = {OPTION_RANGES, OPTION_ITRACE, OPTION_INSN_TRACE,
                                           OPTION_CALL_TRACE};
    const char *first = NULL;
    for (size_t i = 0; i < AT_COUNT(kinds); i++) {
        const char *name = option_table[kinds[i]].name;
        if (!option_value(options, kinds[i]))
            continue;
        if (first)
            return at_error_with_hint(
                at_error_create("--%s and --%s cannot be used together, because each selects a "
                                "different kind of row",
                                first, name),
                "give one of them");
        first = name;
    }
    return NULL;
}

struct at_error *decode_main(struct invocation *invocation)
{
    struct at_decode_request request = {.fields = option_value(invocation->options, OPTION_FIELDS)};
    bool of_calls = option_value(invocation->options, OPTION_CALL_TRACE);
    AT_TRY(option_blame(OPTION_FIELDS, of_calls ? at_call_trace_check_fields(request.fields)
                                                : at_decode_check_fields(request.fields)));
    AT_TRY(check_one_kind_of_row(invocation->options));
    request.ranges = option_value(invocation->options, OPTION_RANGES);
    request.instructions = option_value(invocation->options, OPTION_INSN_TRACE);
    request.warnings = &invocation->effects.warnings;
    AT_TRY(option_number(invocation->options, OPTION_LAST, 1, UINT64_MAX, &request.last));
    const char *itrace = option_value(invocation->options, OPTION_ITRACE);
    if (itrace)
        AT_TRY(option_blame(OPTION_ITRACE, at_itrace_parse(itrace, &request.itrace)));
    return invocation_listing(invocation, AT_CONCERN_SAMPLES, decode, &request);
}
