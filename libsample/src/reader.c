/* The installed interface. Workers copy their batches, and the ordered flush hands them over. */
#include "armtrace/reader.h"

#include <inttypes.h>

#include "record/record.h"
#include "sample/stream.h"

enum {
    MOST_THREADS = 1024,
    NUMBERS = AT_SAMPLE_DATA_ADDRESS + 1,
    TEXTS = AT_SAMPLE_EVENT + 1,
};

struct at_reader {
    unsigned threads;
    const char *symfs;
    struct at_itrace itrace;
    AT_VECTOR(struct at_image_file) files;
    struct at_config *config;
    struct at_warnings warnings;
    struct at_arena arena;
};

struct at_reader_sample {
    uint32_t known; /* 1 << enum at_sample_number */
    uint64_t numbers[NUMBERS];
    const char *texts[TEXTS];
};

struct batch {
    AT_VECTOR(struct at_reader_sample) samples;
    char apart[AT_CACHE_LINE]; /* from the next worker's */
};

struct delivery {
    const struct at_trace_source *source;
    struct batch *batches; /* one for each worker */
    at_reader_callback *callback;
    void *context;
    struct at_error *stop; /* what ends the work once the callback has had enough */
};

struct at_error *at_reader_create(struct at_reader **ret)
{
    AT_AUTO_FREE struct at_reader *reader = calloc(1, sizeof(*reader));
    AT_TRY_ALLOC(reader);
    reader->threads = 1;
    AT_TRY(at_config_create(&reader->config));
    *ret = AT_TAKE(reader);
    return NULL;
}

void at_reader_destroy(struct at_reader *reader)
{
    if (!reader)
        return;
    at_vector_deinit(&reader->files);
    at_config_destroy(reader->config);
    at_warnings_deinit(&reader->warnings);
    at_arena_deinit(&reader->arena);
    free(reader);
}

struct at_error *at_reader_set_threads(struct at_reader *reader, unsigned threads)
{
    if (threads > MOST_THREADS)
        return at_error_with_hint(at_error_create("cannot use %u threads", threads),
                                  "give at most %d, or 0 for all CPUs", MOST_THREADS);
    reader->threads = threads ? threads : at_cpu_count();
    return NULL;
}

struct at_error *at_reader_set_symfs(struct at_reader *reader, const char *folder)
{
    const char *copy = folder ? at_arena_string(&reader->arena, folder, strlen(folder)) : NULL;
    AT_TRY_ALLOC(copy || !folder);
    reader->symfs = copy;
    return NULL;
}

struct at_error *at_reader_set_itrace(struct at_reader *reader, const char *letters)
{
    struct at_itrace itrace = {0};
    if (letters)
        AT_TRY(at_itrace_parse(letters, &itrace));
    reader->itrace = itrace;
    return NULL;
}

struct at_error *at_reader_add_elf(struct at_reader *reader, const char *path, const uint64_t *bias)
{
    struct at_image_file file = {at_arena_string(&reader->arena, path, strlen(path)), bias != NULL,
                                 bias ? *bias : 0};
    AT_TRY_ALLOC(file.path && at_vector_push(&reader->files, file));
    return NULL;
}

struct at_error *at_reader_add_config(struct at_reader *reader, const char *path)
{
    return at_config_load(reader->config, path);
}

static void set_number(struct at_reader_sample *copy, enum at_sample_number field, bool known,
                       uint64_t value)
{
    copy->known |= known ? 1U << field : 0;
    copy->numbers[field] = value;
}

static void set_id(struct at_reader_sample *copy, enum at_sample_number field, int32_t id)
{
    set_number(copy, field, id != AT_NONE, (uint32_t)id);
}

