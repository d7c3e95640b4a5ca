#include "health/checks.h"

void at_health_deinit(struct at_health *health)
{
    at_warnings_deinit(&health->warnings);
}

struct at_error *at_health_add(struct at_health *health, struct at_session *session,
                               const struct at_pass_account *pass, enum at_concern concern,
                               bool named)
{
    const struct at_capture *capture = session->capture;
    struct at_account account = pass->total;
    health->bytes += capture->bytes;
    health->decoded_bytes += account.decoded_bytes;
    health->padding_bytes += account.padding_bytes + capture->padding_bytes;
    health->skipped_bytes += account.lead_in_bytes + account.damaged_bytes +
                             account.undecoded_bytes + account.unwanted_bytes +
                             capture->repeated_bytes + capture->unusable_bytes;

    health->damaged |= account.gaps > 0;
    health->cut_off |= capture->recording.incomplete;
    health->lost_share = AT_MAX(health->lost_share, at_lost_share(capture, &account));

    AT_AUTO(at_warnings_deinit) struct at_warnings found = {0};
    at_warnings_append(&found, &capture->warnings, NULL);
    struct at_checker checker = {&found, session, pass};
    health->lossy |= at_check_trace(&checker);
    health->lossy |= at_check_sources(&checker);
    bool has_no_end = at_check_seam(&checker);
    health->lossy |= has_no_end;
    health->doubtful |= has_no_end;
    if (concern >= AT_CONCERN_RATES)
        at_check_sampling(&found, session, concern);
    if (concern >= AT_CONCERN_SAMPLES) {
        at_check_ids(&checker);
        at_check_time_filter(&checker);
        at_check_attribution(&checker);
        at_check_binaries(&checker);
        if (at_session_gives(session, AT_GIVES_PATH))
            at_check_path(&checker);
    }
    health->doubtful |=
        account.doubts || account.mismatches.count || at_warnings_find(&found, "patched-kernel");
    health->lacks_code |= account.dead_ends > 0;
    at_warnings_append(&health->warnings, &found, named ? capture->name : NULL);
    AT_TRY_ALLOC(!health->warnings.failed);
    return at_image_set_check(session->options.images);
}
