/* What was made of a ring buffer's seam. */
#include "health/checks.h"
#include "report/numbers.h"

static const char unknown_hint[] =
    "give the sink's write pointer (RWP) with --write-pointer, or 0 if the buffer is in order";

static void describe_unknown(struct at_buffer *out, const struct at_seam *seam)
{
    at_buffer_text(out, "cannot tell where the newest trace in this buffer ends");
    if (seam->doubt == AT_SEAM_SPLICED)
        at_buffer_printf(
            out, ": the trace breaks at offset 0x%zx, as it would if an older one lay behind it",
            seam->oddity);
    else if (seam->doubt == AT_SEAM_UNMARKED)
        at_buffer_text(out, ": it seems to be in order, but no flush or exception ends it, and a "
                            "ring that wrapped by a few bytes would look the same");
    else if (seam->doubt == AT_SEAM_FULL)
        at_buffer_text(out, ": it is full, and no flush or exception ends it");
    else if (seam->earliest != seam->offset)
        at_buffer_printf(out,
                         ": the end is after offset 0x%zx and no later than 0x%zx, most likely a "
                         "little before the latter",
                         seam->earliest, seam->offset);
}

struct at_error *at_health_require_end(const struct at_session *session)
{
    if (session->seam.doubt == AT_SEAM_UNDOUBTED)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    describe_unknown(&text, &session->seam);
    return at_error_with_hint(
        at_error_create("%s: %s", session->capture->name, at_buffer_string(&text)),
        "%s; or leave out --last to list all the rows", unknown_hint);
}

bool at_check_seam(const struct at_checker *checker)
{
    const struct at_seam *seam = &checker->session->seam;
    const char *hint =
        "if the sink's write pointer (RWP) is at a different offset, give it with --write-pointer";
    /* Packets alone, as they lie in the file, make no claim about what ran last. */
    if (seam->basis == AT_SEAM_UNKNOWN && seam->earliest == seam->offset &&
        !checker->account->total.ranges)
        return false;
    /* Wrong code is then the likelier cause, and its own warning doubts all the rows. */
    if (seam->doubt == AT_SEAM_SPLICED && !seam->has_periods &&
        checker->account->total.mismatches.count)
        return true;
    if (seam->basis == AT_SEAM_UNKNOWN) {
        AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
        describe_unknown(&text, seam);
        at_warn(checker->warnings, "unknown-seam", unknown_hint,
                "%s, so the last rows may not be the last that ran", at_buffer_string(&text));
    } else if (seam->old_bytes) {
        at_warn(checker->warnings, "old-memory", seam->basis == AT_SEAM_FOUND ? hint : NULL,
                "the trace ends at offset 0x%zx; the %s after it are old memory contents, and were "
                "left out",
                seam->offset, at_format_bytes(seam->old_bytes).text);
    } else if (seam->basis == AT_SEAM_FOUND) {
        at_warn(checker->warnings, "wrapped-buffer", hint,
                "the ring buffer has wrapped, and was read from its oldest byte, at offset 0x%zx",
                seam->offset);
    }
    return seam->basis == AT_SEAM_UNKNOWN;
}
