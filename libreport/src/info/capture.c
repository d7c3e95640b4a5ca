/* The verdict on a capture, and what decoding it showed. */
#include "health/checks.h"
#include "info/setup.h"
#include "info/totals.h"
#include "report/info.h"

struct verdict {
    const char *word;
    enum at_tone tone;
    const char *summary;
};

static struct verdict judge(const struct at_capture *capture, const struct at_info_totals *totals,
                            const struct at_health *health)
{
    const struct at_warnings *warnings = &health->warnings;
    if (!totals->samples)
        return (struct verdict){"empty", AT_TONE_BAD,
                                "This capture is unusable: no sample could be decoded from it."};
    if (at_warnings_find(warnings, "biased-filter"))
        return (struct verdict){
            "biased", AT_TONE_BAD,
            "This capture cannot be trusted for rates: a recording filter biased the samples."};
    at_vector_for_each (event, &capture->spe_events) {
        if (at_event_biases(event, AT_CONCERN_MEMORY))
            return (struct verdict){"biased", AT_TONE_BAD,
                                    "This capture cannot be trusted for loads and stores: a "
                                    "recording filter biased them."};
    }
    if (health->doubtful)
        return (struct verdict){
            "doubtful", AT_TONE_BAD,
            "This capture cannot be trusted as exact: the decoded path may be wrong."};
    if (health->lossy)
        return (struct verdict){"lossy", AT_TONE_UNSURE,
                                "This capture can be trusted in part: trace was lost or skipped."};
    if (warnings->list.count)
        return (struct verdict){"caveats", AT_TONE_UNSURE,
                                "This capture can be trusted, apart from the problems below."};
    if (capture->trace == AT_TRACE_SPE && !capture->spe_events.count)
        return (struct verdict){"caveats", AT_TONE_UNSURE,
                                "This capture can be trusted if it was recorded without filters, "
                                "but it does not say if it was."};
    return (struct verdict){"sound", AT_TONE_GOOD,
                            "This capture can be trusted: no problem was found."};
}

static void add_totals(struct at_writer *writer, const struct at_session *session,
                       const struct at_info_totals *totals, const struct at_health *health)
{
    struct at_account sum = totals->account.total;
    bool sampled = session->capture->trace == AT_TRACE_SPE;
    uint64_t samples = at_account_samples(&sum);
    at_info_write_facts(
        writer, "totals", "Trace",
        AT_COLUMNS(AT_FACT("bytes", "Size", BYTES, at_count(health->bytes)),
                   AT_FACT("decoded_bytes", "Decoded", BYTES, at_count(health->decoded_bytes)),
                   AT_FACT("padding_bytes", "Padding", BYTES, at_count(health->padding_bytes)),
                   AT_FACT("skipped_bytes", "Skipped", BYTES, at_count(health->skipped_bytes)),
                   AT_FACT("gaps", "Gaps", COUNT, at_count(sum.gaps)),
                   AT_FACT("records", "Records", COUNT,
                           at_number_if(sampled, AT_TYPE_COUNT, totals->samples)),
                   AT_FACT("ranges", "Ranges", COUNT,
                           at_number_if(!sampled, AT_TYPE_COUNT, totals->samples)),
                   AT_FACT("followed", "Branches followed", SHARE,
                           at_share(AT_MIN(sum.ranges, sum.atoms), sum.atoms)),
                   AT_FACT("attributed", "In a known thread", SHARE,
                           at_share(samples - sum.attributed[AT_FROM_NOTHING], samples)),
                   AT_FACT("mapped", "In a known mapping", SHARE,
                           at_share(samples - sum.unmapped, samples)),
                   AT_FACT("symbolised", "In a known function", SHARE,
                           at_share(totals->symbolised, totals->samples))));
}

static void add_thread_sources(struct at_writer *writer, const struct at_account *sum)
{
    static const char *const sources[AT_ATTRIBUTIONS][2] = {
        [AT_FROM_CONTEXT] = {"context_packets", "Context packets"},
        [AT_FROM_SWITCH] = {"switch_records", "Switch records"},
        [AT_FROM_STREAM] = {"buffer_thread", "Per-thread buffer"},
        [AT_FROM_NOTHING] = {"unknown", "Unknown"},
    };
    struct at_column facts[AT_ATTRIBUTIONS + 1] = {0};
    for (size_t i = 0; i < AT_ATTRIBUTIONS; i++)
        facts[i] = AT_FACT(sources[i][0], sum->attributed[i] ? sources[i][1] : NULL, SHARE,
                           at_share(sum->attributed[i], at_account_samples(sum)));
    at_info_write_facts(writer, "thread_sources", "How threads were identified", facts);
}

