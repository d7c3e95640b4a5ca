/* The verdict on a capture, and what decoding it showed. */
#include "health/checks.h"
#include "info/census.h"
#include "info/setup.h"
#include "report/info.h"

struct verdict {
    const char *word;
    enum at_style style;
    const char *summary;
};

static struct verdict judge(const struct at_capture *capture, const struct at_census *census,
                            const struct at_health *health)
{
    const struct at_warnings *warnings = &health->warnings;
    if (!census->samples)
        return (struct verdict){"empty", AT_STYLE_BAD,
                                "Nothing to trust: no sample could be decoded from this capture."};
    if (at_warnings_find(warnings, "biased-filter"))
        return (struct verdict){"biased", AT_STYLE_BAD,
                                "This capture cannot be trusted for rates: a filter biased it."};
    if (health->doubtful)
        return (struct verdict){"doubtful", AT_STYLE_BAD,
                                "This capture cannot be trusted as exact: its path may be wrong."};
    if (health->lossy)
        return (struct verdict){"lossy", AT_STYLE_BOLD,
                                "This capture can be trusted in part: trace was lost or skipped."};
    if (warnings->list.count)
        return (struct verdict){"caveats", AT_STYLE_BOLD,
                                "This capture can be trusted, apart from the problems below."};
    if (capture->trace == AT_TRACE_SPE && !capture->spe_events.count)
        return (struct verdict){
            "caveats", AT_STYLE_BOLD,
            "This capture can be trusted unless filtered, which it does not say."};
    return (struct verdict){"sound", AT_STYLE_GOOD,
                            "This capture can be trusted: no problem was found."};
}

static void add_totals(struct at_sheet *sheet, const struct at_session *session,
                       const struct at_census *census, const struct at_health *health)
{
    struct at_account sum = census->account.total;
    bool sampled = session->capture->trace == AT_TRACE_SPE;
    uint64_t samples = at_account_samples(&sum);
    at_sheet_section(
        sheet, "totals", "Trace",
        AT_FACTS({"bytes", "Size", AT_LOOK_BYTES, at_count(health->bytes)},
                 {"decoded_bytes", "Decoded", AT_LOOK_BYTES, at_count(health->decoded_bytes)},
                 {"padding_bytes", "Padding", AT_LOOK_BYTES, at_count(health->padding_bytes)},
                 {"skipped_bytes", "Skipped", AT_LOOK_BYTES, at_count(health->skipped_bytes)},
                 {"gaps", "Gaps", AT_LOOK_COUNT, at_count(sum.gaps)},
                 {"records", "Records", AT_LOOK_COUNT,
                  at_number_if(sampled, AT_TYPE_COUNT, census->samples)},
                 {"ranges", "Ranges", AT_LOOK_COUNT,
                  at_number_if(!sampled, AT_TYPE_COUNT, census->samples)},
                 {"followed", "Branches followed", AT_LOOK_SHARE,
                  at_share(AT_MIN(sum.ranges, sum.atoms), sum.atoms)},
                 {"attributed", "With a thread", AT_LOOK_SHARE,
                  at_share(samples - sum.attributed[AT_FROM_NOTHING], samples)},
                 {"mapped", "In a known mapping", AT_LOOK_SHARE,
                  at_share(samples - sum.unmapped, samples)},
                 {"symbolised", "In a known function", AT_LOOK_SHARE,
                  at_share(census->symbolised, census->samples)}));
}

static void add_thread_sources(struct at_sheet *sheet, const struct at_account *sum)
{
    static const char *const sources[AT_ATTRIBUTIONS][2] = {
        [AT_FROM_CONTEXT] = {"context_packets", "Context packets"},
        [AT_FROM_SWITCH] = {"switch_records", "Switch records"},
        [AT_FROM_STREAM] = {"buffer_thread", "The buffer's thread"},
        [AT_FROM_NOTHING] = {"unknown", "Unknown"},
    };
    struct at_fact facts[AT_ATTRIBUTIONS];
    for (size_t i = 0; i < AT_ATTRIBUTIONS; i++)
        facts[i] =
            (struct at_fact){sources[i][0], sum->attributed[i] ? sources[i][1] : NULL,
                             AT_LOOK_SHARE, at_share(sum->attributed[i], at_account_samples(sum))};
    at_sheet_section(sheet, "thread_sources", "Where threads came from", facts, AT_COUNT(facts));
}

