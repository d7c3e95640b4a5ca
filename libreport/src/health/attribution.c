/* Samples whose thread, time, mapping or binary is unknown. */
#include "health/checks.h"
#include "health/describe.h"
#include "report/numbers.h"
#include "support/text.h"

/* A few samples always fall between a thread's records, which is not worth a warning. */
static const double notable_share = 0.01;

uint64_t at_account_samples(const struct at_account *account)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < AT_ATTRIBUTIONS; i++)
        samples += account->attributed[i];
    return samples;
}

static double share_of(uint64_t count, const struct at_account *account)
{
    uint64_t samples = at_account_samples(account);
    return samples ? (double)count / (double)samples : 0;
}

/* A listing can make several samples of one range, and it is those that binaries count. */
static double share_of_binaries(uint64_t count, const struct at_pass_account *account)
{
    uint64_t in_binaries = 0;
    at_vector_for_each (binary, &account->binaries)
        in_binaries += binary->samples;
    uint64_t samples = AT_MAX(in_binaries, at_account_samples(&account->total));
    return samples ? (double)count / (double)samples : 0;
}

void at_check_attribution(const struct at_checker *checker)
{
    const struct at_history *history = checker->session->capture->history;
    struct at_account account = checker->account->total;
    const int32_t *tids;
    /* A raw buffer has no records at all, and that is no fault of the recording. */
    bool has_records = at_history_thread_ids(history, &tids) || at_history_module_count(history);

    if (account.unconverted && checker->session->capture->clock.is_foreign)
        at_warn(checker->warnings, "no-time-conversion", "record without -k or --clockid",
                "the capture was recorded with -k (--clockid), and trace timestamps cannot be "
                "converted to that clock, so times are unknown and context-switch records cannot "
                "identify threads");
    else if (account.unconverted && checker->session->capture->recording.event_names.count)
        at_warn(checker->warnings, "no-time-conversion",
                "`decode -F ticks` gives the raw timestamps",
                "the capture does not say how to convert its timestamps, so times are unknown");
    if (checker->session->foreign_contexts)
        at_warn(checker->warnings, "pid-namespace",
                "to attribute samples to threads exactly, record from the host's PID namespace",
                "the trace's thread ids match no recorded thread, as happens inside a container, "
                "so threads were identified from context-switch records instead");
    double unknown = share_of(account.attributed[AT_FROM_NOTHING], &account);
    /* Counts that were summed across contexts do not say how many had no thread. */

    if (unknown >= notable_share && !account.summed && has_records)
        at_warn(checker->warnings, "unknown-thread",
                "record as root on a kernel with CONFIG_PID_IN_CONTEXTIDR, or with timestamps "
                "and `perf record --switch-events`",
                "the thread of %s of the samples is unknown", at_format_percent(unknown).text);
    double unmapped = share_of(account.unmapped, &account);
    if (unmapped >= notable_share)
        at_warn(checker->warnings, "unmapped-address",
                "give the binary and its load address with --elf FILE@ADDRESS",
                "%s of the samples lie in no known mapping", at_format_percent(unmapped).text);
}

/* As at_filter_match_ids, for every process that has had a thread of this id. */
static unsigned match_thread(const struct at_history *history, const struct at_filter *filter,
                             int32_t tid)
{
    unsigned matched = 0;
    for (uint64_t time = 0; time < AT_TIME_UNKNOWN;) {
        struct at_thread thread = at_history_thread(history, tid, time);
        matched |= at_filter_match_ids(filter, thread.pid, tid);
        time = AT_MAX(thread.times.end, time + 1);
    }
    return matched;
}

/* A recorded thread needs no samples, and the trace can name a thread that no record does. */
void at_check_ids(const struct at_checker *checker)
{
    const struct at_history *history = checker->session->capture->history;
    const struct at_filter *filter = checker->session->options.filter;
    unsigned unmatched = (at_filter_has(filter, AT_DIM_PID) ? AT_DIM(PID) : 0) |
                         (at_filter_has(filter, AT_DIM_TID) ? AT_DIM(TID) : 0);
    unmatched &= ~checker->account->total.matched_ids;
    const int32_t *tids;
    size_t count = at_history_thread_ids(history, &tids);
    for (size_t i = 0; i < count && unmatched; i++)
        unmatched &= ~match_thread(history, filter, tids[i]);

    if (unmatched & AT_DIM(PID))
        at_warn(checker->warnings, "unknown-id",
                count ? "`armtrace stats --by pid` lists the ids in the capture"
                      : "the capture records no processes, but --tid selects by the trace's "
                        "context ids",
                "--pid matches no recorded process, and none of the samples that were read");
    if (unmatched & AT_DIM(TID))
        at_warn(checker->warnings, "unknown-id",
                "`armtrace stats --by tid` lists the ids in the capture",
                "--tid matches no recorded thread, and none of the samples that were read");
}

struct used_binary {
    const char *path;
    struct at_image *image;
    uint64_t samples; /* including the paths that ended in it */
    bool lacks_names;
};

static int compare_samples(const void *left, const void *right)
{
    const struct used_binary *a = left, *b = right;
    return a->samples != b->samples ? AT_COMPARE(b->samples, a->samples)
                                    : at_compare_strings(a->path, b->path);
}

struct binary_fault {
    enum at_image_state state;
    const char *code, *message, *hint;
};