static void add_engine(struct at_info_list *list, const char *name, uint64_t bytes,
                       const struct at_account *sum)
{
    at_info_list_add(
        list, false,
        AT_COLUMNS(AT_FACT("engine", "Engine", WORD, at_text(name)),
                   AT_FACT("bytes", "Decoded", BYTES, at_count(bytes)),
                   AT_FACT("share", "Share", SHARE, at_share(bytes, sum->decoded_bytes))));
}

/* Which engine decoded which of the bytes. */
static void add_engine_shares(struct at_info_list *list, const struct at_account *sum)
{
    add_engine(list, "fast", sum->fast_bytes, sum);
    add_engine(list, "opencsd", sum->decoded_bytes - sum->fast_bytes, sum);
}

static void add_stream(struct at_info_list *list, const struct at_stream *stream,
                       const struct at_account *account, bool sampled)
{
    const struct at_loss *loss = &stream->loss;
    uint64_t bytes = 0;
    at_vector_for_each (block, &stream->blocks)
        bytes += block->bytes.size;
    uint64_t skipped = account->lead_in_bytes + account->damaged_bytes + account->undecoded_bytes +
                       account->unwanted_bytes;
    bool anonymous = stream->cpu == AT_NONE && stream->tid == AT_NONE, told = loss->reports;
    bool notable = loss->truncated || loss->partial || loss->collided || loss->missing_bytes ||
                   account->gaps || account->overflows;
    at_info_list_add(
        list, notable,
        AT_COLUMNS(
            AT_FACT("cpu", "CPU", ID, at_id(stream->cpu)),
            AT_FACT("tid", "Thread", ID, at_id(stream->cpu == AT_NONE ? stream->tid : AT_NONE)),
            AT_FACT("buffer", anonymous ? "Buffer" : NULL, NAME, at_text(stream->name)),
            AT_FACT("bytes", "Size", BYTES, at_count(bytes)),
            AT_DATUM("decoded_bytes", at_count(account->decoded_bytes)),
            AT_FACT("skipped_bytes", "Skipped", BYTES, at_count(skipped)),
            AT_FACT("missing_bytes", "Lost", BYTES,
                    at_number_if(told, AT_TYPE_COUNT, loss->missing_bytes)),
            AT_DATUM("samples", at_count(at_account_samples(account))),
            AT_FACT("gaps", "Gaps", COUNT, at_count(account->gaps)),
            AT_FACT("overflows", "Overflows", COUNT,
                    at_number_if(!sampled, AT_TYPE_COUNT, account->overflows)),
            AT_DATUM("reports", at_count(loss->reports)),
            AT_FACT("truncated", "Truncated", COUNT,
                    at_number_if(told, AT_TYPE_COUNT, loss->truncated)),
            AT_FACT("partial", "Partial", COUNT, at_number_if(told, AT_TYPE_COUNT, loss->partial)),
            AT_FACT("collided", sampled ? "Collided" : NULL, COUNT,
                    at_number_if(told, AT_TYPE_COUNT, loss->collided))));
}

static void add_trace(struct at_writer *writer, const struct at_session *session,
                      const struct at_pass_account *account)
{
    const struct at_capture *capture = session->capture;
    bool sampled = capture->trace == AT_TRACE_SPE;
    struct at_info_list list = {writer, "buffers", .title = "Buffers"};
    for (size_t i = 0; i < capture->streams.count; i++)
        add_stream(&list, &capture->streams.items[i], &account->streams.items[i], sampled);
    at_info_list_finish(&list);

    struct at_account sum = account->total;
    list = (struct at_info_list){writer, "engines", .title = "Decoders"};
    if (!sampled)
        add_engine_shares(&list, &sum);
    at_info_list_finish(&list);
    add_thread_sources(writer, &sum);
}

