/* A filter on time that the trace's timestamps cannot answer. */
#include <inttypes.h>

#include "health/checks.h"
#include "report/numbers.h"

static const char code[] = "unusable-time";

static bool lacks_timestamps(const struct at_checker *checker)
{
    const struct at_session *session = checker->session;
    const struct at_account *account = &checker->account->total;
    if (!at_session_gives(session, AT_GIVES_PATH))
        return account->untimed && account->untimed == account->records;
    if (session->duration.in_ticks)
        return !session->duration.window.end;
    at_vector_for_each (unit, &session->capture->units) {
        if (at_unit_has_timestamps(&unit->config))
            return false;
    }
    return true;
}

static void check_term(const struct at_checker *checker, const struct at_filter_term *term)
{
    const struct at_duration *duration = &checker->session->duration;
    bool lacks_clock = duration->in_ticks || !checker->session->capture->clock.known;
    bool needs_clock = term->relative ? !duration->in_ticks : !term->in_ticks;
    struct at_window ticks = duration->window;
    AT_AUTO(at_buffer_deinit) struct at_buffer hint = {0};
    if (duration->in_ticks)
        at_buffer_printf(&hint, "give percentages, or ticks within %" PRIu64 "t,%" PRIu64 "t",
                         ticks.start, ticks.end - 1);
    else
        at_buffer_text(&hint,
                       "give ticks, such as 500t,900t; `armtrace decode -F ticks` lists them");
    if (needs_clock && lacks_clock)
        at_warn(checker->warnings, code, at_buffer_string(&hint),
                "--time cannot select by %s, because the trace's timestamps are raw ticks that "
                "cannot be converted",
                term->relative ? "percentages" : "seconds");
    else if (term->in_ticks && duration->in_ticks &&
             (term->window.end <= ticks.start || term->window.start >= ticks.end))
        at_warn(checker->warnings, code, at_buffer_string(&hint),
                "--time names ticks that lie outside the trace");
    checker->warnings->failed |= hint.failed;
}

void at_check_time_filter(const struct at_checker *checker)
{
    const struct at_filter *filter = checker->session->options.filter;
    if (at_filter_has(filter, AT_DIM_TIME) && lacks_timestamps(checker))
        at_warn(checker->warnings, code, "leave it out, or record with timestamps",
                "--time selects nothing, because the trace has no timestamps");
    at_vector_for_each (term, &filter->terms[AT_DIM_TIME]) {
        if (!at_warnings_find(checker->warnings, code))
            check_term(checker, term);
    }
}