static const struct binary_fault binary_faults[] = {
    {AT_IMAGE_MISSING, "missing-binary", "not found",
     "copy the binaries to this machine (`armtrace export --to archive` collects them) and give "
     "--symfs DIR, --buildid-dir DIR or --elf FILE, or set DEBUGINFOD_URLS; for the kernel, give "
     "--vmlinux or --kallsyms"},
    {AT_IMAGE_MISMATCH, "build-id-mismatch",
     "not used, because the build id is not the recorded one",
     "give the build that was recorded, with --symfs DIR, --buildid-dir DIR or --elf FILE"},
    {AT_IMAGE_UNUSABLE, "unusable-binary", "unusable",
     "give the binaries that were recorded, with --symfs DIR, --buildid-dir DIR or --elf FILE"},
    {AT_IMAGE_UNCERTAIN, "uncertain-binary",
     "left without symbols, because no build id was recorded and a different file may have run",
     "give the file that ran with --elf FILE, under its recorded name, and add --pid if several "
     "files ran at one path; `perf record --buildid-mmap` avoids this"},
};

static void check_fault(const struct at_checker *checker, const struct used_binary *binaries,
                        size_t count, const struct binary_fault *fault)
{
    const struct at_account *account = &checker->account->total;
    AT_AUTO(at_phrase_deinit) struct at_phrase names = {0};
    uint64_t samples = 0;
    const char *told = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct at_image_status *status = at_image_status(binaries[i].image);
        if (status->state != fault->state)
            continue;
        samples += binaries[i].samples;
        struct at_buffer *item = at_phrase_next(&names);
        if (item)
            at_buffer_text(item, binaries[i].path);
        bool shared = fault->state == AT_IMAGE_MISSING && !at_compare_strings(told, status->reason);
        if (item && status->reason && !shared)
            at_buffer_printf(item, " (%s)", status->reason);
        told = status->reason ?: told;
    }
    AT_AUTO(at_buffer_deinit) struct at_buffer coverage = {0};
    at_describe_coverage(&coverage, account);
    if (names.items && account->dead_ends)
        at_warn(checker->warnings, fault->code, fault->hint, "%s; %zu binar%s %s: %s",
                at_buffer_string(&coverage), names.items, names.items == 1 ? "y is" : "ies are",
                fault->message, at_phrase_finish(&names));
    else if (names.items)
        at_warn(checker->warnings, fault->code, fault->hint,
                "%zu binar%s, with %s of the samples, %s %s: %s", names.items,
                names.items == 1 ? "y" : "ies",
                at_format_percent(share_of_binaries(samples, checker->account)).text,
                names.items == 1 ? "is" : "are", fault->message, at_phrase_finish(&names));
}

static bool is_stripped(const struct used_binary *binary)
{
    return binary->lacks_names && at_image_is_stripped(binary->image);
}

static void check_stripped(const struct at_checker *checker, const struct used_binary *binaries,
                           size_t count)
{
    AT_AUTO(at_phrase_deinit) struct at_phrase names = {0};
    uint64_t samples = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_stripped(&binaries[i]))
            continue;
        samples += binaries[i].samples;
        struct at_buffer *item = at_phrase_next(&names);
        if (item)
            at_buffer_text(item, binaries[i].path);
    }
    double share = share_of_binaries(samples, checker->account);
    if (share >= notable_share)
        at_warn(checker->warnings, "stripped-binary",
                "give the debug file or the unstripped build with --elf FILE, install the debug "
                "package, or set DEBUGINFOD_URLS",
                "%zu binar%s, with %s of the samples, %s stripped, so only exported functions "
                "have names: %s",
                names.items, names.items == 1 ? "y" : "ies", at_format_percent(share).text,
                names.items == 1 ? "is" : "are", at_phrase_finish(&names));
}

/* Whether the report depends on the binary's file. */
static bool matters(const struct at_session *session, const struct at_binary *binary,
                    struct at_binary_account seen)
{
    if (!at_session_gives(session, AT_GIVES_PATH))
        return binary->consulted;
    if (seen.dead_ends)
        return at_binary_lacks_file(session, binary);
    return binary->image && seen.samples;
}

void at_check_binaries(const struct at_checker *checker)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct used_binary) used = {0};
    for (size_t i = 0; i < checker->session->binaries.count; i++) {
        const struct at_binary *binary = &checker->session->binaries.items[i];
        struct at_binary_account seen = at_pass_account_binary(checker->account, i);
        struct used_binary entry = {binary->path, binary->image, seen.samples + seen.dead_ends,
                                    binary->lacks_names};
        if (matters(checker->session, binary, seen) && !at_vector_push(&used, entry))
            checker->warnings->failed = true;
    }
    at_vector_sort(&used, compare_samples);
    for (size_t i = 0; i < AT_COUNT(binary_faults); i++)
        check_fault(checker, used.items, used.count, &binary_faults[i]);
    check_stripped(checker, used.items, used.count);
    at_vector_for_each (binary, &used) {
        const struct at_image_status *status = at_image_status(binary->image);
        if (status->ignored && status->state == AT_IMAGE_FOUND)
            at_warn(checker->warnings, "build-id-mismatch",
                    "give the build that was recorded, or leave that file out",
                    "%s was ignored, because its build id is not that of the recorded %s; %s is "
                    "used instead",
                    status->ignored, binary->path, status->found_path);
    }
}