static void copy_numbers(struct at_reader_sample *copy, const struct at_sample *sample)
{
    const struct at_record *record = sample->record;
    bool has_events = at_rec_has(record, AT_REC_EVENTS), is_branch = sample->kind != AT_KIND_NONE;
    set_number(copy, AT_SAMPLE_TIME, sample->time != AT_TIME_UNKNOWN, sample->time);
    set_number(copy, AT_SAMPLE_TICKS, sample->has_ticks, sample->ticks);
    set_id(copy, AT_SAMPLE_CPU, sample->who.cpu);
    set_id(copy, AT_SAMPLE_PID, sample->who.pid);
    set_id(copy, AT_SAMPLE_TID, sample->who.tid);
    set_id(copy, AT_SAMPLE_EL, sample->who.el);
    set_number(copy, AT_SAMPLE_IP, sample->has_ip, sample->ip);
    set_number(copy, AT_SAMPLE_ADDRESS, sample->site->dso, sample->site->address);
    set_number(copy, AT_SAMPLE_LINE, sample->site->line, sample->site->line);
    set_number(copy, AT_SAMPLE_TARGET, sample->has_target, sample->target);
    set_number(copy, AT_SAMPLE_TAKEN, is_branch || sample->range.times,
               sample->range.times ? sample->range.taken : !(sample->flags & AT_FLAG_NOT_TAKEN));
    set_number(copy, AT_SAMPLE_MISPREDICTED, is_branch && has_events,
               (sample->flags & AT_FLAG_MISS) != 0);
    set_number(copy, AT_SAMPLE_RETIRED, sample->unit || has_events,
               sample->unit || at_rec_saw(record, AT_EV_RETIRED));
    set_number(copy, AT_SAMPLE_LATENCY, at_rec_has(record, AT_REC_LATENCY),
               record->values[AT_REC_LATENCY]);
    set_number(copy, AT_SAMPLE_DATA_ADDRESS, at_rec_has(record, AT_REC_DATA_ADDRESS),
               at_rec_address(record, AT_REC_DATA_ADDRESS));
}

static struct at_error *add_sample(void *context, unsigned worker, const struct at_sample *sample)
{
    const struct delivery *delivery = context;
    const struct at_site *site = sample->site;
    struct at_reader_sample copy = {0};
    copy_numbers(&copy, sample);
    copy.texts[AT_SAMPLE_COMM] = sample->who.comm;
    copy.texts[AT_SAMPLE_DSO] = site->dso;
    copy.texts[AT_SAMPLE_SYMBOL] = site->function ? site->function->name : NULL;
    copy.texts[AT_SAMPLE_FILE] = site->file;
    copy.texts[AT_SAMPLE_KIND] = at_kind_name(sample->kind);
    copy.texts[AT_SAMPLE_EVENT] = at_event_name(sample->event, delivery->source);
    AT_TRY_ALLOC(at_vector_push(&delivery->batches[worker].samples, copy));
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct delivery *delivery = context;
    at_vector_for_each (sample, &delivery->batches[worker].samples) {
        if (!delivery->callback(delivery->context, sample))
            return delivery->stop = at_error_create("stopped");
    }
    delivery->batches[worker].samples.count = 0;
    return NULL;
}

static struct at_error *deliver(struct at_session *session, const struct at_itrace *itrace,
                                struct delivery delivery, struct at_pass_account *ret_account)
{
    unsigned threads = session->options.threads;
    delivery.batches = calloc(threads, sizeof(*delivery.batches));
    AT_TRY_ALLOC(delivery.batches);
    struct at_stream_request request = {.itrace = *itrace, .detail = AT_DETAIL_LINE};
    struct at_sample_sink sink = {.add = add_sample, .flush = flush, .context = &delivery};
    struct at_error *error = at_session_stream(session, &request, &sink, ret_account);
    for (unsigned i = 0; i < threads; i++)
        at_vector_deinit(&delivery.batches[i].samples);
    free(delivery.batches);
    if (!delivery.stop)
        return error;
    at_error_destroy(error);
    return NULL;
}

static void warn_of_count(struct at_warnings *warnings, const char *code, const char *what,
                          uint64_t count)
{
    if (count)
        at_warn(warnings, code, NULL, "%s: %" PRIu64, what, count);
}

static void check_trace(struct at_warnings *warnings, const struct at_session *session,
                        const struct at_pass_account *account)
{
    struct at_loss loss = {0};
    at_vector_for_each (stream, &session->capture->streams) {
        loss.truncated += stream->loss.truncated;
        loss.partial += stream->loss.partial;
        loss.collided += stream->loss.collided;
        loss.missing_bytes += stream->loss.missing_bytes;
    }
    struct at_account sum = account->total;
    warn_of_count(warnings, "truncated-trace", "buffers that filled", loss.truncated);
    warn_of_count(warnings, "partial-trace", "buffers with gaps or incomplete records",
                  loss.partial);
    warn_of_count(warnings, "collisions", "buffers with dropped samples", loss.collided);
    warn_of_count(warnings, "missing-trace", "bytes that are not in the file", loss.missing_bytes);
    warn_of_count(warnings, "damaged-trace", "gaps of damaged trace", sum.gaps);
    warn_of_count(warnings, "unmapped-address", "samples in no known mapping", sum.unmapped);
    warn_of_count(warnings, "overflow", "overflows of a trace unit", sum.overflows);
    warn_of_count(warnings, "no-decoder", "bytes for which there is no decoder",
                  sum.undecoded_bytes);
    warn_of_count(warnings, "missing-code", "times that the trace reaches missing code",
                  sum.dead_ends);
    warn_of_count(warnings, "code-mismatch", "mismatches between the trace and the code",
                  sum.mismatches.count);
    if (sum.doubts)
        at_warn(warnings, "decoder-limit", NULL, "this OpenCSD misreads a feature of the trace");
}