static void add_engine(struct at_sheet *sheet, const char *name, uint64_t bytes,
                       const struct at_account *sum)
{
    at_sheet_row(sheet, false,
                 AT_FACTS({"engine", "Engine", AT_LOOK_WORD, at_text(name)},
                          {"bytes", "Decoded", AT_LOOK_BYTES, at_count(bytes)},
                          {"share", "Share", AT_LOOK_SHARE, at_share(bytes, sum->decoded_bytes)}));
}

/* Which engine decoded which of the bytes. */
static void add_engine_shares(struct at_sheet *sheet, const struct at_account *sum)
{
    add_engine(sheet, "fast", sum->fast_bytes, sum);
    add_engine(sheet, "opencsd", sum->decoded_bytes - sum->fast_bytes, sum);
}

static void add_stream(struct at_sheet *sheet, const struct at_stream *stream,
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
    at_sheet_row(
        sheet, notable,
        AT_FACTS(
            {"cpu", "CPU", AT_LOOK_ID, at_id(stream->cpu)},
            {"tid", "Thread", AT_LOOK_ID, at_id(stream->cpu == AT_NONE ? stream->tid : AT_NONE)},
            {"buffer", anonymous ? "Buffer" : NULL, AT_LOOK_NAME, at_text(stream->name)},
            {"bytes", "Size", AT_LOOK_BYTES, at_count(bytes)},
            {"decoded_bytes", NULL, AT_LOOK_BYTES, at_count(account->decoded_bytes)},
            {"skipped_bytes", "Skipped", AT_LOOK_BYTES, at_count(skipped)},
            {"missing_bytes", "Lost", AT_LOOK_BYTES,
             at_number_if(told, AT_TYPE_COUNT, loss->missing_bytes)},
            {"samples", NULL, AT_LOOK_COUNT, at_count(at_account_samples(account))},
            {"gaps", "Gaps", AT_LOOK_COUNT, at_count(account->gaps)},
            {"overflows", "Overflows", AT_LOOK_COUNT,
             at_number_if(!sampled, AT_TYPE_COUNT, account->overflows)},
            {"reports", NULL, AT_LOOK_COUNT, at_count(loss->reports)},
            {"truncated", "Truncated", AT_LOOK_COUNT,
             at_number_if(told, AT_TYPE_COUNT, loss->truncated)},
            {"partial", "Partial", AT_LOOK_COUNT, at_number_if(told, AT_TYPE_COUNT, loss->partial)},
            {"collided", sampled ? "Collided" : NULL, AT_LOOK_COUNT,
             at_number_if(told, AT_TYPE_COUNT, loss->collided)}));
}

static void add_trace(struct at_sheet *sheet, const struct at_session *session,
                      const struct at_pass_account *account)
{
    const struct at_capture *capture = session->capture;
    bool sampled = capture->trace == AT_TRACE_SPE;
    at_sheet_open_list(sheet, "buffers", "Buffers");
    for (size_t i = 0; i < capture->streams.count; i++)
        add_stream(sheet, &capture->streams.items[i], &account->streams.items[i], sampled);
    at_sheet_close_list(sheet);

    struct at_account sum = account->total;
    at_sheet_open_list(sheet, "engines", "Decoders");
    if (!sampled)
        add_engine_shares(sheet, &sum);
    at_sheet_close_list(sheet);
    add_thread_sources(sheet, &sum);
}