static void add_processes(struct at_writer *writer, const struct at_history *history,
                          const struct at_info_totals *totals)
{
    struct at_info_list list = {writer, "processes", .title = "Processes"};
    at_vector_for_each (process, &totals->processes) {
        int32_t pid = (int32_t)process->pid;
        if (pid == AT_NONE)
            continue;
        at_info_list_add(
            &list, false,
            AT_COLUMNS(
                AT_FACT("pid", "PID", ID, at_id(pid)),
                AT_FACT("comm", "Name", NAME,
                        at_text(at_history_thread(history, pid, AT_TIME_UNKNOWN).comm)),
                AT_FACT("threads", "Threads", COUNT, at_nonzero(process->threads)),
                AT_FACT("samples", "Samples", COUNT, at_count(process->samples)),
                AT_FACT("share", "Share", SHARE, at_share(process->samples, totals->samples))));
    }
    at_info_list_finish(&list);
}

struct binary_row {
    const struct at_binary *binary;
    struct at_binary_account seen;
};

static void add_binary(struct at_info_list *list, const struct binary_row *row, uint64_t samples)
{
    const struct at_binary *binary = row->binary;
    static const char *const states[] = {
        [AT_IMAGE_FOUND] = "found",         [AT_IMAGE_MISSING] = "missing",
        [AT_IMAGE_MISMATCH] = "mismatch",   [AT_IMAGE_UNUSABLE] = "unusable",
        [AT_IMAGE_UNCERTAIN] = "uncertain",
    };
    struct at_image_status dump = {.state = AT_IMAGE_FOUND, .found_path = binary->path};
    const struct at_image_status *status = binary->image ? at_image_status(binary->image) : &dump;
    char text[AT_BUILD_ID_TEXT];
    const char *id =
        at_writer_printf(list->writer, "%s", at_build_id_format(&status->build_id, text));
    at_info_list_add(
        list, status->state != AT_IMAGE_FOUND && (row->seen.samples || row->seen.dead_ends),
        AT_COLUMNS(AT_FACT("dso", "Path", NAME, at_text(binary->path)),
                   AT_FACT("build_id", "Build id", NAME, at_text(*id ? id : NULL)),
                   AT_FACT("state", "State", WORD, at_text(states[status->state])),
                   AT_DATUM("file", at_text(status->found_path)),
                   AT_DATUM("reason", at_text(status->reason)),
                   AT_DATUM("samples", at_count(row->seen.samples)),
                   AT_FACT("share", "Share", SHARE, at_share(row->seen.samples, samples))));
}

/* The busiest first, and otherwise in the session's order. */
static int compare_binaries(const void *left, const void *right)
{
    const struct binary_row *a = left, *b = right;
    return AT_COMPARE(b->seen.samples + b->seen.dead_ends, a->seen.samples + a->seen.dead_ends)
               ?: AT_COMPARE(a->binary, b->binary);
}

static void add_binaries(struct at_writer *writer, const struct at_session *session,
                         const struct at_info_totals *totals)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct binary_row) code = {0};
    for (size_t i = 0; i < session->binaries.count; i++) {
        struct binary_row row = {&session->binaries.items[i], totals->account.binaries.items[i]};
        if (row.binary->image || row.binary->dump.size)
            writer->out.failed |= !at_vector_push(&code, row);
    }
    at_vector_sort(&code, compare_binaries);
    struct at_info_list list = {writer, "binaries", .title = "Binaries"};
    at_vector_for_each (row, &code)
        add_binary(&list, row, totals->samples);
    at_info_list_finish(&list);
}

struct at_error *at_info_write(struct at_writer *writer, struct at_session *session,
                               struct at_health *health)
{
    AT_AUTO(at_info_totals_deinit) struct at_info_totals totals = {0};
    AT_TRY(at_info_totals_init(&totals, session, health));
    struct verdict verdict = judge(session->capture, &totals, health);
    at_info_write_verdict(writer, verdict.word, verdict.tone, verdict.summary);
    at_health_write(writer, health);
    at_info_write_problems(writer, &health->warnings);
    at_info_add_setup(writer, session->capture);
    add_totals(writer, session, &totals, health);
    add_trace(writer, session, &totals.account);
    add_processes(writer, session->capture->history, &totals);
    add_binaries(writer, session, &totals);
    return at_image_set_check(session->options.images);
}