static void check_binaries(struct at_warnings *warnings, const struct at_session *session,
                           const struct at_pass_account *account)
{
    static const struct {
        const char *code, *message;
    } faults[] = {
        [AT_IMAGE_MISSING] = {"missing-binary", "not found"},
        [AT_IMAGE_MISMATCH] = {"build-id-mismatch", "the build id is not the recorded one"},
        [AT_IMAGE_UNUSABLE] = {"unusable-binary", "unusable"},
        [AT_IMAGE_UNCERTAIN] = {"uncertain-binary", "the file may not be the one that ran"},
    };
    for (size_t i = 0; i < session->binaries.count; i++) {
        const struct at_binary *binary = &session->binaries.items[i];
        if (!binary->image || !(binary->consulted || at_pass_account_binary(account, i).dead_ends))
            continue;
        enum at_image_state state = at_image_status(binary->image)->state;
        if (state != AT_IMAGE_FOUND)
            at_warn(warnings, faults[state].code, NULL, "%s: %s", binary->path,
                    faults[state].message);
    }
}

static struct at_error *read_capture(struct at_reader *reader, struct at_capture *capture,
                                     const struct at_image_search *search, struct delivery delivery)
{
    AT_AUTO(at_image_set_destroyp) struct at_image_set *images = NULL;
    AT_TRY(at_image_set_create(search, &images));
    struct at_filter everything = {0};
    struct at_session_options options = {
        .threads = reader->threads, .images = images, .search = search, .filter = &everything};
    AT_AUTO(at_session_destroyp) struct at_session *session = NULL;
    AT_TRY(at_session_create(capture, &options, &session));
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(deliver(session, &reader->itrace, delivery, &account));
    at_warnings_append(&reader->warnings, &capture->warnings, NULL);
    check_trace(&reader->warnings, session, &account);
    check_binaries(&reader->warnings, session, &account);
    AT_TRY_ALLOC(!reader->warnings.failed);
    return at_image_set_check(images);
}

struct at_error *at_reader_read(struct at_reader *reader, const char *path,
                                at_reader_callback *callback, void *context)
{
    at_warnings_deinit(&reader->warnings);
    reader->warnings = (struct at_warnings){0};
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_image_file) files = {0};
    at_vector_for_each (file, &reader->files)
        AT_TRY_ALLOC(at_vector_push(&files, *file));
    const struct at_config_elf *listed;
    for (size_t i = 0, count = at_config_elf_files(reader->config, &listed); i < count; i++)
        AT_TRY_ALLOC(at_vector_push(
            &files, (struct at_image_file){listed[i].path, listed[i].placed, listed[i].bias}));
    struct at_image_search search = {.symfs = reader->symfs,
                                     .threads = reader->threads,
                                     .files = files.items,
                                     .file_count = files.count};

    AT_AUTO(at_capture_destroyp) struct at_capture *capture = NULL;
    AT_TRY(
        at_capture_create(path, &(struct at_capture_options){.config = reader->config}, &capture));
    struct delivery delivery = {
        .source = at_trace_source_of(capture), .callback = callback, .context = context};
    return read_capture(reader, capture, &search, delivery);
}

const char *at_reader_warning(const struct at_reader *reader, size_t index, const char **ret_code)
{
    if (index >= reader->warnings.list.count)
        return NULL;
    if (ret_code)
        *ret_code = reader->warnings.list.items[index].code;
    return reader->warnings.list.items[index].message;
}

bool at_sample_get_number(const struct at_reader_sample *sample, enum at_sample_number field,
                          uint64_t *ret)
{
    if ((unsigned)field >= NUMBERS || !(sample->known >> field & 1))
        return false;
    *ret = sample->numbers[field];
    return true;
}

const char *at_sample_get_text(const struct at_reader_sample *sample, enum at_sample_text field)
{
    return (unsigned)field < TEXTS ? sample->texts[field] : NULL;
}