static void add_processes(struct at_sheet *sheet, const struct at_history *history,
                          const struct at_census *census)
{
    at_sheet_open_list(sheet, "processes", "Processes");
    at_vector_for_each (process, &census->processes) {
        int32_t pid = (int32_t)process->pid;
        if (pid == AT_NONE)
            continue;
        at_sheet_row(sheet, false,
                     AT_FACTS({"pid", "PID", AT_LOOK_ID, at_id(pid)},
                              {"comm", "Name", AT_LOOK_NAME,
                               at_text(at_history_thread(history, pid, AT_TIME_UNKNOWN).comm)},
                              {"threads", "Threads", AT_LOOK_COUNT, at_nonzero(process->threads)},
                              {"samples", "Samples", AT_LOOK_COUNT, at_count(process->samples)},
                              {"share", "Share", AT_LOOK_SHARE,
                               at_share(process->samples, census->samples)}));
    }
    at_sheet_close_list(sheet);
}

struct binary_row {
    const struct at_binary *binary;
    struct at_binary_account seen;
};

static void add_binary(struct at_sheet *sheet, const struct binary_row *row, uint64_t samples)
{
    const struct at_binary *binary = row->binary;
    static const char *const states[] = {
        [AT_IMAGE_FOUND] = "found",
        [AT_IMAGE_MISSING] = "missing",
        [AT_IMAGE_MISMATCH] = "mismatch",
        [AT_IMAGE_UNUSABLE] = "unusable",
    };
    struct at_image_status dump = {.state = AT_IMAGE_FOUND, .found_path = binary->path};
    const struct at_image_status *status = binary->image ? at_image_status(binary->image) : &dump;
    char text[AT_BUILD_ID_TEXT];
    const char *id = at_sheet_printf(sheet, "%s", at_build_id_format(&status->build_id, text));
    at_sheet_row(sheet,
                 status->state != AT_IMAGE_FOUND && (row->seen.samples || row->seen.dead_ends),
                 AT_FACTS({"dso", "Path", AT_LOOK_NAME, at_text(binary->path)},
                          {"build_id", "Build id", AT_LOOK_NAME, at_text(*id ? id : NULL)},
                          {"state", "State", AT_LOOK_WORD, at_text(states[status->state])},
                          {"file", NULL, AT_LOOK_NAME, at_text(status->found_path)},
                          {"reason", NULL, AT_LOOK_WORD, at_text(status->reason)},
                          {"samples", NULL, AT_LOOK_COUNT, at_count(row->seen.samples)},
                          {"share", "Share", AT_LOOK_SHARE, at_share(row->seen.samples, samples)}));
}

/* The busiest first, and otherwise in the session's order. */
static int compare_binaries(const void *left, const void *right)
{
    const struct binary_row *a = left, *b = right;
    return AT_COMPARE(b->seen.samples + b->seen.dead_ends, a->seen.samples + a->seen.dead_ends)
               ?: AT_COMPARE(a->binary, b->binary);
}

static void add_binaries(struct at_sheet *sheet, const struct at_session *session,
                         const struct at_census *census)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct binary_row) code = {0};
    for (size_t i = 0; i < session->binaries.count; i++) {
        struct binary_row row = {&session->binaries.items[i], census->account.binaries.items[i]};
        if (row.binary->image || row.binary->dump.size)
            sheet->out->failed |= !at_vector_push(&code, row);
    }
    at_vector_sort(&code, compare_binaries);
    at_sheet_open_list(sheet, "binaries", "Binaries");
    at_vector_for_each (row, &code)
        add_binary(sheet, row, census->samples);
    at_sheet_close_list(sheet);
}

struct at_error *at_info_append(struct at_buffer *out, const struct at_output *output,
                                struct at_session *session, struct at_health *health)
{
    AT_AUTO(at_census_deinit) struct at_census census = {0};
    AT_TRY(at_census_init(&census, session, health));
    struct verdict verdict = judge(session->capture, &census, health);
    AT_AUTO(at_sheet_deinit) struct at_sheet sheet;
    at_sheet_init(&sheet, out, output, verdict.word, verdict.style, verdict.summary);
    if (at_sheet_is_json(&sheet))
        at_health_append_json(&sheet.json, "health", health);
    else
        at_sheet_problems(&sheet, &health->warnings);
    at_info_add_setup(&sheet, session->capture);
    add_totals(&sheet, session, &census, health);
    add_trace(&sheet, session, &census.account);
    add_processes(&sheet, session->capture->history, &census);
    add_binaries(&sheet, session, &census);
    return at_image_set_check(session->options.images);
}
