/* What keeps a CoreSight path from being whole and exact. */
#include <inttypes.h>

#include "health/checks.h"
#include "health/describe.h"
#include "report/numbers.h"

static void check_undecoded(const struct at_checker *checker)
{
    AT_AUTO(at_phrase_deinit) struct at_phrase sources = {0};
    AT_AUTO(at_phrase_deinit) struct at_phrase strangers = {0};
    uint64_t strange_bytes = 0;
    at_vector_for_each (source, &checker->account->undecoded) {
        struct at_buffer *item = at_phrase_next(source->unit ? &sources : &strangers);
        strange_bytes += source->unit ? 0 : source->bytes;
        if (item && source->unit) {
            at_describe_unit(item, source->unit);
            at_buffer_printf(item, " (%s: %s)", at_format_bytes(source->bytes).text,
                             source->reason);
        } else if (item) {
            at_buffer_printf(item, "0x%x", source->id);
        }
    }
    struct at_buffer *rest = strangers.items ? at_phrase_next(&sources) : NULL;
    if (rest)
        at_buffer_printf(rest, "%s under trace ids that the capture does not describe (%s)",
                         at_format_bytes(strange_bytes).text, at_phrase_finish(&strangers));
    if (sources.items)
        at_warn(checker->warnings, "no-decoder",
                "the other sources were decoded; describe the trace unit in a file for --config, "
                "or select sources with --trace-id",
                "skipped trace that cannot be decoded: %s", at_phrase_finish(&sources));
}

bool at_check_sources(const struct at_checker *checker)
{
    check_undecoded(checker);
    struct at_account account = checker->account->total;
    if (account.overflows)
        at_warn(checker->warnings, "overflow",
                "generate less trace: filter by address with perf's --filter, or turn cycle "
                "counts off",
                "the trace unit overflowed %s time%s, and the instructions that ran during an "
                "overflow are unknown",
                at_format_count(account.overflows).text, at_plural(account.overflows));
    for (unsigned left = account.doubts; left; left &= left - 1)
        at_warn(checker->warnings, "decoder-limit", "link armtrace against a newer OpenCSD",
                "OpenCSD %s %s; the counts are not exact", at_opencsd_version(),
                at_doubt_text((enum at_doubt)(left & -left)));
    return checker->account->undecoded.count || account.overflows || account.mismatches.count;
}

void at_describe_coverage(struct at_buffer *out, const struct at_account *account)
{
    at_buffer_printf(out, "the trace reaches missing code %s time%s",
                     at_format_count(account->dead_ends).text, at_plural(account->dead_ends));
    /*
     * Each atom is one range, if its code is at hand. Exceptions add a few ranges, so a share near
     * the whole says nothing. After a mismatch, missing code is not the only cause.
     */
    const double highest_telling_share = 0.99;
    double share = account->atoms ? (double)account->ranges / (double)account->atoms : 1;
    if (share <= highest_telling_share && !account->mismatches.count)
        at_buffer_printf(out, ", and %s of the traced branches could be followed",
                         at_format_percent(share).text);
}

bool at_binary_lacks_file(const struct at_session *session, const struct at_binary *binary)
{
    size_t index = (size_t)(binary - session->binaries.items);
    const struct at_history *history = session->capture->history;
    bool jit = index < at_history_module_count(history) &&
               at_history_module(history, (uint32_t)index)->type == AT_MODULE_JIT;
    return binary->image && !jit && at_image_status(binary->image)->state != AT_IMAGE_FOUND;
}

/* Missing files have a warning of their own. This is for code that no file could supply. */
static void check_dead_ends(const struct at_checker *checker)
{
    const struct at_account *account = &checker->account->total;
    AT_AUTO(at_phrase_deinit) struct at_phrase places = {0};
    uint64_t unmapped = account->dead_ends;
    for (size_t i = 0; i < checker->account->binaries.count; i++) {
        const struct at_binary *binary = &checker->session->binaries.items[i];
        uint64_t dead_ends = checker->account->binaries.items[i].dead_ends;
        unmapped -= dead_ends;
        if (!dead_ends || at_binary_lacks_file(checker->session, binary))
            continue;
        struct at_buffer *item = at_phrase_next(&places);
        if (item)
            at_buffer_text(item, binary->path);
    }
    /* Where files are missing too, one message says that the path is incomplete. */
    bool told = at_warnings_find(checker->warnings, "missing-binary");
    struct at_buffer *item = unmapped && !told ? at_phrase_next(&places) : NULL;
    if (item)
        at_buffer_text(item, "addresses in no known mapping");
    if (!places.items)
        return;
    AT_AUTO(at_buffer_deinit) struct at_buffer coverage = {0};
    at_describe_coverage(&coverage, account);
    at_warn(checker->warnings, "missing-code",
            "give the code with --elf FILE@ADDRESS, or for the kernel, record with `sudo perf "
            "record --kcore`; `armtrace decode --itrace=b` shows the addresses",
            "%s; there is no code for %s", at_buffer_string(&coverage), at_phrase_finish(&places));
}

static void check_kernel(const struct at_checker *checker)
{
    const struct at_history *history = checker->session->capture->history;
    for (uint32_t i = 0; i < at_history_module_count(history); i++) {
        enum at_module_type type = at_history_module(history, i)->type;
        const struct at_binary *binary = &checker->session->binaries.items[i];
        if ((type == AT_MODULE_KERNEL || type == AT_MODULE_KERNEL_OBJECT) &&
            at_pass_account_binary(checker->account, i).samples &&
            !at_image_status(binary->image)->from_kcore)
            at_warn(checker->warnings, "patched-kernel", "record with `sudo perf record --kcore`",
                    "the kernel's code was read from its files on disk, but a running kernel "
                    "patches itself, so the decoded path through the kernel may be wrong");
    }
}

static void describe_place(struct at_buffer *out, const struct at_session *session,
                           const struct at_mismatch_place *place)
{
    at_buffer_printf(out, "0x%" PRIx64, place->first);
    if (place->last != place->first)
        at_buffer_printf(out, " to 0x%" PRIx64, place->last);
    if (place->image < session->binaries.count)
        at_buffer_printf(out, " in %s", session->binaries.items[place->image].path);
}

static void check_mismatches(const struct at_checker *checker)
{
    const struct at_mismatches *mismatches = &checker->account->total.mismatches;
    if (!mismatches->count)
        return;
    AT_AUTO(at_phrase_deinit) struct at_phrase places = {0};
    for (size_t i = 0; i < mismatches->place_count; i++) {
        struct at_buffer *item = at_phrase_next(&places);
        if (item)
            describe_place(item, checker->session, &mismatches->places[i]);
    }
    at_warn(checker->warnings, "code-mismatch",
            "check that the binary is the build that ran, and that its load address is right",
            "the trace and the code disagree %s time%s, %s %s; the instructions leading up to each "
            "mismatch are left out, and the rest may be wrong too",
            at_format_count(mismatches->count).text, at_plural(mismatches->count),
            mismatches->place_count == AT_MISMATCH_PLACES ? "for instance at" : "at",
            at_phrase_finish(&places));
}

void at_check_path(const struct at_checker *checker)
{
    check_mismatches(checker);
    check_dead_ends(checker);
    check_kernel(checker);
}
