/* Trace that is damaged, or that the kernel or the recorder lost. */
#include <inttypes.h>

#include "health/checks.h"
#include "health/describe.h"
#include "report/numbers.h"

static bool check_damage(const struct at_checker *checker)
{
    struct at_account sum = checker->account->total;
    if (!sum.gaps)
        return false;
    const struct at_account *first = checker->account->streams.items;
    const struct at_stream *stream = checker->session->capture->streams.items;
    for (; !first->gaps; first++)
        stream++;
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    at_describe_stream(&name, stream);
    at_warn(checker->warnings, "damaged-trace",
            "`armtrace dump` shows the damaged bytes; the rest of the trace was decoded",
            "skipped %s of damaged trace in %s gap%s, the first %s offset 0x%" PRIx64 " of %s (%s)",
            at_format_bytes(sum.damaged_bytes).text, at_format_count(sum.gaps).text,
            at_plural(sum.gaps), first->first_gap_is_later ? "in the block at" : "at",
            first->first_gap_offset, at_buffer_string(&name), first->first_gap_reason);
    return true;
}

struct loss_kind {
    size_t counter; /* in struct at_loss */
    const char *code, *message, *hint;
};

static const struct loss_kind loss_kinds[] = {
    {offsetof(struct at_loss, truncated), "truncated-trace",
     "the trace buffer filled, and trace was lost",
     "use a larger AUX buffer, as with `sudo perf record -m,64M`, or record less, with a longer "
     "period (-c) or a filter"},
    {offsetof(struct at_loss, partial), "partial-trace",
     "the kernel reported gaps or incomplete records in the trace",
     "use a larger AUX buffer, as with `sudo perf record -m,64M`"},
    {offsetof(struct at_loss, collided), "collisions",
     "samples collided and were dropped, so slow operations and their neighbours are undercounted",
     "sample less often, as with `perf record -c 16384`"},
};

/* A flag says that some trace was lost, not how much, so the message counts flags. */
static bool check_loss(struct at_warnings *warnings, const struct at_capture *capture,
                       const struct loss_kind *kind)
{
    AT_AUTO(at_phrase_deinit) struct at_phrase places = {0};
    at_vector_for_each (stream, &capture->streams) {
        uint64_t count = at_load64((const char *)&stream->loss + kind->counter);
        struct at_buffer *item = count ? at_phrase_next(&places) : NULL;
        if (item) {
            at_describe_stream(item, stream);
            at_buffer_printf(item, " (%" PRIu64 " of %" PRIu64 " buffers)", count,
                             stream->loss.reports);
        }
    }
    if (places.items)
        at_warn(warnings, kind->code, at_trace_source_of(capture)->loss_hint ?: kind->hint,
                "%s: %s", kind->message, at_phrase_finish(&places));
    return places.items > 0;
}

static bool check_missing(struct at_warnings *warnings, const struct at_capture *capture)
{
    uint64_t missing = 0;
    at_vector_for_each (stream, &capture->streams)
        missing += stream->loss.missing_bytes;
    if (missing)
        at_warn(warnings, "missing-trace",
                "let perf finish writing the file, and use a larger AUX buffer, as with `sudo perf "
                "record -m,64M`",
                "%s of trace that the kernel reported are not in the file",
                at_format_bytes(missing).text);
    return missing > 0;
}

/* Whether --trace-id passed over all of the trace, by naming no source that the capture has. */
static bool check_selection(const struct at_checker *checker)
{
    if (!checker->session->capture->units.count || checker->account->undecoded.count)
        return false;
    at_vector_for_each (unit, &checker->session->capture->units) {
        if (at_filter_keeps_id(checker->session->options.filter, AT_DIM_TRACE_ID, unit->trace_id))
            return false;
    }
    at_warn(checker->warnings, "unknown-trace-id",
            "`armtrace info` lists the trace units and their ids",
            "--trace-id names no source of this capture, so nothing was decoded");
    return true;
}

/* A wrapped buffer always loses a little at its start. That it lost all is worth a word. */
static void check_lead_in(const struct at_checker *checker)
{
    struct at_account sum = checker->account->total;
    if (sum.lead_in_bytes > sum.decoded_bytes)
        at_warn(checker->warnings, "no-sync",
                "record more trace at a time, for example into a larger buffer; `armtrace dump` "
                "shows the skipped bytes",
                "most of the trace (%s) was skipped, because it comes before any %s at which "
                "decoding can start",
                at_format_bytes(sum.lead_in_bytes).text, checker->session->source->entry_point);
}

bool at_check_trace(const struct at_checker *checker)
{
    const struct at_capture *capture = checker->session->capture;
    bool lossy = check_damage(checker) || capture->unusable_bytes || capture->recording.incomplete;
    for (size_t i = 0; i < AT_COUNT(loss_kinds); i++)
        lossy |= check_loss(checker->warnings, capture, &loss_kinds[i]);
    if (!check_selection(checker))
        check_lead_in(checker);
    return check_missing(checker->warnings, capture) || lossy;
}

double at_lost_share(const struct at_capture *capture, const struct at_account *account)
{
    uint64_t lost = account->damaged_bytes + account->undecoded_bytes + capture->unusable_bytes;
    uint64_t buffers = 0, truncated = 0;
    at_vector_for_each (stream, &capture->streams) {
        lost += stream->loss.missing_bytes;
        buffers += stream->loss.reports;
        truncated += stream->loss.truncated;
    }
    double whole = (double)lost + (double)account->decoded_bytes + (double)account->unwanted_bytes;
    double measured = lost ? (double)lost / whole : 0;
    /* A flag does not say how much was lost, so the share of flagged buffers stands in for it. */
    double flagged = buffers ? (double)truncated / (double)buffers : 0;
    return measured + (1 - measured) * flagged;
}
